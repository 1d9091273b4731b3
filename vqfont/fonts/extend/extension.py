"""Complete an existing font with the characters that it lacks."""

import dataclasses
import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError

from vqfont.errors import InputError, Message
from vqfont.fonts.characters import distinct, other_cases
from vqfont.fonts.extend import tables
from vqfont.fonts.extend.names import add_rights, check_name, family_of, rename
from vqfont.fonts.extend.ufo import extend_ufo
from vqfont.fonts.face import SOURCE_SUFFIXES, Face
from vqfont.fonts.files import atomic, check_output
from vqfont.fonts.instances import choose_face, load_static
from vqfont.fonts.making.glyphs import Glyphs
from vqfont.fonts.outline import Outline
from vqfont.fonts.provenance import write_provenance
from vqfont.fonts.references.sources import open_ufo, ufo_face
from vqfont.fonts.write.exports import write_ufo
from vqfont.fonts.write.naming import Naming, check_family, folded

_FLAVORS = {".ttf": None, ".otf": None, ".woff": "woff", ".woff2": "woff2"}


@dataclass(frozen=True)
class Coverage:
    """How many of the `wanted` characters a font drew `before` it was extended, and which changed."""

    wanted: int
    before: int
    added: str
    lacking: str  # still
    dropped: tuple[str, ...]  # tags of the tables that went stale
    replaced: str = ""

    @property
    def after(self) -> int:
        return self.before + len(self.added)

    def __str__(self) -> str:
        before, after = (f"{n:,} of {self.wanted:,} ({n / self.wanted:.1%})" for n in (self.before, self.after))
        dropped = f" Left out the tables that no longer match: {', '.join(self.dropped)}." if self.dropped else ""
        replaced = f" Replaced {len(self.replaced):,}: {self.replaced[:60]}." if self.replaced else ""
        return f"Coverage: {before} before, {after} after.{replaced}{dropped}"


class Extension:
    """The job of adding to `font` those of `chars` that it lacks or maps to a blank. Making one checks it all.

    Generate `missing` with `face` as the references, and hand the glyphs to `save`.

    Args:
        font: a font file, a UFO or a Glyphs file.
        family: the new family name. A modified font may not go by its old one, unless vqfont gave it that.
        face: the number or full name of a face in a collection.
        instance: a named style of a variable font, or axis values such as ``"wght=650,wdth=100"``.
        companion: write a font with only the new glyphs, for use as a fallback behind the original.
        replace: characters that count as missing though the font has them.
        style, version, designer: as for `Glyphs.save`. By default the font's own stay.
    """

    def __init__(
        self,
        font: str | PathLike,
        chars: str,
        *,
        family: str | None = None,
        face: int | str | None = None,
        instance: str | None = None,
        companion: bool = False,
        replace: str = "",
        style: str | None = None,
        version: str | float | None = None,
        designer: str | None = None,
    ) -> None:
        self.path, self.companion, self._wanted = Path(font), companion, distinct(chars + replace)
        self._ufo = open_ufo(self.path) if self.path.suffix.lower() in SOURCE_SUFFIXES else None
        with self._parsing():
            self.face, instance = (
                choose_face(self.path, face, instance) if self._ufo is None else (ufo_face(self.path, self._ufo), None)
            )
            static = load_static(self.face)
            kept = (tables.coloured(static) | set(filter(self.face.has, self._wanted))) - set(replace)
            self.missing = "".join(char for char in self._wanted if char not in kept)
            if not self.missing:
                raise InputError(
                    f"{self.path} already draws all {len(self._wanted):,} characters asked for. Ask for a larger set.",
                    f"{self.path} 已包含所要的全部 {len(self._wanted):,} 个字符。请选择更大的字符集。",
                )
            cases = other_cases(char for char in self.missing if not self.face.has(char))
            self._cases = "".join(sorted(set(cases) - set(self.face.chars) - set(self._wanted)))
            self.family = self._family(static, family)
            naming = Naming.checked(self.family, style, version, designer)
            self._naming = dataclasses.replace(naming, style=instance) if instance and not style else naming
            self._renamed = self.family != family_of(static) or any((style, version, designer))
            self._restyled, self._reversioned = bool(style or instance), version is not None
            self.suffix = ".ufo" if self._ufo is not None else ".ttf" if "glyf" in static else ".otf"
            self._check_room(static)
            self._rehearse(static)
        self._unused: TTFont | None = static  # instancing a variable font is slow, so the first save takes this over

    def check_output(self, path: str | PathLike) -> None:
        """Raise if `save` could not write to `path`."""
        suffix = Path(path).suffix.lower()
        if self.suffix == ".ufo" and (suffix != ".ufo" or self.companion):
            raise InputError(
                f"{self.path} is a source, and only a whole UFO keeps all that is in it. End {path} in .ufo."
            )
        if suffix not in (*_FLAVORS, ".ufo") or (suffix, self.suffix) == (".ttf", ".otf"):
            kind = "TrueType" if self.suffix == ".ttf" else "CFF"
            raise InputError(
                f"{self.path} keeps its {kind} outlines, so {path} won't do. "
                f"End it in {self.suffix}, .woff, .woff2 or .ufo."
            )
        check_output(path, inputs=[self.path], folder=suffix == ".ufo")

    def save(self, glyphs: Glyphs, path: str | PathLike) -> Coverage:
        """Write the font with those of the `missing` characters that are among `glyphs`, letters in both cases."""
        self.check_output(path)
        made = glyphs.outlines
        outlines = {char: made[char] for char in self.missing + self._cases if char in made}
        if not outlines:
            raise InputError(
                f"None of {self.missing[:20]} could be made. Ask for other characters.",
                f"无法生成“{self.missing[:20]}”中的任何一个字。请换一些字。",
                command="Or choose a --content-font that has them.",
            )
        suffix, dropped = Path(path).suffix.lower(), []
        with atomic(path) as temporary, self._parsing():
            if suffix == ".ufo":
                self._save_ufo(glyphs, outlines, temporary)
            else:
                font, self._unused = self._unused or load_static(self.face), None
                dropped = self._change(font, outlines, glyphs.origins(outlines))
                generated = (self.face.generated or set()) - outlines.keys() | outlines.keys() & set(glyphs.generated)
                write_provenance(font, generated, glyphs.forms)
                font.flavor = _FLAVORS[suffix]
                font.save(temporary)
        absent = [char for char in self.missing if not self.face.has(char)]
        added, lacking = ("".join(c for c in absent if (c in outlines) == made) for made in (True, False))
        replaced = "".join(filter(self.face.has, outlines))
        return Coverage(len(self._wanted), len(self._wanted) - len(absent), added, lacking, tuple(dropped), replaced)

    def _family(self, font: TTFont, family: str | None) -> str:
        """A source is its designer's to change, and a font that vqfont wrote has its new name already."""
        if self._ufo is not None or self.face.generated is not None:
            if family is None or folded(family) == folded(family_of(font)):
                return family_of(font)
        elif family is None:
            raise InputError(f"A changed {self.path} needs a name of its own. Give one as --family.")
        check_name(font, family := check_family(family), self.path)
        return family

    def _change(self, font: TTFont, outlines: Mapping[str, Outline], origins: Sequence[Face]) -> list[str]:
        if self.companion:
            tables.empty(font)
        dropped = tables.append(font, self.face, outlines)
        if self._renamed:
            rename(font, self._naming, restyle=self._restyled, reversion=self._reversioned)
        add_rights(font, origins)
        return dropped

    def _save_ufo(self, glyphs: Glyphs, outlines: Mapping[str, Outline], folder: Path) -> None:
        naming, info = self._naming, self._ufo.info if self._ufo is not None else None
        if not self._restyled:
            naming = dataclasses.replace(naming, style=(info.styleName if info else self.face.style_name) or "Regular")
        if info is None:
            kept = () if self.companion else (char for char in self.face.chars if char not in outlines)
            old = {char: outline for char in kept if (outline := self.face.outline(char)) is not None}
            generated = set(glyphs.generated) - old.keys() | old.keys() & (self.face.generated or set())
            whole = dataclasses.replace(glyphs, outlines=glyphs.outlines | old, generated="".join(generated))
            write_ufo(whole, naming, folder)
            return
        if not self._reversioned:
            naming = dataclasses.replace(naming, version=(info.versionMajor or 0) + (info.versionMinor or 0) / 1000)
        extend_ufo(self.path, self._ufo, folder, outlines, glyphs, naming if self._renamed else None)

    def _check_room(self, font: TTFont) -> None:
        held = 3 if self.companion else font["maxp"].numGlyphs
        if (total := held + len(self.missing + self._cases)) > tables.MAX_GLYPHS and not all(
            map(self.face.has, self.missing)
        ):
            remedy = (
                Message("Ask for fewer characters.", "请减少字数。")
                if self.companion
                else Message("Write them to a second font.", "请把缺少的字做成另一个字体。")
            )
            raise InputError(
                f"A font holds {tables.MAX_GLYPHS:,} glyphs, and {self.path} would have {total:,} with the "
                f"{len(self.missing):,} that it lacks. {remedy}",
                f"一个字体最多容纳 {tables.MAX_GLYPHS:,} 个字形，{self.path} 补全后将有 {total:,} 个。{remedy.chinese}",
                command="" if self.companion else "Give --companion.",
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
                f"{self.path} has a damaged or missing table. Save it again from a font editor.",
                f"{self.path} 的数据表损坏或缺失。请用字体编辑器重新保存。",
                command=f"({reason})",
            ) from None
