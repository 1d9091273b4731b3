"""Glyphs put in a font's tables. No old glyph changes its index, so layout and hinting stay valid unread."""

import struct
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import chain, count

import numpy as np
from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from fontTools.ttLib.tables.O_S_2f_2 import intersectUnicodeRanges

from vqfont.fonts.characters import RADICALS, is_hanzi
from vqfont.fonts.face import Face
from vqfont.fonts.outline import Outline
from vqfont.fonts.write.sfnt import cmap_table, code_pages, glyph_name

MAX_GLYPHS = 65535
# A signature, and tables with one entry per glyph that only the font's own tools could fill in.
STALE = ("DSIG", "hdmx", "LTSH", "VDMX", "EBDT", "EBLC", "EBSC", "bdat", "bloc")
_BARE = {"GlyphOrder", "head", "hhea", "hmtx", "maxp", "OS/2", "name", "post", "cmap", "glyf", "loca", "CFF "}
_BARE |= {"vhea", "vmtx", "VORG"}


def empty(font: TTFont) -> None:
    """Take out all glyphs but .notdef and the spaces. The format, line metrics and names stay."""
    for tag in set(font.keys()) - _BARE:
        del font[tag]
    subsetter = subset.Subsetter(
        subset.Options(
            name_IDs=["*"],
            name_languages=["*"],
            name_legacy=True,
            notdef_outline=True,
            hinting=False,
            desubroutinize=True,
            prune_codepage_ranges=False,
        )
    )
    subsetter.populate(text=" \u3000")
    subsetter.subset(font)


def coloured(font: TTFont) -> set[str]:
    """The characters that have a colour glyph, whose plain outline may well be blank."""
    names: set[str] = set()
    if (colr := font.get("COLR")) is not None and colr.version == 0:
        names.update(colr.ColorLayers)
    elif colr is not None:
        layered = getattr(colr.table.BaseGlyphRecordArray, "BaseGlyphRecord", ())
        painted = getattr(colr.table.BaseGlyphList, "BaseGlyphPaintRecord", ())
        names.update(record.BaseGlyph for record in (*layered, *painted))
    for document in font["SVG "].docList if "SVG " in font else ():
        names.update(font.getGlyphOrder()[document.startGlyphID : document.endGlyphID + 1])
    for strike in font["sbix"].strikes.values() if "sbix" in font else ():
        names.update(name for name, glyph in strike.glyphs.items() if glyph.graphicType)
    for strike in font["CBDT"].strikeData if "CBDT" in font else ():
        names.update(strike)
    return {chr(code) for code, name in _unicode_map(font).items() if name in names} if names else set()


def append(font: TTFont, face: Face, outlines: Mapping[str, Outline]) -> list[str]:
    """Put `outlines` in `font`, which holds the tables of `face`. Returns the tags of the tables that went stale.

    A glyph that the font draws already is replaced where it is, unless some other character depends on it.
    """
    stale = [tag for tag in STALE if tag in font]
    for tag in stale:
        del font[tag]
    for tag in ("hmtx", "vmtx", "post", "glyf", "sbix"):  # these can only be parsed with the old number of glyphs
        font.get(tag)
    mapped, old = _unicode_map(font), font.getGlyphOrder()
    sample = {char: mapped[ord(char)] for char in _sample(face) if ord(char) in mapped}
    radicals = {char: RADICALS[char] for char in outlines if char in RADICALS and not face.has(char)}
    radicals = {char: hanzi for char, hanzi in radicals.items() if hanzi in outlines or ord(hanzi) in mapped}
    replaced = _replaceable(font, mapped, [char for char in outlines if face.has(char) and ord(char) in mapped])
    added = _new_names(font, sorted(outlines.keys() - replaced.keys() - radicals.keys()))
    font.setGlyphOrder([*old, *added.values()])
    names = replaced | added

    em = font["head"].unitsPerEm
    advances = {name: max(0, round(outlines[char].advance * em)) for char, name in names.items()}
    drawn = {name: outlines[char] for char, name in names.items()}
    boxes = _append_glyf(font, drawn) if "glyf" in font else _append_cff(font, drawn, advances, sample.values())
    _add_metrics(font, advances, boxes)
    if "vmtx" in font:
        _add_vertical_metrics(font, face, sample, boxes)
    mapped |= {ord(char): name for char, name in added.items()}
    if added or radicals:
        _map(font, mapped | {ord(char): mapped[ord(hanzi)] for char, hanzi in radicals.items()})
    if font["post"].formatType not in (2, 3):
        font["post"].formatType = 3
    return stale


def _is_unicode(table: CmapSubtable) -> bool:
    platform, encoding = table.platformID, table.platEncID
    return (platform == 0 and encoding != 5) or (platform == 3 and encoding in (1, 10))


def _unicode_map(font: TTFont) -> dict[int, str]:
    tables = [table.cmap for table in font["cmap"].tables if _is_unicode(table)] + [font.getBestCmap() or {}]
    return {code: name for table in tables for code, name in table.items() if font.getGlyphID(name)}


def _sample(face: Face) -> list[str]:
    hanzi = [char for char in face.chars if is_hanzi(char)]
    return [char for char in hanzi[:: len(hanzi) // 100 + 1] if face.has(char)]


def _replaceable(font: TTFont, mapped: Mapping[int, str], chars: list[str]) -> dict[str, str]:
    """The glyphs of those of `chars` that are no other character's, and no part of another glyph."""
    names = {mapped[ord(char)]: char for char in chars}
    shared = {
        name
        for code, name in mapped.items()
        if name in names and names[name] not in (chr(code), unicodedata.normalize("NFKC", chr(code)))
    }
    for glyph in font["glyf"].glyphs.values() if names and "glyf" in font else ():
        shared.update(glyph.getComponentNames(font["glyf"]))
    return {char: name for name, char in names.items() if name not in shared}


def _new_names(font: TTFont, chars: list[str]) -> dict[str, str]:
    """An unused name for each character. In a CID-keyed font the name is the CID."""
    taken = set(font.getGlyphOrder())
    if "CFF " in font and hasattr(font["CFF "].cff[0], "ROS"):
        last = max((int(name[3:]) for name in taken - {".notdef"}), default=0)
        cids = (f"cid{cid:05d}" for cid in chain(range(last + 1, MAX_GLYPHS), range(1, last)))
        return dict(zip(chars, (name for name in cids if name not in taken)))
    names = {}
    for char in chars:
        stem = glyph_name(char)
        names[char] = next(name for name in chain([stem], (f"{stem}.{n}" for n in count(1))) if name not in taken)
    return names


def _append_glyf(font: TTFont, outlines: Mapping[str, Outline]) -> dict[str, tuple[int, ...]]:
    maxp, em, boxes = font["maxp"], font["head"].unitsPerEm, {}
    for name, outline in outlines.items():
        curves = outline.quadratic(em)
        font["glyf"].glyphs[name] = glyph = curves.tt_glyph(em)
        boxes[name] = struct.unpack_from(">4h", glyph.data, 2)
        maxp.maxPoints, maxp.maxContours = (
            max(maxp.maxPoints, len(curves.tags)),
            max(maxp.maxContours, len(curves.ends)),
        )
    return boxes


def _append_cff(
    font: TTFont, outlines: Mapping[str, Outline], advances: Mapping[str, int], hanzi: Iterable[str]
) -> dict[str, tuple[int, ...]]:
    top, boxes = font["CFF "].cff[0], {}
    strings, keyed = top.CharStrings, hasattr(top, "ROS")
    if keyed:  # new glyphs share the hinting zones of the old hanzi
        selector = strings.getItemAndSelector(next(iter(hanzi), ".notdef"))[1]
        top.ROS = ("Adobe", "Identity", 0)  # the new CIDs are not those of any registered collection
    for name, outline in outlines.items():
        own = strings.getItemAndSelector(name)[1] if keyed and name in strings else None
        private = top.FDArray[selector if own is None else own].Private if keyed else top.Private
        width = None if advances[name] == private.defaultWidthX else advances[name] - private.nominalWidthX
        string = outline.charstring(font["head"].unitsPerEm, width=width, private=private, global_subrs=top.GlobalSubrs)
        bounds = np.array(string.calcBounds(strings))
        boxes[name] = (*map(int, np.floor(bounds[:2])), *map(int, np.ceil(bounds[2:])))
        if strings.charStringsAreIndexed and name not in strings:
            strings.charStrings[name] = len(strings.charStringsIndex)
            strings.charStringsIndex.append(string)
        else:
            strings[name] = string
        if keyed and own is None:
            top.FDSelect.append(selector)
    top.charset = font.getGlyphOrder()
    top.numGlyphs = len(top.charset)
    top.FontBBox = _union([top.FontBBox, *boxes.values()])
    if keyed:
        top.CIDCount = max(top.CIDCount, 0, *(int(name[3:]) + 1 for name in outlines))
    return boxes


def _union(boxes: list) -> list[int]:
    sides = np.array(boxes)
    return [*map(int, sides[:, :2].min(0)), *map(int, sides[:, 2:].max(0))]


def _add_metrics(font: TTFont, advances: Mapping[str, int], boxes: Mapping[str, tuple[int, ...]]) -> None:
    """Widen the font's extremes. Its line spacing stays, so that documents don't reflow."""
    head, hhea = font["head"], font["hhea"]
    head.xMin, head.yMin, head.xMax, head.yMax = _union([(head.xMin, head.yMin, head.xMax, head.yMax), *boxes.values()])
    for name, (left, _, right, _) in boxes.items():
        font["hmtx"][name] = advances[name], left
        hhea.advanceWidthMax = max(hhea.advanceWidthMax, advances[name])
        hhea.minLeftSideBearing = min(hhea.minLeftSideBearing, left)
        hhea.minRightSideBearing = min(hhea.minRightSideBearing, advances[name] - right)
        hhea.xMaxExtent = max(hhea.xMaxExtent, right)


def _add_vertical_metrics(
    font: TTFont, face: Face, hanzi: Mapping[str, str], boxes: Mapping[str, tuple[int, ...]]
) -> None:
    """Hang new glyphs from the same origin as the old hanzi, and move on as far."""
    vmtx, vhea, em = font["vmtx"], font["vhea"], font["head"].unitsPerEm
    old = [(vmtx[name][0], vmtx[name][1] + box[3] * em) for char, name in hanzi.items() if (box := face.box(char))]
    advance, origin = map(round, np.median(old or [(em, (face.frame.y + 0.5) * em)], axis=0))
    if "VORG" in font:
        origin = font["VORG"].defaultVertOriginY
    vhea.advanceHeightMax = max(vhea.advanceHeightMax, advance)
    for name, (_, bottom, _, top) in boxes.items():
        vmtx[name] = advance, origin - top
        vhea.minTopSideBearing = min(vhea.minTopSideBearing, origin - top)
        vhea.minBottomSideBearing = min(vhea.minBottomSideBearing, advance - origin + bottom)
        vhea.yMaxExtent = max(vhea.yMaxExtent, origin - bottom)


def _map(font: TTFont, mapped: dict[int, str]) -> None:
    """Replace the Unicode maps, keeping variation sequences and legacy encodings, and declare the wider coverage."""
    kept = [table for table in font["cmap"].tables if not _is_unicode(table)]
    font["cmap"].tables = cmap_table(mapped, font).tables + kept
    if (os2 := font.get("OS/2")) is None:
        return
    os2.setUnicodeRanges({bit for bit in os2.getUnicodeRanges() if bit < 123} | intersectUnicodeRanges(mapped))
    if os2.version == 0:
        os2.version, os2.ulCodePageRange1, os2.ulCodePageRange2 = 1, 0, 0
    os2.setCodePageRanges(os2.getCodePageRanges() | code_pages(map(chr, mapped)))
