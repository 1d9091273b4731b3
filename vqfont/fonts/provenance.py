"""How a font remembers which of its glyphs vqfont made, so that a later run doesn't take them for the user's."""

import io
from collections.abc import Iterable
from typing import Any, NamedTuple

_CHARS, _FORMS = "VQFT", "VQFR"  # tags in the `meta` table, whose data is UTF-8
UFO_KEY = "org.vqfont.generated"  # in a glyph's lib: the mark colour that it was given
NEW, DOUBTFUL = "1,1,0,1", "1,0,0,1"


class Provenance(NamedTuple):
    generated: frozenset[str]
    forms: str | None  # the region of those glyphs


def read_provenance(data: bytes, index: int) -> Provenance | None:
    """None if vqfont didn't write this font file."""
    if _CHARS.encode() not in data:
        return None
    from fontTools.ttLib import TTFont  # slow to load

    meta = TTFont(io.BytesIO(data), fontNumber=index, lazy=True).get("meta")
    if meta is None or _CHARS not in meta.data:
        return None
    return Provenance(frozenset(meta.data[_CHARS].decode()), meta.data.get(_FORMS, b"").decode() or None)


def write_provenance(font: Any, chars: Iterable[str], forms: str | None = None) -> None:
    from fontTools.ttLib import newTable

    if "meta" not in font:
        font["meta"] = newTable("meta")
    font["meta"].data |= {_CHARS: "".join(sorted(chars)).encode()} | ({_FORMS: forms.encode()} if forms else {})


def ufo_marks(*, doubtful: bool) -> dict[str, str]:
    """The lib of a generated glyph."""
    return dict.fromkeys(("public.markColor", UFO_KEY), DOUBTFUL if doubtful else NEW)


def is_marked(lib: dict[str, Any]) -> bool:
    """A designer who has worked on a glyph clears or changes its colour, and it is then theirs."""
    return UFO_KEY in lib and lib[UFO_KEY] == lib.get("public.markColor")
