"""Writing a blotted glyph again along its centre lines, for faces that were written with a thin, even pen."""

import cv2
import numpy as np

from vqfont.fonts.redraw.counters import without_loops

_THIN = 4.5  # pixels: the greatest radius of such a pen
_EVEN = 1.9  # its thickest strokes and its junctions are at most this many times its thin strokes
_BLOTTED = 0.35  # pixels: a glyph this much heavier than the references is written again
_SHORTEST = 30  # pixels of centre line. A dot has next to none
_NEIGHBOURS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)  # bits, clockwise from the top


class EvenPen:
    """The pen of uint8 (n, 128, 128) references. It leaves alone the glyphs of any face that had no such pen."""

    def __init__(self, inks: np.ndarray) -> None:
        sizes = [_sizes(ink, line) for ink in inks if (line := _centre_lines(ink)).any()]
        thin, self._thick, self._radius = np.mean(sizes or [(np.inf,) * 3], 0)
        self._even = self._thick < min(_THIN, _EVEN * thin)

    def rewrite(self, ink: np.ndarray) -> np.ndarray:
        if not self._even:
            return ink
        ink = without_loops(ink)
        if (depth := _depth(ink)).max() < 1.3 * self._thick:
            return ink
        if (line := _centre_lines(ink)).sum() < _SHORTEST or np.quantile(depth[line], 0.9) < self._thick + _BLOTTED:
            return ink
        # A stroke that was painted twice over, side by side, becomes one.
        line = _centre_lines(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))
        away = _away(line)
        radius = min(self._radius, float(np.quantile(away, ink.mean() / 255)))  # a dense glyph may be lighter
        return (255 * (radius + 0.5 - away).clip(0, 1)).astype(np.uint8)


def _sizes(ink: np.ndarray, line: np.ndarray) -> tuple[float, float, float]:
    """The radius of a glyph's thin strokes, that of its thick ones, and that of a pen that would use as much ink."""
    thin, thick = np.quantile(_depth(ink)[line], (0.25, 0.9))
    return thin, thick, np.quantile(_away(line), ink.mean() / 255)


def _away(line: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.distanceTransform((~line).view(np.uint8), cv2.DIST_L2, 5), (5, 5), 0.9)


def _depth(ink: np.ndarray) -> np.ndarray:
    """How far each pixel's centre lies inside the outline."""
    large = cv2.resize(ink, None, fx=3, fy=3) > 127
    return cv2.distanceTransform(large.view(np.uint8), cv2.DIST_L2, 5)[1::3, 1::3] / 3


def _removable(turn: int) -> np.ndarray:
    """For each pattern of neighbours, whether Zhang and Suen's thinning (1984) takes the pixel away in this turn."""
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    top, right, bottom, left = np.roll(bits[:, ::2], 2 * turn, 1).T
    simple = (np.roll(bits, -1, 1) > bits).sum(1) == 1
    return (simple & (bits.sum(1) >= 3) & (bits.sum(1) <= 6) & (right * bottom * (top | left) == 0)).astype(np.uint8)


_TURNS = _removable(0), _removable(1)


def _centre_lines(ink: np.ndarray) -> np.ndarray:
    left = (ink > 127).astype(np.uint8)
    for _ in range(int(3 * _THIN)):
        before = cv2.countNonZero(left)
        for removable in _TURNS:
            left &= ~cv2.LUT(cv2.filter2D(left, -1, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT), removable)
        if cv2.countNonZero(left) == before:
            break
    return left.view(bool)
