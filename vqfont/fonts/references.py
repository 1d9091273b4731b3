"""The glyphs that the user brings, from fonts, pictures or sheets, in one em and one frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, Self, Union

import numpy as np
from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, FONT_SUFFIXES, Face, content_face, fit_frame
from vqfont.fonts.outline import SIZE, Frame, Outline, rasterize

Source = Union[str, PathLike, Face, Mapping[str, Any], "References", Sequence["Source"]]
_FONT_MAGIC = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")


@dataclass(frozen=True, eq=False, repr=False)
class References:
    """The user's own glyphs. Make them with `load_references`.

    Attributes:
        glyphs: for each character, its outline at CONTENT_FRAME, or the face to read it from when it is needed.
        frames: the frame of each face. The first face with hanzi gives the new font its em.
        content: the font that they were measured against.
        paths: the files that they came from.
        skipped: a line on each file that was passed over.
    """

    glyphs: Mapping[str, Outline | Face]
    frames: Mapping[Face, Frame]
    content: Face
    paths: tuple[Path, ...] = ()
    skipped: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<References: {len(self.chars)} hanzi>"

    @cached_property
    def chars(self) -> str:
        """The hanzi that can show the style, since the content font has them too, in code-point order."""
        return "".join(
            sorted(char for char in self.glyphs if is_hanzi(char) and self.content.has(char) and self.has(char))
        )

    @cached_property
    def supplied(self) -> str:
        """Every character with ink, in code-point order."""
        return "".join(sorted(filter(self.has, self.glyphs)))

    @cached_property
    def face(self) -> Face | None:
        """The face whose em the new font takes over, if any."""
        return next((face for face in self.frames if any(is_hanzi(c) and face.has(c) for c in face.chars)), None)

    @property
    def frame(self) -> Frame:
        """Where the pictures lie in the new font's em."""
        return self.frames[self.face] if self.face else CONTENT_FRAME

    @property
    def units_per_em(self) -> int:
        """The font's own grid, subdivided if it is too coarse for traced curves."""
        units = self.face.units_per_em if self.face else 1000
        return units * -(-1000 // units)

    @cached_property
    def advance(self) -> float:
        """The usual advance width of a hanzi, in ems."""
        advances = sorted(self.outline(char).advance for char in self.sample(101))
        return advances[len(advances) // 2] or 1.0

    def has(self, char: str) -> bool:
        """Whether the user supplied ink for `char`."""
        glyph = self.glyphs.get(char)
        return glyph.has(char) if isinstance(glyph, Face) else glyph is not None

    def sample(self, count: int) -> str:
        """At most `count` of `chars`, evenly spread."""
        return self.chars[:: -(-len(self.chars) // count)]

    def outline(self, char: str) -> Outline:
        """The user's glyph in the new font's em."""
        glyph = self.glyphs[char]
        if isinstance(glyph, Face):
            return (glyph.outline(char) or Outline()).reframed(self.frames[glyph], self.frame)
        placed = glyph.reframed(CONTENT_FRAME, self.frame)
        if self.face is None or glyph.advance != 1:
            return placed
        full_width = next(self.face.advance(c) for c in self.face.chars if is_hanzi(c) and self.face.has(c))
        return replace(placed, advance=full_width or 1.0)

    def draw(self, chars: Sequence[str], size: int = SIZE) -> np.ndarray:
        """Draw `chars` as uint8 (n, size, size) with ink = 255."""
        return rasterize([self.outline(char) for char in chars], self.frame, size)

    def image(self, char: str) -> Image.Image:
        """One glyph as it was read, black on white."""
        return Image.fromarray(255 - self.draw(char)[0])

    def without(self, chars: Iterable[str]) -> Self:
        """These references less `chars`, in the same frame."""
        dropped = set(chars)
        return replace(self, glyphs={c: glyph for c, glyph in self.glyphs.items() if c not in dropped})._checked()

    def _checked(self) -> Self:
        if not self.chars:
            name = self.paths[0] if len(self.paths) == 1 else "the references"
            raise InputError(f"There is no hanzi in {name} to take the style from. Give at least one, such as 永.")
        return self


def load_references(source: Source, content: Face | str | PathLike | None = None) -> References:
    """Read the user's glyphs.

    Args:
        source: a font file or Face; a picture named for its character; a scan, photo or PDF of a filled-in sheet; a
            folder of pictures and sheets; {character: PIL image, array or path}; References; or a list of any of
            these, in which a later glyph replaces an earlier one.
        content: the content font, if not the built-in one.
    """
    if isinstance(source, References) and content in (None, source.content):
        return source
    content = content_face(content)
    sources = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    parts = []
    for loose, group in groupby(sources, _is_picture_file):  # pictures named one by one share a canvas too
        if loose:
            parts.append(_from_files([Path(path) for path in group], content))  # type: ignore[arg-type]
        else:
            parts += [_load(item, content) for item in group]

    glyphs: dict[str, Outline | Face] = {}
    for part in parts:
        glyphs |= {char: glyph for char, glyph in part.glyphs.items() if char not in glyphs or part.has(char)}
    frames = {face: frame for part in parts for face, frame in part.frames.items()}
    paths, skipped = sum((part.paths for part in parts), ()), sum((part.skipped for part in parts), ())
    return References(glyphs, frames, content, paths, skipped)._checked()


def _load(source: Source, content: Face) -> References:
    if isinstance(source, References):
        return source
    if isinstance(source, Face):
        shared = [char for char in source.chars if is_hanzi(char) and content.has(char)]
        frame = fit_frame(source, content, shared) if any(map(source.has, shared)) else CONTENT_FRAME
        return References(dict.fromkeys(source.chars, source), {source: frame}, content, (source.path,))
    if not isinstance(source, str | PathLike | Mapping):
        raise InputError(f"References can't be a {type(source).__name__}. Give a path or {{character: picture}}.")
    if not isinstance(source, Mapping) and not Path(source).is_dir():
        if (face := Face(source)).has_siblings:
            from vqfont.fonts.extend_source import choose_face

            face, _ = choose_face(face.path, None, None)
        return _load(face, content)

    from vqfont.fonts.folders import list_pictures, read_mapping  # OpenCV is slow to load, and a font doesn't need it

    if isinstance(source, Mapping):
        paths = tuple(Path(picture) for picture in source.values() if isinstance(picture, str | PathLike))
        return References(read_mapping(source, content), {}, content, paths)
    return _from_files(list_pictures(Path(source)), content)


def _from_files(paths: Sequence[Path], content: Face) -> References:
    from vqfont.fonts.folders import read_files

    outlines, skipped = read_files(paths, content)
    return References(outlines, {}, content, tuple(paths), tuple(skipped))


def _is_picture_file(source: Source) -> bool:
    """Whether `source` is a file that neither its name nor its first bytes call a font."""
    if not isinstance(source, str | PathLike) or Path(source).suffix.lower() in FONT_SUFFIXES:
        return False
    try:
        with Path(source).open("rb") as file:
            start = file.read(4)
    except OSError:
        return False
    if start == b"PK\3\4":
        raise InputError(f"{source} is an archive. Unpack it, and give the folder or the font.")
    return start not in _FONT_MAGIC
