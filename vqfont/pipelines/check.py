"""Find generated glyphs with lost, broken or extra strokes.

A glyph is compared with its guide: the content glyph, warped into the layout that the model predicted for it. How far
the two differ in a sound glyph depends on the face, so each measure is judged against what is usual for that face.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from vqfont.layers.shapes import check_shape

FAULTS = ("lost", "broken", "extra")

_FAR = 24.0  # pixels; distances are cut off here, so that a blank picture has a finite measure
# Real glyphs differ from their guides by regional forms too, which generated ones don't, so the spread is capped.
_LEAST_SPREAD, _MOST_SPREAD = (1.0, 1.3, 1.0), 1.5
_CORE = np.ones((3, 3), np.uint8)


def _line(length: int, direction: int) -> np.ndarray:
    """A line through the centre of a kernel, turned by `direction` eighths of a circle."""
    if direction % 2 == 0:
        return np.ones((1, length) if direction % 4 == 0 else (length, 1), np.uint8)
    diagonal = np.eye(int(length / 2**0.5) | 1, dtype=np.uint8)
    return diagonal if direction % 4 == 1 else np.ascontiguousarray(diagonal[::-1])


_ALONG_AND_ACROSS = [(_line(17, direction), _line(9, direction + 2)) for direction in range(4)]


def _stray(ink: np.ndarray, other: np.ndarray) -> float:
    """How far the worst patch of `ink` lies from `other`, in pixels."""
    distance = np.minimum(cv2.distanceTransform(1 - other, cv2.DIST_L2, 3), _FAR)
    return float(cv2.blur(distance * ink, (5, 5)).max())


def _gap(ink: np.ndarray, core: np.ndarray) -> float:
    """The largest hole in the middle of a stroke. Ink may move across the stroke to fill it, but not along."""
    holes = np.zeros_like(ink)
    for along, across in _ALONG_AND_ACROSS:
        holes |= cv2.erode(core, along) > cv2.dilate(ink, across)
    return float(cv2.boxFilter(holes, -1, (9, 9), normalize=False).max()) ** 0.5


def measure_faults(pictures: Tensor, guides: Tensor) -> Tensor:
    """Two batches (b 1 128 128) in [0, 1] -> (b 3), on the CPU: the size in pixels of the worst of each of `FAULTS`."""
    check_shape("pictures", pictures, "b", 1, "h", "w")
    check_shape("guides", guides, *pictures.shape)
    inks, plans = ((batch[:, 0] > 0.4).byte().cpu().contiguous().numpy() for batch in (pictures, guides))
    sizes = []
    for ink, plan in zip(inks, plans):
        core = cv2.erode(plan, _CORE)
        sizes.append((_stray(core, ink), _gap(ink, core), _stray(ink, plan)))
    return torch.tensor(sizes).view(-1, len(FAULTS))


@dataclass(frozen=True)
class StrokeCheck:
    """Scores the glyphs of one face. Get one from `calibrate`; a score above `threshold` marks a doubtful glyph."""

    usual: Tensor  # (3): the median of each fault's size in this face
    spread: Tensor  # (3)
    threshold: float = 2.5

    @classmethod
    def calibrate(cls, pictures: Tensor, guides: Tensor) -> "StrokeCheck":
        """Learn what is usual from some glyphs of the face, most of them sound."""
        if not len(pictures):
            raise ValueError("calibrating needs at least one glyph")
        usual, high = measure_faults(pictures, guides).quantile(torch.tensor([0.5, 0.84]), dim=0)
        return cls(usual, (high - usual).clamp(max=_MOST_SPREAD).maximum(torch.tensor(_LEAST_SPREAD)))

    def __call__(self, pictures: Tensor, guides: Tensor) -> Tensor:
        """Two batches (b 1 128 128) -> (b), on the CPU: by how many spreads the worst fault exceeds the usual."""
        return ((measure_faults(pictures, guides) - self.usual) / self.spread).amax(1)
