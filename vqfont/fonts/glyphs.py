"""The result of generating: a font's worth of outlines, to look at, correct and save."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.characters import distinct, is_hanzi
from vqfont.fonts.face import Face
from vqfont.fonts.files import atomic, check_output
from vqfont.fonts.outline import Outline, rasterize
from vqfont.fonts.references import References

FONT_FORMATS = ("ttf", "otf", "woff2", "woff")
FOLDER_FORMATS = ("ufo", "svg", "png")
MAX_FAMILY = 31  # characters: Windows cuts longer names off


@dataclass(eq=False, repr=False)
class Glyphs:
    """A generated font.

    Attributes:
        asked: the characters asked for, each once and in order.
        outlines: every glyph of the font, in ems: those asked for, the user's pictures, Latin and punctuation.
        references: what the style was taken from. They fix the em and the frame.
        own: the characters whose glyphs are the user's.
        doubtful: generated characters that may have a stroke wrong.
        donors: the content font, and any other that gave letters and punctuation.
    """

    asked: str
    outlines: dict[str, Outline]
    references: References
    own: str = ""
    doubtful: str = ""
    donors: tuple[Face, ...] = ()

    def __repr__(self) -> str:
        return f"<Glyphs: {len(self.chars)} made, {len(self.doubtful)} doubtful, {len(self.missing)} missing>"

    @property
    def chars(self) -> str:
        """The characters asked for and made, in order."""
        return "".join(char for char in self.asked if char in self.outlines)

    @property
    def missing(self) -> str:
        """The characters asked for that could not be made. The font leaves them unmapped."""
        return "".join(char for char in self.asked if char not in self.outlines)

    @property
    def images(self) -> list[Image.Image]:
        """A picture of each of `chars`, black on white."""
        return [self.image(char) for char in self.chars]

    @property
    def notice(self) -> str:
        """The copyright and licence of the fonts that the new outlines derive from."""
        return "\n".join(filter(None, (_records(self.donors, 0), _records(self.donors, 13))))

    def legal(self, name_id: int) -> str:
        """The copyright (0), licence (13) or licence address (14) of every font that has a part in this one."""
        return _records((*self.references.frames, *self.donors), name_id)

    def image(self, char: str, size: int = 128) -> Image.Image:
        """One glyph as the font draws it, black on white."""
        return Image.fromarray(255 - self.draw(char, size)[0])

    def draw(self, chars: Sequence[str], size: int = 128) -> np.ndarray:
        """uint8 (n, size, size) with ink = 255. Letters are centred, and raised so that their descenders show."""
        frame, outlines = self.references.frame, [self.outlines[char] for char in chars]
        for i, (char, outline) in enumerate(zip(chars, outlines)):
            if not is_hanzi(char) and (char.isascii() or outline.advance != self.references.advance):
                outlines[i] = outline.transformed(shift=(frame.x - outline.advance / 2, frame.y - 0.3))
        return rasterize(outlines, frame, size)

    def replace(self, char: str, picture: object) -> None:
        """Make `picture` (a PIL image, array or path) the glyph of `char`, sized and placed like the others."""
        from vqfont.fonts.folders import read_mapping

        if len(char) != 1 or not distinct(char):
            raise InputError(f"{char!r} is not one character. Replace one glyph at a time.")
        content = self.references.content
        drawn = References(read_mapping({char: picture}, content), self.references.frames, content)  # type: ignore[dict-item]
        self.outlines[char] = drawn.outline(*drawn.glyphs)
        self.asked, self.own = distinct(self.asked + char), distinct(self.own + char)
        self.doubtful = self.doubtful.replace(char, "")

    def proof(self) -> Image.Image:
        """A sheet of every glyph, with the doubtful ones first and marked."""
        from vqfont.fonts.proof import proof_sheet

        return proof_sheet(self)

    def save(self, path: str | PathLike, *, family: str | None = None, format: str | None = None) -> Path:
        """Write the font. The same glyphs and family always give the same bytes.

        Args:
            path: a file for ttf, otf, woff2 and woff. A new or empty folder for ufo, svg and png.
            family: the name in font menus, in any script. By default the file's name.
            format: by default the suffix of `path`.
        """
        from vqfont.fonts import exports, sfnt

        path = Path(path)
        format, family = plan_output(
            path, self.references.paths + tuple(face.path for face in self.donors), family, format
        )
        with atomic(path) as target:
            if format in FONT_FORMATS:
                sfnt.build_font(self, family, format).save(target)
            else:
                {"ufo": exports.write_ufo, "svg": exports.write_svgs, "png": exports.write_pngs}[format](
                    self, family, target
                )
        return path


def plan_output(
    path: Path, inputs: Iterable[str | PathLike], family: str | None = None, format: str | None = None
) -> tuple[str, str]:
    """The format and family that `Glyphs.save` would write, having checked that it can."""
    formats = FONT_FORMATS + FOLDER_FORMATS
    format = (format or path.suffix).lower().removeprefix(".")
    if format not in formats:
        raise InputError(
            f"Can't tell what to write as {path}. End it in, or give --format, one of {', '.join(formats)}."
        )
    check_output(path, inputs, folder=format in FOLDER_FORMATS)
    stem = "".join(filter(str.isprintable, path.stem))[:MAX_FAMILY].strip()
    return format, check_family(family if family is not None else stem or "VQFont")


def check_family(family: str) -> str:
    """`family` without stray spaces, if it can name a font."""
    family = " ".join(family.split())
    if not family or len(family) > MAX_FAMILY or not family.isprintable():
        raise InputError(f"{family!r} can't name a font. Give a family of 1 to {MAX_FAMILY} printable characters.")
    return family


def _records(faces: Iterable[Face], name_id: int) -> str:
    joined = ""
    for face in faces:
        if (record := face.name(name_id)) not in joined:
            joined += f"\n{record}"
    return joined.strip()
