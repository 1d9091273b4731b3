"""The result of generating: a font's worth of outlines, to look at, correct and save."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.characters import distinct
from vqfont.fonts.files import atomic, check_output
from vqfont.fonts.references.collection import References
from vqfont.fonts.write.naming import MAX_FAMILY, Naming, check_family, check_reserved
from vqfont.fonts.write.proof import proof_sheet
from vqfont.fonts.write.typeface import Typeface

FONT_FORMATS = ("ttf", "otf", "woff2", "woff")
FOLDER_FORMATS = ("ufo", "svg", "png")


class Glyphs(Typeface):
    """A generated font, to look at, correct and save. `Typeface` has its attributes."""

    def replace(self, char: str, picture: object) -> None:
        """Make `picture` (a PIL image, array or path) the glyph of `char`, sized and placed like the others."""
        from vqfont.fonts.references.folders import read_mapping  # OpenCV is slow to load

        if len(char) != 1 or not distinct(char):
            raise InputError(f"{char!r} is not one character. Replace one glyph at a time.")
        content = self.references.content
        drawn = References(read_mapping({char: picture}, content, trusted=True)[0], self.references.frames, content)  # type: ignore[dict-item]
        self.outlines[char] = drawn.outline(*drawn.glyphs)
        self.asked, self.own = distinct(self.asked + char), distinct(self.own + char)
        self.doubtful, self.generated = self.doubtful.replace(char, ""), self.generated.replace(char, "")

    def proof(self) -> Image.Image:
        """A sheet of every glyph, with the doubtful ones first and marked."""
        return proof_sheet(self)

    def save(
        self,
        path: str | PathLike,
        *,
        family: str | None = None,
        format: str | None = None,
        style: str | None = None,
        version: str | float | None = None,
        designer: str | None = None,
    ) -> Path:
        """Write the font. The same glyphs and names always give the same bytes.

        Args:
            path: a file for ttf, otf, woff2 and woff. A new or empty folder for ufo, svg and png.
            family: the name in font menus, in any script. By default the file's name.
            format: by default the suffix of `path`.
            style: a weight, Italic or both, such as "Light Italic". It names the font, and changes no glyph.
        """
        from vqfont.fonts.write import exports, sfnt  # fontTools is slow to load

        path = Path(path)
        format, family = plan_output(
            path, self.references.paths + tuple(face.path for face in self.donors), family, format
        )
        naming = Naming.checked(family, style, version, designer)
        check_rights(self.references, family)
        with atomic(path) as target:
            if format in FONT_FORMATS:
                sfnt.build_font(self, naming, format).save(target)
            else:
                {"ufo": exports.write_ufo, "svg": exports.write_svgs, "png": exports.write_pngs}[format](
                    self, naming, target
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


def check_rights(references: References, family: str) -> None:
    """Refuse a family name that the licence of a reference font reserves."""
    for face in references.frames:
        check_reserved(map(face.name, (0, 7, 13)), family, face.path)
