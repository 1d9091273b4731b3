"""Keeping small counters open. Redrawing fills pinholes, which in a dense glyph would leave a blot."""

import cv2
import numpy as np

from vqfont.fonts.likeness import distance_to, widest
from vqfont.fonts.redraw.rings import ZOOM, Rings

_SMALL, _OPEN = 26, 30  # square pixels: a counter this small would be lost, and one this large is safe
_FAINT = 190  # a slit under a pixel wide is no lighter than this
_CROWDED = 0.45  # a true counter has more than this share of ink within 12 pixels
_BLOT = 0.85  # of the widest spot of ink in the usual reference


class Counters:
    """How much solid ink the uint8 (n, 128, 128) references have in one spot."""

    def __init__(self, inks: np.ndarray) -> None:
        self._widest = _BLOT * np.median([*map(widest, inks)])

    def opened(self, ink: np.ndarray) -> np.ndarray:
        """`ink`, with each small counter widened whose loss would make a larger spot than that."""
        for level in 128, _FAINT:
            holes, small, crowded = _holes(ink, level)
            if not (small & crowded).any():
                continue
            depth = distance_to((holes > 0) & ~small[holes])
            for hole in np.flatnonzero(small & crowded):
                away = cv2.GaussianBlur(distance_to(holes == hole), (5, 5), 0.8)
                if depth[away < depth].max(initial=0) > self._widest:
                    reach = np.partition(away, _OPEN, axis=None)[_OPEN]
                    ink = np.minimum(ink, (255 * (0.5 + away - reach).clip(0, 1)).astype(np.uint8))
        return ink


def without_loops(ink: np.ndarray) -> np.ndarray:
    """`ink` with small holes filled that lie in the open. For a thin pen, the network may paint a dot as a ring."""
    holes, small, crowded = _holes(ink, _FAINT)
    loops = small & ~crowded
    return cv2.max(ink, cv2.dilate(255 * loops.view(np.uint8)[holes], None)) if loops.any() else ink


def _holes(ink: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The paper's pieces, numbered from 1, and for each number whether it is small, and amid other strokes."""
    _, holes, stats, centres = cv2.connectedComponentsWithStats((ink < level).view(np.uint8), connectivity=4)
    x, y = np.nan_to_num(centres).round().astype(int).T
    around = cv2.blur(ink, (25, 25), borderType=cv2.BORDER_CONSTANT)[y, x]
    return holes, (stats[:, cv2.CC_STAT_AREA] < _SMALL) & (np.arange(len(stats)) > 0), around > 255 * _CROWDED


def shrunk(given: Rings, redrawn: Rings) -> np.ndarray:
    """(n,): the points of counters that redrawing has made smaller, though they had no room to spare."""
    before, after = (np.add.reduceat((one.points.conj() * one.edges).imag, one.starts) / 2 for one in (given, redrawn))
    return ((before > 0) & (after < np.minimum(0.9 * before, _OPEN * ZOOM**2)))[given.ring]
