"""Marks that are not the glyph's: specks, scraps of a ruled line, and the tips of the characters beside it."""

import cv2
import numpy as np

from vqfont.fonts.pictures.identity import likeness

_SMALL = 0.08  # of all the ink
_SPECK = 0.7  # of the square of the pen's width, which is less than any dot
_SCRAP = 0.55  # of the pen's width: a level or upright mark that is thinner may be from a ruled line
_GAIN = 0.01  # in likeness to the expected glyph


def without_litter(ink: np.ndarray, model: np.ndarray) -> np.ndarray:
    """uint8 `ink` less the small marks beyond its glyph's box that are specks, or reach in from the picture's edge.

    A tight crop has its own dots at the edge, and a Song face has hairlines. So such a mark goes only if the rest is
    then more like `model` or, for a hairline, hardly less.
    """
    solid = (ink > 100).view(np.uint8)
    _, marks, stats, _ = cv2.connectedComponentsWithStats(solid)
    corners, areas = stats[:, :2], stats[:, 4]
    ends = corners + stats[:, 2:4]
    large = areas >= min(_SMALL * areas[1:].sum(), areas[1:].max(initial=0))
    large[0] = False
    if large[1:].all():
        return ink
    pen = 4 * cv2.distanceTransform(solid, cv2.DIST_L2, 3)[large[marks]].mean() - 2
    lengths, breadths = stats[:, 2:4].max(1), stats[:, 2:4].min(1)
    thin = ~large & (areas < _SCRAP * pen * lengths) & (breadths < pen) & (lengths > 2 * breadths)
    at_edge = (corners == 0).any(1) | (ends == ink.shape[::-1]).any(1)
    body = large | ~at_edge & ~thin & (areas >= _SPECK * pen**2)
    body[0] = False
    beyond = (corners > ends[body].max(0) + pen / 2).any(1) | (ends < corners[body].min(0) - pen / 2).any(1)

    def less(gone: np.ndarray) -> np.ndarray:
        return ink * ~cv2.dilate(gone[marks].view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)

    inside = (ends > corners[body].min(0) + pen).all(1) & (corners < ends[body].max(0) - pen).all(1)
    gone = beyond & (areas < _SPECK * pen**2)
    for doubtful, least in (beyond & at_edge, _GAIN), (thin & ~inside, -_GAIN):
        if (doubtful & ~gone).any() and model.any():
            gain = likeness(less(gone | doubtful), model) - likeness(less(gone), model)
            gone = gone | doubtful & (gain > least)
    return less(gone)
