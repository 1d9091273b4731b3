"""How a font remembers which of its glyphs vqfont made, so that a later run doesn't take them for the user's."""

import io
from collections.abc import Iterable
from typing import Any

_TAG = "VQFT"  # in the `meta` table: those characters, in UTF-8
UFO_KEY = "org.vqfont.generated"  # in a glyph's lib: the mark colour that it was given
NEW, DOUBTFUL = "1,1,0,1", "1,0,0,1"


def read_generated(data: bytes, index: int) -> frozenset[str] | None:
    """The generated characters of a font file, or None if vqfont didn't write it."""
    if _TAG.encode() not in data:
        return None
    from fontTools.ttLib import TTFont  # slow to load

    meta = TTFont(io.BytesIO(data), fontNumber=index, lazy=True).get("meta")
    return frozenset(meta.data[_TAG].decode()) if meta is not None and _TAG in meta.data else None


def write_generated(font: Any, chars: Iterable[str]) -> None:
    from fontTools.ttLib import newTable

    if "meta" not in font:
        font["meta"] = newTable("meta")
    font["meta"].data[_TAG] = "".join(sorted(chars)).encode()


def ufo_marks(*, doubtful: bool) -> dict[str, str]:
    """The lib of a generated glyph."""
    return dict.fromkeys(("public.markColor", UFO_KEY), DOUBTFUL if doubtful else NEW)


def is_marked(lib: dict[str, Any]) -> bool:
    """A designer who has worked on a glyph clears or changes its colour, and it is then theirs."""
    return UFO_KEY in lib and lib[UFO_KEY] == lib.get("public.markColor")
