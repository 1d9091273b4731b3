"""Keeping small counters open. Redrawing fills pinholes, which in a dense glyph would leave a blot."""

import cv2
import numpy as np

from vqfont.fonts.likeness import distance_to
from vqfont.fonts.redraw.rings import ZOOM, Rings

_SMALL, _OPEN = 26, 30  # square pixels: a counter this small would be lost, and one this large is safe
_FAINT = 190  # a slit under a pixel wide is no lighter than this
_BLOT = 0.85  # of the widest spot of ink in the usual reference


class Counters:
    """How much solid ink the uint8 (n, 128, 128) references have in one spot."""

    def __init__(self, inks: np.ndarray) -> None:
        self._widest = _BLOT * np.median([distance_to(ink < 128).max() for ink in inks])

    def opened(self, ink: np.ndarray) -> np.ndarray:
        """`ink`, with each small counter widened whose loss would make a larger spot than that."""
        for level in 128, _FAINT:
            _, holes, stats, _ = cv2.connectedComponentsWithStats((ink < level).view(np.uint8), connectivity=4)
            small = stats[:, cv2.CC_STAT_AREA] < _SMALL
            if not small[1:].any():
                continue
            depth = distance_to((holes > 0) & ~small[holes])
            for hole in 1 + np.flatnonzero(small[1:]):
                away = cv2.GaussianBlur(distance_to(holes == hole), (5, 5), 0.8)
                if depth[away < depth].max(initial=0) > self._widest:
                    reach = np.partition(away, _OPEN, axis=None)[_OPEN]
                    ink = np.minimum(ink, (255 * (0.5 + away - reach).clip(0, 1)).astype(np.uint8))
        return ink


def shrunk(given: Rings, redrawn: Rings) -> np.ndarray:
    """(n,): the points of counters that redrawing has made smaller, though they had no room to spare."""
    before, after = (np.add.reduceat((one.points.conj() * one.edges).imag, one.starts) / 2 for one in (given, redrawn))
    return ((before > 0) & (after < np.minimum(0.9 * before, _OPEN * ZOOM**2)))[given.ring]
