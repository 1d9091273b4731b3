"""Completing a font as a UFO, for work in a font editor."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ufoLib2
from fontTools.ufoLib import UFOReader, UFOWriter

from vqfont.fonts.face import Face
from vqfont.fonts.outline import Outline
from vqfont.fonts.provenance import UFO_KEY
from vqfont.fonts.write.exports import mark_ufo_glyph, name_ufo, set_bits
from vqfont.fonts.write.naming import Naming
from vqfont.fonts.write.sfnt import glyph_name
from vqfont.fonts.write.typeface import Typeface, strictest, with_notices


def extend_ufo(
    source: Path, ufo: Any, folder: Path, outlines: Mapping[str, Outline], glyphs: Typeface, naming: Naming | None
) -> None:
    """Write to `folder` the `ufo` that was read from `source`, with `outlines`. No other glyph's file is touched."""
    if source.suffix.lower() == ".ufo" and UFOReader(source).formatVersionTuple.major == 3:
        shutil.copytree(source, folder)
    else:
        ufo.save(folder)
    names = {chr(code): glyph.name for glyph in ufo for code in glyph.unicodes}
    with UFOWriter(folder) as writer:
        layer, lib = writer.getGlyphSet(), writer.readLib()
        for char, outline in outlines.items():
            glyph = (
                ufo[names[char]].copy()
                if char in names
                else ufoLib2.objects.Glyph(_free_name(char, ufo), unicodes=[ord(char)])
            )
            glyph.clearContours()
            glyph.clearComponents()
            if glyph.lib.pop(UFO_KEY, None):
                glyph.markColor = None
            mark_ufo_glyph(glyph, char, outline, glyphs, round(ufo.info.unitsPerEm or 1000))
            layer.writeGlyph(glyph.name, glyph, glyph.drawPoints)
            if char not in names and "public.glyphOrder" in lib:
                lib["public.glyphOrder"].append(glyph.name)
        layer.writeContents()
        writer.writeLib(lib)
        if naming:
            name_ufo(ufo.info, naming)
        _add_rights(ufo.info, glyphs.origins(outlines))
        writer.writeInfo(ufo.info)


def _add_rights(info: Any, origins: Sequence[Face]) -> None:
    info.copyright = with_notices(info.copyright or "", info.openTypeNameLicense or "", origins) or info.copyright
    own = sum(1 << bit for bit in info.openTypeOS2Type or ())
    if (flags := strictest(own, origins)) != own:
        info.openTypeOS2Type = set_bits(flags)


def _free_name(char: str, ufo: Any) -> str:
    name = glyph_name(char)
    while name in ufo:
        name += ".new"
    return name
