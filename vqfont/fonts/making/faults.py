"""How a glyph differs from its guide, in six measures. `pipelines.check` judges them."""

import cv2
import numpy as np

from vqfont.fonts.likeness import distance_to, edge_length
from vqfont.fonts.mending import laid_over

FAULTS = ("lost", "broken", "extra", "merged", "clogged", "joined")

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
    width = near.shape[1] + 3
    flat = cv2.copyMakeBorder(near, 0, 0, 0, 3, cv2.BORDER_CONSTANT).ravel()  # so that no row runs into the next
    for step in width, 2 * width, 1, 2:
        flat[step:] |= flat[:-step].copy()
        flat[:-step] |= flat[step:].copy()
    return int(np.count_nonzero(edges & ~flat.reshape(-1, width)[:, :-3]))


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
        100 * max(1 - edge_length(picture) / edge_length(guide), 0),
        (_unmatched(drawn, planned) + _unmatched(planned, drawn)) ** 0.5,
    )


def faults_of(pictures: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """uint8 (n, 128, 128) twice -> float32 (n, 6): the size of each of `FAULTS`."""
    return np.array([*map(_measure, pictures, guides)], np.float32).reshape(-1, len(FAULTS))
