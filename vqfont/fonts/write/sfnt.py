"""Installable fonts from outlines: TrueType and CFF, plain or as WOFF."""

import math
import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.ttLib import TTFont, newTable
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from fontTools.ttLib.tables._g_l_y_f import Glyph
from fontTools.ttLib.tables.ttProgram import Program

from vqfont.fonts.characters import RADICALS, VERTICAL_FORMS, is_hanzi
from vqfont.fonts.outline import ON, Outline
from vqfont.fonts.provenance import write_provenance
from vqfont.fonts.write.naming import Naming
from vqfont.fonts.write.typeface import Typeface

VENDOR = "VQFT"
_SMART_DROPOUT = bytes.fromhex("b801ff85b0048d")  # keeps thin strokes whole where there is no smoothing
_TIMESTAMP = 3_786_912_000  # the start of 2024, in seconds since 1904: a clock would change the bytes
# For each bit: the codec, the code at which its first level of hanzi ends, and how many are in that level.
_CODE_PAGES = {18: ("gb2312", 0xD800, 3755), 20: ("big5", 0xC680, 5401), 17: ("shift_jis", 0x9873, 2965)}


class LineMetrics(NamedTuple):
    """Heights above the baseline, in font units."""

    ascender: int  # the em box, centred on the hanzi
    descender: int
    top: int  # the line, which covers all ink
    bottom: int
    x_height: int
    cap_height: int


def build_font(glyphs: Typeface, naming: Naming, format: str) -> TTFont:
    """The font of `glyphs`. `format` is ttf, otf, woff2 or woff."""
    units = glyphs.references.units_per_em
    outlines = named_outlines(glyphs)
    advances = {name: round(outline.advance * units) for name, outline in outlines.items()}
    builder = FontBuilder(units, isTTF=format != "otf")
    font = builder.font
    font.recalcTimestamp, font.flavor = False, format if format.startswith("woff") else None
    builder.updateHead(
        created=_TIMESTAMP,
        modified=_TIMESTAMP,
        fontRevision=naming.version,
        lowestRecPPEM=8,
        macStyle=naming.bold | naming.italic << 1,
    )
    builder.setupGlyphOrder(list(outlines))
    font["cmap"] = cmap_table(character_map(glyphs.outlines), font)
    boxes = _add_cff(builder, outlines, advances, naming) if format == "otf" else _add_glyf(builder, outlines)
    metrics = line_metrics(glyphs)
    _add_metrics(builder, boxes, advances, metrics)

    notices = {0: glyphs.legal(0), 5: f"Version {naming.version:.3f}", 13: glyphs.legal(13)}
    notices[14] = glyphs.legal(14).partition("\n")[0]
    names = naming.records(naming.bold, naming.italic) | {name_id: text for name_id, text in notices.items() if text}
    builder.setupNameTable(names, mac=False)
    _add_os2(builder, glyphs, naming, metrics)
    builder.setupPost(
        underlinePosition=metrics.descender, underlineThickness=units // 20, italicAngle=italic_angle(naming)
    )
    builder.addOpenTypeFeatures(features(glyphs.outlines))
    write_provenance(font, glyphs.generated, glyphs.forms)
    return font


def italic_angle(naming: Naming) -> int:
    return -8 * naming.italic  # programs want one for an italic, and slant their carets by it


def glyph_name(char: str) -> str:
    code = ord(char)
    return "space" if char == " " else f"uni{code:04X}" if code <= 0xFFFF else f"u{code:X}"


def named_outlines(glyphs: Typeface) -> dict[str, Outline]:
    """The font's glyphs by name: .notdef, then in code-point order, which keeps the character map small."""
    corners = [
        (0.1, -0.08),
        (0.1, 0.8),
        (0.6, 0.8),
        (0.6, -0.08),
        (0.15, -0.03),
        (0.55, -0.03),
        (0.55, 0.75),
        (0.15, 0.75),
    ]
    notdef = Outline(np.array(corners, np.float32), np.full(8, ON, np.uint8), np.array([3, 7], np.int16), 0.7)
    used = set(character_map(glyphs.outlines).values())
    named = ((glyph_name(char), glyphs.outlines[char]) for char in sorted(glyphs.outlines))
    return {".notdef": notdef} | {name: outline for name, outline in named if name in used}


def line_metrics(glyphs: Typeface) -> LineMetrics:
    units = glyphs.references.units_per_em
    heights = np.concatenate([outline.points[:, 1] for outline in glyphs.outlines.values()])
    ascender = round((glyphs.references.frame.y + 0.5) * units)
    top = max(math.ceil(heights.max() * units) + 1, ascender + round(0.15 * units))
    bottom = min(math.floor(heights.min() * units) - 1, ascender - round(1.15 * units), -1)
    x_height, cap_height = (round(glyphs.outlines[char].box[3] * units) for char in "xH")
    return LineMetrics(ascender, ascender - units, top, bottom, x_height, cap_height)


def character_map(outlines: Mapping[str, Outline]) -> dict[int, str]:
    """The glyph of each code. A Kangxi radical shares its hanzi's, unless it was drawn on its own."""
    shared = {
        r: hanzi
        for r, hanzi in RADICALS.items()
        if hanzi in outlines and outlines.get(r, outlines[hanzi]) is outlines[hanzi]
    }
    return {ord(char): glyph_name(shared.get(char, char)) for char in (*outlines, *shared)}


def features(outlines: Mapping[str, Outline]) -> str:
    """The feature file that gives punctuation its vertical forms."""
    pairs = [pair for pair in VERTICAL_FORMS.items() if outlines.keys() >= {*pair}]
    rules = "".join(f"    sub {glyph_name(plain)} by {glyph_name(turned)};\n" for plain, turned in pairs)
    systems = "".join(f"languagesystem {script} dflt;\n" for script in ("DFLT", "hani", "kana", "latn"))
    return systems + "".join(f"feature {tag} {{\n{rules}}} {tag};\n" for tag in ("vert", "vrt2")) if rules else ""


def code_pages(chars: Iterable[str]) -> set[int]:
    """The OS/2 code-page bits for a font of `chars`. Word passes over a font without the bit of the text's language."""
    chars = set(chars)
    hanzi = "".join(filter(is_hanzi, chars))
    codes = {bit: np.frombuffer(hanzi.encode(page[0], "ignore"), ">u2") for bit, page in _CODE_PAGES.items()}
    # A code page counts if it suits the font's hanzi about as well as any does, if the font has its frequent ones, or
    # if it alone has some of them.
    held = {bit: set(hanzi.encode(page[0], "ignore").decode(page[0])) for bit, page in _CODE_PAGES.items()}
    needed = {bit for bit, own in held.items() if own.difference(*(held[other] for other in held if other != bit))}
    best = max(map(len, codes.values()))
    bits = {
        bit
        for bit, (_, end, frequent) in _CODE_PAGES.items()
        if len(codes[bit]) >= 0.9 * best or (codes[bit] < end).sum() >= 0.92 * frequent
    }
    return (bits | needed if hanzi else set()) | ({0} if "A" in chars else set())


def cmap_table(mapping: Mapping[int, str], font: TTFont) -> Any:
    """A `cmap` for the glyphs of `font`: format 4 with as much as fits its 64 KB, and format 12 if that is not all."""
    codes = sorted(code for code in mapping if code < 0xFFFF)
    while True:
        try:
            _subtable(4, 3, 1, {code: mapping[code] for code in codes}).compile(font)
            break
        except (struct.error, OverflowError):
            codes = codes[: len(codes) * 9 // 10]
    table = newTable("cmap")
    fitting = {code: mapping[code] for code in codes}
    table.tableVersion, table.tables = 0, [_subtable(4, 0, 3, fitting), _subtable(4, 3, 1, fitting)]
    if len(codes) < len(mapping):
        whole = dict(mapping)
        table.tables += [_subtable(12, 0, 4, whole), _subtable(12, 3, 10, whole)]
    return table


def _subtable(format: int, platform: int, encoding: int, mapping: dict[int, str]) -> Any:
    subtable = CmapSubtable.newSubtable(format)
    subtable.platformID, subtable.platEncID, subtable.language, subtable.cmap = platform, encoding, 0, mapping
    return subtable


def _add_glyf(builder: FontBuilder, outlines: Mapping[str, Outline]) -> np.ndarray:
    """Add packed glyphs, which fontTools must not unpack again to measure. Returns their (n, 4) boxes."""
    units = builder.font["head"].unitsPerEm
    quadratic = [outline.quadratic(units) for outline in outlines.values()]
    records = [outline.glyf(units) for outline in quadratic]
    builder.font.recalcBBoxes = False
    builder.font["loca"], glyf = newTable("loca"), newTable("glyf")
    glyf.glyphOrder, glyf.glyphs, glyf.padding = list(outlines), dict(zip(outlines, map(Glyph, records))), 2
    builder.font["glyf"] = glyf
    maxp = builder.font["maxp"]
    maxp.maxPoints, maxp.maxContours = max(len(o.tags) for o in quadratic), max(len(o.ends) for o in quadratic)
    gasp = builder.font["gasp"] = newTable("gasp")
    gasp.gaspRange = {0xFFFF: 0xF}  # unhinted outlines need smoothing at every size
    prep = builder.font["prep"] = newTable("prep")
    prep.program = Program()
    prep.program.fromBytecode(_SMART_DROPOUT)
    maxp.maxStackElements = 1
    return np.array([struct.unpack_from(">4h", record, 2) if record else (0, 0, 0, 0) for record in records])


def _add_cff(
    builder: FontBuilder, outlines: Mapping[str, Outline], advances: Mapping[str, int], naming: Naming
) -> np.ndarray:
    units = builder.font["head"].unitsPerEm
    charstrings = {name: outline.charstring(units, width=advances[name]) for name, outline in outlines.items()}
    family = naming.plain_family
    info = {"FamilyName": family, "FullName": family + naming.suffix, "version": f"{naming.version:.3f}"}
    builder.setupCFF(naming.postscript, info, charstrings, {})
    boxes = np.rint([np.multiply(outline.box, units) for outline in outlines.values()]).astype(int)
    builder.font.recalcBBoxes = False
    builder.font["CFF "].cff[0].FontBBox = [*boxes[:, :2].min(0).tolist(), *boxes[:, 2:].max(0).tolist()]
    return boxes


def _add_metrics(builder: FontBuilder, boxes: np.ndarray, advances: Mapping[str, int], metrics: LineMetrics) -> None:
    units = builder.font["head"].unitsPerEm
    builder.setupHorizontalMetrics(dict(zip(advances, zip(advances.values(), boxes[:, 0].tolist()))))
    builder.setupVerticalMetrics(
        {name: (units, metrics.ascender - top) for name, top in zip(advances, boxes[:, 3].tolist())}
    )
    inked = boxes.any(1)
    (left, bottom), (right, top) = boxes[inked, :2].min(0).tolist(), boxes[inked, 2:].max(0).tolist()
    widths = np.array(list(advances.values()))
    builder.updateHead(xMin=left, yMin=bottom, xMax=right, yMax=top)
    builder.setupHorizontalHeader(
        ascent=metrics.top,
        descent=metrics.bottom,
        advanceWidthMax=int(widths.max()),
        minLeftSideBearing=left,
        minRightSideBearing=int((widths - boxes[:, 2])[inked].min()),
        xMaxExtent=right,
    )
    builder.setupVerticalHeader(
        ascent=units // 2,
        descent=-units // 2,
        advanceHeightMax=units,
        minTopSideBearing=metrics.ascender - top,
        minBottomSideBearing=bottom - metrics.descender,
        yMaxExtent=metrics.ascender - bottom,
        caretSlopeRise=0,
        caretSlopeRun=1,
    )


def _add_os2(builder: FontBuilder, glyphs: Typeface, naming: Naming, metrics: LineMetrics) -> None:
    units = builder.font["head"].unitsPerEm
    scripts = {
        f"y{script}script{field}": round(share * units)
        for script, rise in (("Sub", 0.075), ("Super", 0.35))
        for field, share in (("XSize", 0.65), ("YSize", 0.6), ("YOffset", rise))
    }
    builder.setupOS2(
        version=4,
        achVendID=VENDOR,
        fsType=glyphs.embedding,
        fsSelection=(naming.italic | naming.bold << 5) or 0x40,
        usWeightClass=naming.weight,
        sTypoAscender=metrics.top,
        sTypoDescender=metrics.bottom,
        sTypoLineGap=0,
        usWinAscent=metrics.top,
        usWinDescent=-metrics.bottom,
        sxHeight=metrics.x_height,
        sCapHeight=metrics.cap_height,
        yStrikeoutSize=units // 20,
        yStrikeoutPosition=round(0.32 * units),
        ulCodePageRange1=sum(1 << bit for bit in code_pages(glyphs.outlines)),
        **scripts,
    )
