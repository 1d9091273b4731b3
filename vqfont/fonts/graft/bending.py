"""Bending one drawing of a component to the mean of several.

Each drawing has accidents of its own, which a new character would not repeat. A mean of pictures would be a blur, so
the mean is taken of where the strokes lie.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from vqfont.fonts.graft.splitting import STANDARD, Part, between
from vqfont.fonts.likeness import pixel_places, ridges
from vqfont.fonts.outline import Frame, Outline

_ROUNDS, _STEP = 5, 3.5
_RIDGE = 1.2, 3.5  # pixels of a part's picture
_CELL = 4  # such pixels to a cell of the flow


class Bend:
    """Takes `part` to the mean of itself and the `others`, which each count `weights` times as much as it does."""

    def __init__(self, part: Part, others: Sequence[Part], weights: Sequence[float]) -> None:
        source, *targets = (ridges(one.picture, *_RIDGE) for one in (part, *others))
        slopes = [cv2.Sobel(source, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]
        cells = np.average(_flows(source, slopes, np.stack(targets)), 0, weights) * sum(weights) / (1 + sum(weights))
        self._flow = cv2.resize(cells.astype(np.float32), source.shape, interpolation=cv2.INTER_CUBIC)

    def bent(self, outline: Outline, frame: Frame, pose: np.ndarray, stems: np.ndarray) -> Outline:
        """An outline with the part at `pose`, bent. A stroke keeps its width: both sides go with its middle."""
        middles = frame.to_pixels(outline.emboldened(*(-0.8 * stems)).points + 0.4 * stems) - 0.5
        shifts = self._shifts(middles[None], pose)[0] * (1, -1) / frame.pixels_per_em
        return replace(outline, points=(outline.points + shifts).astype(np.float32))

    def moved(self, mask: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """A uint8 `mask` with the part at `pose`, bent."""
        places = pixel_places(*mask.shape)
        return cv2.remap(mask, places - self._shifts(places, pose), None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)

    def _shifts(self, places: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """How far (h, w, 2) places in a glyph's picture move, if the part lies at `pose` in it. All are x and y."""
        matrix = between(pose, STANDARD)
        places = cv2.transform(places.astype(np.float32), matrix)
        flow = cv2.remap(self._flow, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return flow / matrix.diagonal().astype(np.float32)


def _flows(source: np.ndarray, slopes: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
    """(n, cells, cells, 2): how far each cell of `source` has to go to lie on each target (Thirion's demons, 1998).

    The targets are stacked into one tall picture, whose seams are blank paper.
    """
    count, side = targets.shape[:2]
    tall, places = targets.reshape(-1, side), pixel_places(count * side, side)
    steepness = slopes[0] ** 2 + slopes[1] ** 2 + 1e-3
    cells = np.zeros((count * side // _CELL, side // _CELL, 2), np.float32)
    for _ in range(_ROUNDS):
        seen = cv2.remap(tall, places + cv2.resize(cells, tall.shape[::-1]), None, cv2.INTER_LINEAR)
        miss = source - seen.reshape(targets.shape)
        miss /= steepness + miss * miss
        pull = cv2.merge([(miss * slope).reshape(tall.shape) for slope in slopes])
        cells += _STEP * cv2.GaussianBlur(
            cv2.resize(pull, cells.shape[1::-1], interpolation=cv2.INTER_AREA), (5, 5), 0.8
        )
    return cells.reshape(count, -1, *cells.shape[1:])
