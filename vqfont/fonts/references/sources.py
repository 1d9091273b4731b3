"""Designers' sources, with their outlines as they are: UFO, Glyphs and SVG. Each is compiled to a font in memory."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.recordingPen import DecomposingRecordingPen, RecordingPen
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.transformPen import TransformPen

from vqfont.errors import InputError, Message
from vqfont.fonts.face import Face
from vqfont.fonts.files import read_bytes
from vqfont.fonts.outline import Outline
from vqfont.fonts.provenance import is_marked, write_provenance
from vqfont.fonts.references.css import inline_styles

_MAX_SVG_BYTES = 4 << 20
_UNITS = 1000
_SOURCE = Message("a UFO or a Glyphs file", "有效的 UFO 或 Glyphs 文件")
_SVG = Message("an SVG of plain shapes, without text or pictures", "只含图形、不含文字和图片的 SVG 文件")


class _Glyph(NamedTuple):
    drawing: RecordingPen  # as PostScript runs: outer contours anticlockwise
    advance: float
    generated: bool = False


class Svg(NamedTuple):
    path: Path
    drawing: RecordingPen  # with y up
    view: tuple[float, float, float, float]  # left, top, width and height, with y down
    generated: bool

    @property
    def has_em(self) -> bool:
        """Whether it shows an em with its origin on the baseline, as those that vqfont writes do."""
        return self.view[0] == 0 and -self.view[3] <= self.view[1] < 0 and self.view[3] >= 256

    def outline(self) -> Outline:
        """In units of the longer side, with the centre at 0, as `trace_ink` gives a picture's."""
        left, top, width, height = self.view
        scale, moved = _UNITS / max(width, height), RecordingPen()
        self.drawing.replay(
            TransformPen(moved, (scale, 0, 0, scale, -scale * (left + width / 2), scale * (top + height / 2)))
        )
        return _compiled(self.path, {"A": _Glyph(moved, _UNITS)}, _UNITS).outline("A") or Outline()


def open_ufo(path: Path) -> Any:
    """A UFO, or the first master of a Glyphs file, as a ufoLib2 font."""
    import ufoLib2

    with _reading(path, _SOURCE):
        if path.suffix.lower() in (".ufo", ".ufoz"):
            return ufoLib2.Font.open(path, lazy=False)
        try:
            import glyphsLib
        except ModuleNotFoundError:
            raise InputError(
                f"Reading {path} needs glyphsLib, which needs Python 3.14. Export a UFO.",
                f"读取 {path} 需要 glyphsLib，而它需要 Python 3.14。请导出为 UFO。",
            ) from None
        return glyphsLib.to_ufos(glyphsLib.load(str(path)), ufo_module=ufoLib2, generate_GDEF=False)[0]


def ufo_face(path: Path, ufo: Any = None) -> Face:
    ufo, glyphs = open_ufo(path) if ufo is None else ufo, dict[str, _Glyph]()
    with _reading(path, _SOURCE):
        for glyph in filter(lambda glyph: glyph.unicodes, ufo):
            glyph.draw(drawing := DecomposingRecordingPen(ufo, reverseFlipped=True))
            glyphs |= dict.fromkeys(map(chr, glyph.unicodes), _Glyph(drawing, glyph.width, is_marked(glyph.lib)))
        info = ufo.info
        names = {0: info.copyright, 1: info.familyName, 7: info.trademark, 13: info.openTypeNameLicense}
        rights = sum(1 << bit for bit in info.openTypeOS2Type or ())
        return _compiled(path, glyphs, round(info.unitsPerEm or _UNITS), names, rights)


def read_svg(path: Path) -> Svg:
    """What an SVG paints, with its shapes, strokes, transforms and clips resolved. White shapes are paper."""
    import pathops
    from picosvg.svg import SVG
    from picosvg.svg_pathops import skia_path
    from PIL import ImageColor

    data = read_bytes(path, _MAX_SVG_BYTES)
    with _reading(path, _SVG):
        inline_styles((svg := SVG.fromstring(data)).svg_root)
        svg = svg.topicosvg(ndigits=4)
        shapes = [
            (
                skia_path(shape.as_cmd_seq(), shape.fill_rule),
                shape.fill.startswith("url")
                or min(ImageColor.getrgb(shape.fill.replace("currentColor", "black"))[:3]) < 230,
            )
            for shape in svg.shapes()
        ]
        ink = pathops.Path()
        for shape, dark in shapes:
            paints = dark or not any(dark for _, dark in shapes)
            ink = pathops.op(ink, shape, pathops.PathOp.UNION if paints else pathops.PathOp.DIFFERENCE)
        if not ink.area:
            raise InputError(f"{path} is blank. Redraw it or remove it.", f"{path} 是空白的。请重画或移除。")
        ink = ink.transform(1, 0, 0, -1)
        ink.simplify()
        ink.draw(drawing := RecordingPen())
        return Svg(path, drawing, tuple(svg.view_box()), b'class="generated"' in data)


def svg_face(svgs: Mapping[str, Svg]) -> Face:
    """One face of SVGs that each show an em."""
    units, glyphs = round(next(iter(svgs.values())).view[3]), {}
    for char, svg in svgs.items():
        scale, scaled = units / svg.view[3], RecordingPen()
        svg.drawing.replay(TransformPen(scaled, (scale, 0, 0, scale, 0, 0)))
        glyphs[char] = _Glyph(scaled, svg.view[2] * scale, svg.generated)
    return _compiled(next(iter(svgs.values())).path.parent, glyphs, units)


def outline_face(path: Path, outlines: Mapping[str, Outline]) -> Face:
    """A face of outlines that came from `path`."""
    glyphs = {char: _Glyph(RecordingPen(), _UNITS * outline.advance) for char, outline in outlines.items()}
    for char, outline in outlines.items():
        outline.draw(glyphs[char].drawing, _UNITS, cubic=True)
    return _compiled(path, glyphs, _UNITS)


def _compiled(
    path: Path, glyphs: Mapping[str, _Glyph], units: int, names: Mapping[int, str | None] = {}, rights: int = 0
) -> Face:
    named = {".notdef": _Glyph(RecordingPen(), 0)} | {f"u{ord(char):05X}": glyph for char, glyph in glyphs.items()}
    builder, strings = FontBuilder(units, isTTF=False), {}
    for name, glyph in named.items():
        glyph.drawing.replay(pen := T2CharStringPen(round(glyph.advance), None, roundTolerance=0.001))
        strings[name] = pen.getCharString(optimize=False)
    builder.font.recalcBBoxes = False
    builder.setupGlyphOrder(list(named))
    builder.setupCharacterMap(dict(zip(map(ord, glyphs), list(named)[1:])), allowFallback=True)
    builder.setupCFF("Source", {}, strings, {})
    builder.setupHorizontalMetrics({name: (max(round(glyph.advance), 0), 0) for name, glyph in named.items()})
    builder.setupHorizontalHeader(ascent=units, descent=0)
    builder.setupNameTable({name_id: name for name_id, name in {1: path.stem, **names}.items() if name}, mac=False)
    builder.setupOS2(fsType=rights)
    builder.setupPost()
    if generated := [char for char, glyph in glyphs.items() if glyph.generated]:
        write_provenance(builder.font, generated)
    builder.save(data := io.BytesIO())
    return Face(path, data=data.getvalue())


@contextmanager
def _reading(path: Path, kind: Message) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library reports a broken file in its own way
        reason = " ".join(str(error).split())[:80] or type(error).__name__
        raise InputError(
            f"{path} is damaged, or not {kind}. Save it again from your editor.",
            f"{path} 已损坏，或不是{kind.chinese}。请在编辑器中重新保存。",
            command=f"({reason})",
        ) from None
