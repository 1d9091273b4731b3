"""A glyph's curves as arrays, and the ways out of that form: pictures, pens, TrueType and CFF."""

import ctypes
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import freetype
import numpy as np
from freetype import raw

SIZE = 128
UNITS = 16384  # per em, wherever FreeType handles an outline as integers
QUADRATIC, ON, CUBIC = 0, 1, 2  # FreeType's point tags
type Box = tuple[float, float, float, float]  # left, bottom, right, top, in ems


@dataclass(frozen=True)
class Frame:
    """Where a picture lies in the em: its scale at 128 px, and the point (in ems) at its centre."""

    pixels_per_em: float
    x: float
    y: float

    def to_ems(self, points: np.ndarray, size: int = SIZE) -> np.ndarray:
        """Map (n, 2) points from a picture of `size` px, measured from its top left corner, to ems with y up."""
        return (points * (SIZE / size) - SIZE / 2) * (1, -1) / self.pixels_per_em + (self.x, self.y)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """The way back, to a picture of 128 px."""
        return (points - (self.x, self.y)) * (1, -1) * self.pixels_per_em + SIZE / 2


@dataclass(frozen=True, eq=False)
class Outline:
    """Closed contours in ems, outer ones clockwise. As in TrueType, two QUADRATIC points imply an ON point between.

    Attributes:
        points: float32 (n, 2).
        tags: uint8 (n,), each ON, QUADRATIC or CUBIC.
        ends: int16 (contours,), the index of each contour's last point.
        advance: the advance width in ems.
    """

    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    tags: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint8))
    ends: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int16))
    advance: float = 1.0

    def __bool__(self) -> bool:
        return len(self.points) > 0

    @classmethod
    def from_freetype(cls, source: freetype.FT_Outline, advance: float) -> Self:
        """Copy an outline that FreeType holds at UNITS per em."""
        if not source.n_points:
            return cls(advance=advance)
        points = _copy(source.points, 2 * source.n_points, ctypes.c_long).reshape(-1, 2)
        tags = _copy(source.tags, source.n_points, ctypes.c_uint8) & 3
        ends = _copy(source.contours, source.n_contours, ctypes.c_int16)
        if source.flags & freetype.FT_OUTLINE_REVERSE_FILL:
            order = np.concatenate([np.roll(run[::-1], 1) for run in np.split(np.arange(len(tags)), ends[:-1] + 1)])
            points, tags = points[order], tags[order]
        return cls((points / UNITS).astype(np.float32), tags, ends, advance)

    @cached_property
    def box(self) -> Box:
        """The ink box in ems."""
        box = freetype.FT_BBox()
        raw.FT_Outline_Get_BBox(ctypes.byref(self._freetype(self.points * UNITS)), ctypes.byref(box))
        return box.xMin / UNITS, box.yMin / UNITS, box.xMax / UNITS, box.yMax / UNITS

    def transformed(
        self,
        scale: float | tuple[float, float] = 1.0,
        shift: tuple[float, float] = (0.0, 0.0),
        *,
        slant: float = 0.0,
        advance: float | None = None,
    ) -> Self:
        """Scale, then lean right by `slant` (x per y), then shift."""
        points = self.points * np.asarray(scale)
        points[:, 0] += slant * points[:, 1]
        moved = (points + shift).astype(np.float32)
        return replace(self, points=moved, advance=self.advance if advance is None else advance)

    def reframed(self, source: Frame, target: Frame) -> Self:
        """The outline that looks in `target` as this one does in `source`."""
        scale = source.pixels_per_em / target.pixels_per_em
        shift = target.x - source.x * scale, target.y - source.y * scale
        return self if source == target else self.transformed(scale, shift, advance=self.advance * scale)

    def emboldened(self, x: float, y: float) -> Self:
        """Thicken upright strokes by `x` ems and level ones by `y`, growing up and right. Negative values thin."""
        held = self._freetype(self.points * UNITS)
        raw.FT_Outline_EmboldenXY(ctypes.byref(held), ctypes.c_long(round(x * UNITS)), ctypes.c_long(round(y * UNITS)))
        return self.from_freetype(held, self.advance)

    def draw(self, pen: Any, units_per_em: int, *, cubic: bool = False) -> None:
        """Draw into a fontTools segment pen, in whole font units. With `cubic`, as PostScript would."""
        from fontTools.pens.pointPen import PointToSegmentPen, ReverseContourPointPen

        points = np.rint(self.points * units_per_em).astype(int).tolist()
        tags, first = self.tags.tolist(), 0
        point_pen = PointToSegmentPen(_cubic_pen(pen) if cubic else pen)
        point_pen = ReverseContourPointPen(point_pen) if cubic else point_pen
        for last in self.ends.tolist():
            if last > first:  # a lone point is an anchor, not ink
                point_pen.beginPath()
                for i in range(first, last + 1):
                    kind = ("qcurve", "line", "curve")[tags[i - 1 if i > first else last]]
                    point_pen.addPoint(tuple(points[i]), kind if tags[i] == ON else None)
                point_pen.endPath()
            first = last + 1

    def quadratic(self, units_per_em: int) -> Self:
        """The same shape without cubic curves, to within half a font unit."""
        if not (self.tags == CUBIC).any():
            return self
        from fontTools.pens.cu2quPen import Cu2QuPen
        from fontTools.pens.ttGlyphPen import TTGlyphPen

        pen = TTGlyphPen(None)
        self.draw(Cu2QuPen(pen, 0.5), units_per_em)
        glyph = pen.glyph()
        points = np.array(glyph.coordinates.array, np.float32).reshape(-1, 2) / units_per_em
        tags, ends = np.array(glyph.flags, np.uint8) & ON, np.array(glyph.endPtsOfContours, np.int16)
        return replace(self, points=points, tags=tags, ends=ends)

    def glyf(self, units_per_em: int) -> bytes:
        """The glyph's record in a `glyf` table. Packed with numpy: fontTools takes longer than tracing does."""
        if not self:
            return b""
        outline = self.quadratic(units_per_em)
        points = np.rint(outline.points.T * units_per_em).astype(np.int32)
        steps = points.copy()
        steps[:, 1:] -= points[:, :-1]
        moves, wide = steps != 0, np.abs(steps) > 255
        short = moves & ~wide
        bits = short * 2 + ((steps >= 0) & ~wide) * 16
        flags = (outline.tags | bits[0] | bits[1] << 1).astype(np.uint8)
        pairs = np.where(short, np.abs(steps), steps).astype(">i2", order="C").view(np.uint8).reshape(2, -1, 2)
        header = struct.pack(">5h", len(outline.ends), *points.min(1).tolist(), *points.max(1).tolist())
        coordinates = pairs[np.stack([wide, moves], -1)]
        return header + outline.ends.astype(">u2").tobytes() + b"\0\0" + flags.tobytes() + coordinates.tobytes()

    def tt_glyph(self, units_per_em: int) -> Any:
        """A fontTools TrueType glyph, still packed. Its left side bearing is its `xMin`."""
        from fontTools.ttLib.tables._g_l_y_f import Glyph

        return Glyph(self.glyf(units_per_em))

    def charstring(
        self, units_per_em: int, *, width: float | None, private: Any = None, global_subrs: Any = None
    ) -> Any:
        """A fontTools Type 2 charstring. `width` is as stored: the advance less the nominal width, or None."""
        from fontTools.pens.t2CharStringPen import T2CharStringPen

        pen = T2CharStringPen(width, None)
        self.draw(pen, units_per_em, cubic=True)
        return pen.getCharString(private, global_subrs)

    def _freetype(self, points: np.ndarray) -> freetype.FT_Outline:
        """This outline with other `points`, as FreeType's struct. The pointers keep their arrays alive."""
        held = freetype.FT_Outline(n_contours=len(self.ends), n_points=len(points))
        kinds = dict(held._fields_)
        for name, array in (
            ("points", np.rint(points).astype(ctypes.c_long)),
            ("tags", self.tags),
            ("contours", self.ends),
        ):
            buffer = (ctypes.c_char * array.nbytes).from_buffer_copy(array.tobytes())
            setattr(held, name, ctypes.cast(buffer, kinds[name]))
        return held


def split_batch(
    points: np.ndarray, tags: np.ndarray, ends: np.ndarray, glyphs: np.ndarray, count: int, advance: float = 1.0
) -> list[Outline]:
    """The outlines of `count` glyphs whose contours lie end to end. `glyphs` says whose each contour is, ascending."""
    first_contours = np.searchsorted(glyphs, np.arange(count + 1)).tolist()
    first_points = np.append(0, ends + 1)[first_contours].tolist()
    return [
        Outline(points[a:b], tags[a:b], (ends[c:d] - a).astype(np.int16), advance)
        for a, b, c, d in zip(first_points, first_points[1:], first_contours, first_contours[1:])
    ]


def rasterize(outlines: Sequence[Outline], frame: Frame, size: int = SIZE) -> np.ndarray:
    """Draw `outlines` as uint8 (n, size, size) with ink = 255."""
    inks = np.zeros((len(outlines), size, size), np.uint8)
    scale = frame.pixels_per_em * size / SIZE * 64  # to 26.6 pixels
    shift = size * 32 - np.array([frame.x, frame.y]) * scale
    for outline, ink in zip(outlines, inks):
        if outline:
            render(outline._freetype(outline.points * scale + shift), ink)
    return inks


def render(outline: freetype.FT_Outline, ink: np.ndarray) -> None:
    """Render an outline, in 26.6 pixels from the bottom left corner, into the contiguous uint8 picture `ink`."""
    rows, width = ink.shape
    buffer = ctypes.pointer(ctypes.c_ubyte.from_buffer(ink.data))
    bitmap = freetype.FT_Bitmap(rows, width, width, buffer, num_grays=256, pixel_mode=freetype.FT_PIXEL_MODE_GRAY)
    raw.FT_Outline_Get_Bitmap(freetype.get_handle(), ctypes.byref(outline), ctypes.byref(bitmap))


def _copy(pointer: Any, count: int, kind: Any) -> np.ndarray:
    return np.frombuffer(ctypes.string_at(pointer, count * ctypes.sizeof(kind)), kind)


def _cubic_pen(pen: Any) -> Any:
    """A pen that hands `pen` each quadratic curve as the equal cubic one."""
    from fontTools.pens.basePen import BasePen

    raising = BasePen()
    raising._moveTo, raising._lineTo = pen.moveTo, pen.lineTo
    raising._curveToOne, raising._closePath = pen.curveTo, pen.closePath
    return raising
