"""Folders for other tools: a UFO for font editors, and one SVG or PNG for each glyph."""

from pathlib import Path
from typing import Any

from fontTools.pens.svgPathPen import SVGPathPen

from vqfont.fonts.files import EXPORT_NOTICE
from vqfont.fonts.outline import Outline
from vqfont.fonts.provenance import ufo_marks
from vqfont.fonts.write.naming import Naming
from vqfont.fonts.write.sfnt import (
    VENDOR,
    character_map,
    code_pages,
    features,
    glyph_name,
    italic_angle,
    line_metrics,
    named_outlines,
)
from vqfont.fonts.write.typeface import Typeface

PNG_SIZE = 256


def write_ufo(glyphs: Typeface, naming: Naming, folder: Path) -> None:
    """A UFO 3 with cubic curves, as editors expect."""
    import ufoLib2  # slow to load

    units, metrics, ufo = glyphs.references.units_per_em, line_metrics(glyphs), ufoLib2.Font()
    chars = {glyph_name(char): char for char in glyphs.outlines}
    for name, outline in named_outlines(glyphs).items():
        mark_ufo_glyph(ufo.newGlyph(name), chars.get(name, "\0"), outline, glyphs, units)
    for code, name in sorted(character_map(glyphs.outlines).items(), reverse=True):  # a hanzi before its radical
        ufo[name].unicodes.append(code)
    ufo.glyphOrder, ufo.features.text = list(ufo.keys()), features(glyphs.outlines)
    ufo.info = ufoLib2.objects.Info(
        copyright=glyphs.legal(0),
        openTypeNameLicense=glyphs.legal(13),
        unitsPerEm=units,
        ascender=metrics.ascender,
        descender=metrics.descender,
        xHeight=metrics.x_height,
        capHeight=metrics.cap_height,
        italicAngle=italic_angle(naming),
        openTypeHheaAscender=metrics.top,
        openTypeHheaDescender=metrics.bottom,
        openTypeOS2WinAscent=metrics.top,
        openTypeOS2WinDescent=-metrics.bottom,
        openTypeOS2Type=set_bits(glyphs.embedding),
        openTypeOS2VendorID=VENDOR,
        openTypeOS2CodePageRanges=sorted(code_pages(glyphs.outlines)),
    )
    name_ufo(ufo.info, naming)
    ufo.save(folder)


def set_bits(flags: int) -> list[int]:
    """A field of flags as a UFO holds it."""
    return [bit for bit in range(flags.bit_length()) if flags >> bit & 1]


def mark_ufo_glyph(glyph: Any, char: str, outline: Outline, glyphs: Typeface, units: int) -> None:
    """Draw `outline` into a ufoLib2 glyph, and colour it if it is generated."""
    outline.draw(glyph.getPen(), units, cubic=True)
    glyph.width, glyph.height = round(outline.advance * units), glyph.height or units
    if char in glyphs.generated:
        glyph.lib.update(ufo_marks(doubtful=char in glyphs.doubtful))


def name_ufo(info: Any, naming: Naming) -> None:
    names = naming.records(naming.bold, naming.italic)
    info.familyName, info.styleName, info.postscriptFontName = naming.family, naming.style, naming.postscript
    info.styleMapFamilyName, info.styleMapStyleName = names[1]["en"], names[2]["en"].lower()
    info.openTypeNamePreferredFamilyName = info.postscriptFullName = info.openTypeNameUniqueID = None
    info.versionMajor, info.versionMinor = divmod(round(1000 * naming.version), 1000)
    info.openTypeOS2WeightClass = naming.weight or info.openTypeOS2WeightClass
    info.openTypeNameDesigner = naming.designer or info.openTypeNameDesigner


def write_svgs(glyphs: Typeface, naming: Naming, folder: Path) -> None:
    """U+6C38.svg and so on for the characters asked for, each showing its em box."""
    units, ascender = glyphs.references.units_per_em, line_metrics(glyphs).ascender
    for char, path in _files(glyphs, naming, folder, "svg").items():
        outline, pen = glyphs.outlines[char], SVGPathPen(None, lambda number: f"{number:g}")
        outline.transformed((1, -1)).draw(pen, units)
        view = f"0 {-ascender} {round(outline.advance * units) or units} {units}"
        kind = ' class="generated"' * (char in glyphs.generated)
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view}"><path{kind} d="{pen.getCommands()}"/></svg>\n'
        path.write_bytes(svg.encode())


def write_pngs(glyphs: Typeface, naming: Naming, folder: Path) -> None:
    """U+6C38.png and so on for the characters asked for. The folder can be corrected and given as references."""
    for char, path in _files(glyphs, naming, folder, "png").items():
        glyphs.image(char, PNG_SIZE).save(path)


def _files(glyphs: Typeface, naming: Naming, folder: Path, suffix: str) -> dict[str, Path]:
    """Make the folder with its notice. Files are named by code, since not every character can be a file's name."""
    folder.mkdir()
    (folder / EXPORT_NOTICE).write_bytes(f"{naming.family}\n\n{glyphs.legal(0)}\n\n{glyphs.legal(13)}\n".encode())
    return {char: folder / f"U+{ord(char):04X}.{suffix}" for char in glyphs.chars}
