"""A face's manner of drawing, learnt from its references' outlines."""

from collections.abc import Sequence

import numpy as np

from vqfont.fonts.outline import Frame, Outline, rasterize
from vqfont.fonts.redraw.centre_lines import EvenPen
from vqfont.fonts.redraw.fitting import fit, sharpen
from vqfont.fonts.redraw.fragments import Fragments
from vqfont.fonts.redraw.rings import ZOOM, Rings
from vqfont.fonts.redraw.stems import StemWidths
from vqfont.fonts.redraw.straight import Axes
from vqfont.fonts.trace import trace

_FREEHAND = 0.1  # a hand has less than this share of its outline in long, exact edges
_SMALLEST = 5.0  # square pixels of the painting: a pinhole this large is opened up, and a smaller one is lost


class Manner:
    """How a face draws its corners, stroke ends, straight edges and stems. The `outlines` must not overlap."""

    def __init__(self, outlines: Sequence[Outline], frame: Frame) -> None:
        self._frame = frame
        rings, inks = Rings.sample(outlines, frame), rasterize(outlines, frame)
        self._stems, self._axes = StemWidths(rings, inks), Axes(rings)
        self._pen = EvenPen(inks[:: -(-len(inks) // 24)]) if self._axes.ruled < _FREEHAND else None
        outward = (rings.edges * rings.edges[rings.before].conj()).imag < 0
        self.plain = self._axes.ruled > 0.2 and (rings.corners * outward).sum() > 0.3 * rings.corners.sum()
        self._long = Fragments(rings, self._axes.exact, reach=24, noise=1.2, pull=20, most=16000)
        self._short = Fragments(rings, self._axes.exact, reach=12, noise=0.8, pull=8, most=8000)

    @property
    def stems(self) -> tuple[float, float]:
        """The usual width of upright strokes and of level ones, in ems."""
        upright, level = self._stems.usual / (ZOOM * self._frame.pixels_per_em)
        return upright, level

    def draw(self, inks: np.ndarray, *, boldly: bool = False) -> list[Outline]:
        """Outlines in this manner for uint8 (n, 128, 128) pictures. `boldly` is for those that are in another."""
        inks = np.stack([*map(self._pen.rewrite, inks)]) if self._pen else inks
        if not any(traced := trace(inks, self._frame, min_area=_SMALLEST)):
            return traced
        rings = self._stems.even(Rings.sample(traced, self._frame), inks)
        rings, exact = self._long.redraw(self._long.redraw(rings, slack=3)[0] if boldly else rings)
        rings, _ = self._short.redraw(rings)
        rings, lines = self._axes.straighten(sharpen(rings), exact)
        return fit(rings, lines, self._frame, len(inks))
