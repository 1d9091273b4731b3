"""A face's manner of drawing, learnt from its references' outlines."""

from collections.abc import Sequence

import numpy as np

from vqfont.fonts.outline import Frame, Outline, rasterize
from vqfont.fonts.redraw.centre_lines import EvenPen
from vqfont.fonts.redraw.counters import Counters, shrunk
from vqfont.fonts.redraw.fitting import fit, sharpen
from vqfont.fonts.redraw.fragments import Fragments
from vqfont.fonts.redraw.grain import Grain
from vqfont.fonts.redraw.rings import ZOOM, Rings
from vqfont.fonts.redraw.stems import StemWidths
from vqfont.fonts.redraw.straight import Axes
from vqfont.fonts.trace import trace

_FREEHAND = 0.1  # a hand has less than this share of its outline in long, exact edges
_SHARP = 0.008  # a face with square ends has a corner at more than this share of its points
_SMALLEST = 5.0  # square pixels of the painting: a pinhole this large is opened up, and a smaller one is lost


class Manner:
    """How a face draws its corners, stroke ends, straight edges and stems. The `outlines` must not overlap."""

    def __init__(self, outlines: Sequence[Outline], frame: Frame) -> None:
        self._frame = frame
        rings, inks = Rings.sample(outlines, frame), rasterize(outlines, frame)
        self._stems, self._axes = StemWidths(rings, inks), Axes(rings)
        self._counters = Counters(inks[:: -(-len(inks) // 48)])
        self.freehand = freehand = self._axes.ruled < _FREEHAND
        self._pen = EvenPen(inks[:: -(-len(inks) // 24)]) if freehand else None
        self._grain = Grain(rings) if freehand else None
        outward = np.angle(rings.edges * rings.edges[rings.before].conj()) < -1.2  # by about a right angle
        self.plain = self._axes.ruled > 0.2 and (rings.corners * outward).mean() > _SHARP
        self._long = Fragments(rings, self._axes.exact, reach=24, noise=1.2, pull=20, most=16000)
        self._short = Fragments(rings, self._axes.exact, reach=12, noise=0.8, pull=8, most=8000)

    @property
    def stems(self) -> tuple[float, float]:
        """The usual width of upright strokes and of level ones, in ems."""
        upright, level = self._stems.usual / (ZOOM * self._frame.pixels_per_em)
        return upright, level

    def draw(self, inks: np.ndarray, wholes: np.ndarray | None = None, *, foreign: bool = False) -> list[Outline]:
        """Outlines in this manner for uint8 (n, 128, 128) pictures, which may be parts of the glyphs `wholes`.

        `foreign` ones are another font's letters.
        """
        inks = np.stack([*map(self._pen.rewrite, inks)]) if self._pen else inks
        inks = inks if foreign else np.stack([*map(self._counters.opened, inks)])
        if not any(traced := trace(inks, self._frame, min_area=_SMALLEST)):
            return traced
        given = Rings.sample(traced, self._frame)
        even = self._stems.even(given, inks, inks if wholes is None else wholes, firmly=foreign or self.freehand)
        rings, exact = self._long.redraw(self._long.redraw(even, slack=3)[0] if foreign else even)
        rings, _ = self._short.redraw(rings)
        if foreign:  # hanzi have no bowls to learn from, so only what lies near a corner changes
            near = (40 * given.blurred(given.corners, 7)).clip(0, 1)
            rings = rings.moved(even.points + near * (rings.points - even.points), rings.corners * near)
            exact = self._axes.exact_in(given).astype(np.float32)
        kept = shrunk(given, rings)
        rings, exact = rings.moved(np.where(kept, given.points, rings.points), rings.corners * ~kept), exact * ~kept
        rings = self._grain.added(rings) if self._grain else rings
        rings, lines = self._axes.straighten(sharpen(rings), exact)
        return fit(rings, lines, self._frame, len(inks))
