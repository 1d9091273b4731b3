"""Find generated glyphs with lost, broken, extra, merged or wrongly joined strokes.

A glyph is compared with its guide: the content glyph, warped into the layout that the model predicted for it and then
bent onto the glyph itself. How far the two differ in a sound glyph depends on the face, so each measure is judged
against what is usual for that face.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from vqfont.fonts.likeness import distance_to
from vqfont.fonts.mending import laid_over
from vqfont.fonts.outline import SIZE
from vqfont.layers.shapes import check_shape

FAULTS = ("lost", "broken", "extra", "merged", "clogged", "joined")
# What each measure comes to in a sound glyph of a plain face, and by how much that varies.
_USUAL, _SPREAD = (3.5, 2.2, 2.0, 2.0, 4.0, 6.5), (2.5, 0.9, 1.8, 1.8, 2.0, 2.7)
_OWN_WAYS = 0.9  # this share of how the references differ from their guides carries over to generated glyphs

_FAR = 24.0  # pixels; distances are cut off here, so that a blank picture has a finite measure
_CORE = np.ones((3, 3), np.uint8)


def _line(length: int, direction: int) -> np.ndarray:
    """A line through the centre of a kernel, turned by `direction` eighths of a circle."""
    if direction % 2 == 0:
        return np.ones((1, length) if direction % 4 == 0 else (length, 1), np.uint8)
    diagonal = np.eye(int(length / 2**0.5) | 1, dtype=np.uint8)
    return diagonal if direction % 4 == 1 else np.ascontiguousarray(diagonal[::-1])


_ALONG_AND_ACROSS = [(_line(17, direction), _line(9, direction + 2)) for direction in range(4)]


def _worst(pixels: np.ndarray, window: int) -> float:
    """The side of a square that holds as much as the fullest window does."""
    return float(cv2.boxFilter(pixels, cv2.CV_32F, (window, window), normalize=False).max()) ** 0.5


def _stray(ink: np.ndarray, distance: np.ndarray) -> float:
    """The `distance` of the worst patch of `ink`."""
    return float(cv2.blur(np.minimum(distance, _FAR) * ink, (5, 5)).max())


def _gap(ink: np.ndarray, core: np.ndarray) -> float:
    """The largest hole in the middle of a stroke. Ink may move across the stroke to fill it, but not along."""
    holes = np.zeros_like(ink)
    for along, across in _ALONG_AND_ACROSS:
        holes |= cv2.erode(core, along) > cv2.dilate(ink, across)
    return _worst(holes, 9)


def _filled(ink: np.ndarray, room: np.ndarray) -> float:
    """The largest stretch along the middle of a gap between strokes that lies deep in ink.

    `room` is the distance from the guide's strokes.
    """
    middle = (room >= 1) & (room > cv2.dilate(room, _CORE) - 0.5)
    return _worst((distance_to(ink == 0) - 1).clip(0, 2.5) * middle, 25)


def _edges(picture: np.ndarray) -> np.ndarray:
    """For each pixel on an edge, one of eight bits: the way that the edge faces."""
    smooth = cv2.GaussianBlur(picture, (3, 3), 0.7)
    strength, angle = cv2.cartToPolar(*(cv2.Sobel(smooth, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1))))
    return (strength > 330).view(np.uint8) << ((angle * (4 / np.pi) + 0.5).astype(np.uint8) & 7)


def _unmatched(edges: np.ndarray, other: np.ndarray) -> int:
    """How many pixels of edge have none within three pixels in `other` that faces about the same way."""
    near = other | other << 1 | other >> 7 | other >> 1 | other << 7
    for lines in near, near.T:
        for step in 1, 2:
            lines[step:] |= lines[:-step].copy()
            lines[:-step] |= lines[step:].copy()
    return int(np.count_nonzero(edges & ~near))


def _length(picture: np.ndarray) -> float:
    return sum(cv2.sumElems(cv2.absdiff(lines[1:], lines[:-1]))[0] for lines in (picture, picture.T)) / 255 + 1


def _measure(picture: np.ndarray, guide: np.ndarray) -> tuple[float, ...]:
    guide = laid_over(guide, picture)
    ink, plan = ((one > 102).view(np.uint8) for one in (picture, guide))
    core, drawn, planned = cv2.erode(plan, _CORE), _edges(picture), _edges(guide)
    room = distance_to(plan.view(bool))
    return (
        _stray(core, distance_to(ink.view(bool))),
        _gap(ink, core),
        _stray(ink, room),
        _filled(ink, room),
        100 * max(1 - _length(picture) / _length(guide), 0),
        (_unmatched(drawn, planned) + _unmatched(planned, drawn)) ** 0.5,
    )


def measure_faults(pictures: Tensor, guides: Tensor) -> Tensor:
    """Two batches (b 1 128 128) in [0, 1] -> (b 6), on the CPU: the size of each of `FAULTS`."""
    check_shape("pictures", pictures, "b", 1, SIZE, SIZE)
    check_shape("guides", guides, *pictures.shape)
    inks, plans = ((255 * batch[:, 0]).round().byte().cpu().contiguous().numpy() for batch in (pictures, guides))
    return torch.tensor([*map(_measure, inks, plans)], dtype=torch.float32).view(-1, len(FAULTS))


@dataclass(frozen=True)
class StrokeCheck:
    """Scores the glyphs of one face. Get one from `calibrate`; a score above `threshold` marks a doubtful glyph."""

    usual: Tensor  # (6): the size of each fault in a sound glyph of this face
    spread: Tensor  # (6)
    threshold: float = 3.1

    @classmethod
    def calibrate(cls, pictures: Tensor, guides: Tensor) -> "StrokeCheck":
        """Learn what is usual from some glyphs of the face, most of them sound."""
        if not len(pictures):
            raise ValueError("calibrating needs at least one glyph")
        usual = (_OWN_WAYS * measure_faults(pictures, guides).median(0).values).maximum(torch.tensor(_USUAL))
        return cls(usual, torch.tensor(_SPREAD).maximum(usual / 3))

    def __call__(self, pictures: Tensor, guides: Tensor) -> Tensor:
        """Two batches (b 1 128 128) -> (b), on the CPU: by how many spreads the faults together exceed the usual."""
        return self.excess(pictures, guides).norm(dim=1)

    def excess(self, pictures: Tensor, guides: Tensor) -> Tensor:
        """The same for each of `FAULTS`: (b 6)."""
        return ((measure_faults(pictures, guides) - self.usual) / self.spread).relu()
