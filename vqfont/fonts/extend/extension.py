"""Complete an existing font with the characters that it lacks."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError

from vqfont.errors import InputError
from vqfont.fonts.characters import distinct
from vqfont.fonts.extend import tables
from vqfont.fonts.extend.names import check_reserved, rename
from vqfont.fonts.files import atomic, check_output
from vqfont.fonts.instances import choose_face, load_static
from vqfont.fonts.making.glyphs import Glyphs, check_family
from vqfont.fonts.outline import Outline

_FLAVORS = {".ttf": None, ".otf": None, ".woff": "woff", ".woff2": "woff2"}


@dataclass(frozen=True)
class Coverage:
    """How many of the `wanted` characters a font drew `before` it was extended, and which changed."""

    wanted: int
    before: int
    added: str
    lacking: str  # still
    dropped: tuple[str, ...]  # tags of the tables that went stale

    @property
    def after(self) -> int:
        return self.before + len(self.added)

    def __str__(self) -> str:
        before, after = (f"{n:,} of {self.wanted:,} ({n / self.wanted:.1%})" for n in (self.before, self.after))
        dropped = f" Left out the tables that no longer match: {', '.join(self.dropped)}." if self.dropped else ""
        return f"Coverage: {before} before, {after} after.{dropped}"


class Extension:
    """The job of adding to `font` those of `chars` that it lacks or maps to a blank. Making one checks it all.

    Generate `missing` with `face` as the references, and hand the glyphs to `save`.

    Args:
        family: the new family name. A modified font may not go by its old one.
        face: the number or full name of a face in a collection.
        instance: a named style of a variable font, or axis values such as ``"wght=650,wdth=100"``.
        companion: write a font with only the new glyphs, for use as a fallback behind the original.
    """

    def __init__(
        self,
        font: str | PathLike,
        chars: str,
        *,
        family: str,
        face: int | str | None = None,
        instance: str | None = None,
        companion: bool = False,
    ) -> None:
        self.path, self.family, self.companion = Path(font), check_family(family), companion
        self._wanted = distinct(chars)
        with self._parsing():
            self.face, self._instance = choose_face(self.path, face, instance)
            static = load_static(self.face)
            coloured = tables.coloured(static)
            self.missing = "".join(char for char in self._wanted if not self.face.has(char) and char not in coloured)
            if not self.missing:
                raise InputError(
                    f"{self.path} already draws all {len(self._wanted):,} characters asked for. Ask for a larger set."
                )
            check_reserved(static, self.family, self.path)
            self.suffix = ".ttf" if "glyf" in static else ".otf"
            self._check_room(static)
            self._rehearse(static)
        self._unused: TTFont | None = static  # instancing a variable font is slow, so the first save takes this over

    def check_output(self, path: str | PathLike) -> None:
        """Raise if `save` could not write to `path`."""
        suffix = Path(path).suffix.lower()
        if suffix not in _FLAVORS or (suffix, self.suffix) == (".ttf", ".otf"):
            kind = "TrueType" if self.suffix == ".ttf" else "CFF"
            raise InputError(
                f"{self.path} keeps its {kind} outlines, so {path} won't do. End it in {self.suffix}, .woff or .woff2."
            )
        check_output(path, inputs=[self.path])

    def save(self, glyphs: Glyphs, path: str | PathLike) -> Coverage:
        """Write the font with those of the `missing` characters that are among `glyphs`."""
        self.check_output(path)
        made = glyphs.outlines
        outlines = {char: made[char] for char in self.missing if char in made}
        if not outlines:
            raise InputError(f"None of {self.missing[:20]} could be made. Choose a --content-font that has them.")
        font, self._unused = self._unused or load_static(self.face), None
        with self._parsing():
            dropped = self._change(font, outlines, glyphs.notice)
        font.flavor = _FLAVORS[Path(path).suffix.lower()]
        with atomic(path) as temporary, self._parsing():
            font.save(temporary)
        lacking = "".join(char for char in self.missing if char not in outlines)
        wanted = len(self._wanted)
        return Coverage(wanted, wanted - len(self.missing), "".join(outlines), lacking, tuple(dropped))

    def _change(self, font: TTFont, outlines: Mapping[str, Outline], notice: str) -> list[str]:
        if self.companion:
            tables.empty(font)
        dropped = tables.append(font, self.face, outlines)
        rename(font, self.family, self._instance, notice)
        return dropped

    def _check_room(self, font: TTFont) -> None:
        held = 3 if self.companion else font["maxp"].numGlyphs
        if held + len(self.missing) > tables.MAX_GLYPHS:
            remedy = "Ask for fewer characters" if self.companion else "Write them to a second font with --companion"
            raise InputError(
                f"A font holds {tables.MAX_GLYPHS:,} glyphs, and {self.path} would have "
                f"{held + len(self.missing):,} with the {len(self.missing):,} that it lacks. {remedy}."
            )

    def _rehearse(self, font: TTFont) -> None:
        """Parse the tables that `save` changes, so that a damaged one is found before the glyphs are generated."""
        for tag in ("head", "hhea", "hmtx", "post", "cmap"):
            font[tag]
        for tag in ("OS/2", "vhea", "vmtx", "glyf", "CFF "):
            font.get(tag)

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (TTLibError, struct.error, AssertionError, LookupError, ValueError) as error:
            reason = " ".join(str(error).split())[:80] or type(error).__name__
            raise InputError(
                f"{self.path} has a damaged or missing table ({reason}). Save it again from a font editor."
            ) from None
