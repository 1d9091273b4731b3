"""Laying a guide over a painted glyph, and mending the glyph by it. Pictures are uint8 (128, 128)."""

import cv2
import numpy as np

from vqfont.fonts.likeness import distance_to, pixel_places, ridges
from vqfont.fonts.outline import SIZE

_ROUNDS = 4
_HALF, _WHOLE = pixel_places(SIZE // 2, SIZE // 2), pixel_places(SIZE, SIZE)


def laid_over(guide: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """`guide`, bent smoothly by a few pixels so that its strokes lie on those of `ink` (Thirion's demons, 1998)."""
    source, target = (ridges(cv2.pyrDown(one), 1.0, 3.0) for one in (guide, ink))
    across, down = (cv2.Sobel(target, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    steepness, flow = across * across + down * down + 1e-3, np.zeros_like(_HALF)
    for _ in range(_ROUNDS):
        miss = target - cv2.remap(source, _HALF + flow, None, cv2.INTER_LINEAR)
        miss /= steepness + miss * miss
        flow += 3.5 * cv2.GaussianBlur(cv2.merge([across * miss, down * miss]), (17, 17), 3.5)
    return cv2.remap(guide, _WHOLE + cv2.resize(2 * flow, ink.shape), None, cv2.INTER_LINEAR)


def restored(ink: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """`ink` with every stroke and gap of a guide that it was painted to follow closely."""
    both = np.maximum(ink * (1 - _middles(255 - guide, 1.5)), guide * _middles(guide, 2.5))
    return (both * (distance_to(guide > 127) < 9)).astype(np.uint8)


def gaps_of(guide: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """From 0 to 1: slits along the gaps between the guide's strokes, where those would lie in `ink`."""
    return _middles(255 - laid_over(guide, ink), 1.3)


def _middles(ink: np.ndarray, width: float) -> np.ndarray:
    """From 0 to 1: lines `width` pixels wide along the middles of the strokes, which stop short of their corners."""
    large = cv2.resize(ink, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    depth = cv2.GaussianBlur(cv2.distanceTransform((large > 127).view(np.uint8), cv2.DIST_L2, 5), (0, 0), 1.0)
    slope = cv2.magnitude(*(cv2.Sobel(depth, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))))
    middle = (slope < 0.4) & (depth > 0.9) & (depth > cv2.blur(depth, (5, 5)))
    return cv2.resize((width - distance_to(middle)).clip(0, 1), ink.shape, interpolation=cv2.INTER_AREA)
