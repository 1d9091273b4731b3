"""Folders for other tools: a UFO for font editors, and one SVG or PNG for each glyph."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fontTools.pens.pointPen import SegmentToPointPen
from fontTools.pens.svgPathPen import SVGPathPen

from vqfont.fonts.files import EXPORT_NOTICE
from vqfont.fonts.outline import Outline
from vqfont.fonts.write.sfnt import VENDOR, code_pages, family_names, glyph_name, line_metrics, named_outlines
from vqfont.fonts.write.typeface import Typeface

PNG_SIZE = 256


def write_ufo(glyphs: Typeface, family: str, folder: Path) -> None:
    """A UFO 3 with cubic curves, as editors expect."""
    from fontTools.ufoLib import UFOWriter  # slow to load

    units, metrics = glyphs.references.units_per_em, line_metrics(glyphs)
    outlines = named_outlines(glyphs)
    codes = {glyph_name(char): [ord(char)] for char in glyphs.outlines}
    marked = set(map(glyph_name, glyphs.doubtful))

    def draw(outline: Outline, pen: Any) -> None:
        outline.draw(SegmentToPointPen(pen), units, cubic=True)

    with UFOWriter(folder) as writer:
        glyph_set = writer.getGlyphSet()
        for name, outline in outlines.items():
            lib = {"public.markColor": "1,0,0,1"} if name in marked else {}
            glyph = SimpleNamespace(
                width=round(outline.advance * units), height=units, unicodes=codes.get(name, []), lib=lib
            )
            glyph_set.writeGlyph(name, glyph, partial(draw, outline))
        glyph_set.writeContents()
        writer.writeLayerContents()
        writer.writeLib({"public.glyphOrder": list(outlines)})
        info = SimpleNamespace(
            familyName=family,
            styleName="Regular",
            postscriptFontName=family_names(family)[1],
            versionMajor=1,
            versionMinor=0,
            copyright=glyphs.legal(0),
            openTypeNameLicense=glyphs.legal(13),
            unitsPerEm=units,
            ascender=metrics.ascender,
            descender=metrics.descender,
            xHeight=metrics.x_height,
            capHeight=metrics.cap_height,
            openTypeHheaAscender=metrics.top,
            openTypeHheaDescender=metrics.bottom,
            openTypeOS2WinAscent=metrics.top,
            openTypeOS2WinDescent=-metrics.bottom,
            openTypeOS2Type=[],
            openTypeOS2VendorID=VENDOR,
            openTypeOS2CodePageRanges=sorted(code_pages(glyphs.outlines)),
        )
        writer.writeInfo(info)


def write_svgs(glyphs: Typeface, family: str, folder: Path) -> None:
    """U+6C38.svg and so on for the characters asked for, each showing its em box."""
    units, ascender = glyphs.references.units_per_em, line_metrics(glyphs).ascender
    for char, path in _files(glyphs, family, folder, "svg").items():
        outline, pen = glyphs.outlines[char], SVGPathPen(None, lambda number: f"{number:g}")
        outline.transformed((1, -1)).draw(pen, units)
        view = f"0 {-ascender} {round(outline.advance * units) or units} {units}"
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{view}"><path d="{pen.getCommands()}"/></svg>\n'
        path.write_bytes(svg.encode())


def write_pngs(glyphs: Typeface, family: str, folder: Path) -> None:
    """U+6C38.png and so on for the characters asked for. The folder can be corrected and given as references."""
    for char, path in _files(glyphs, family, folder, "png").items():
        glyphs.image(char, PNG_SIZE).save(path)


def _files(glyphs: Typeface, family: str, folder: Path, suffix: str) -> dict[str, Path]:
    """Make the folder with its notice. Files are named by code, since not every character can be a file's name."""
    folder.mkdir()
    (folder / EXPORT_NOTICE).write_bytes(f"{family}\n\n{glyphs.legal(0)}\n\n{glyphs.legal(13)}\n".encode())
    return {char: folder / f"U+{ord(char):04X}.{suffix}" for char in glyphs.chars}
