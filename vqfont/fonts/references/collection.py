"""The user's glyphs, in one em and one frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from vqfont.errors import InputError, Message
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, Face, content_face, forms_of
from vqfont.fonts.forms import written_alike
from vqfont.fonts.outline import SIZE, Frame, Outline, rasterize


@dataclass(frozen=True, eq=False, repr=False)
class References:
    """The user's own glyphs. Make them with `load_references`.

    Attributes:
        glyphs: for each character, its outline at CONTENT_FRAME, or the face to read it from when it is needed.
        frames: the frame of each face. The first face with hanzi gives the new font its em.
        content: the font that gives new glyphs their shapes.
        paths: the files that they came from.
        skipped: a line on each file that was passed over.
        followed: the region whose forms they follow, if that is clear.
    """

    glyphs: Mapping[str, Outline | Face]
    frames: Mapping[Face, Frame]
    content: Face
    paths: tuple[Path, ...] = ()
    skipped: tuple[Message, ...] = ()
    followed: str | None = None

    def __repr__(self) -> str:
        return f"<References: {len(self.chars)} hanzi>"

    @cached_property
    def chars(self) -> str:
        """The hanzi that can show the style, in code-point order. Generated ones do only if there is no other."""
        usable = {char for char in self.glyphs if is_hanzi(char) and self.content.has(char) and self.has(char)}
        return "".join(sorted(usable - self.generated or usable))

    @cached_property
    def generated(self) -> frozenset[str]:
        """The characters whose glyphs an earlier run made."""
        marked = ((face, char) for face in self.frames for char in face.generated or ())
        return frozenset(char for face, char in marked if self.glyphs.get(char) is face)

    @property
    def forms(self) -> str | None:
        """The region whose forms new glyphs get. None with a content font of the user's."""
        return forms_of(self.content)

    @property
    def origin(self) -> Face:
        """The content font in the forms of these glyphs, against which their style shows."""
        return content_face(forms=self.followed) if self.forms and self.followed else self.content

    @cached_property
    def examples(self) -> str:
        """Those of `chars` to copy strokes from. One in another region's form would pass that on."""
        origin = content_face(forms=self.followed) if self.forms else self.content
        return self.chars if origin is self.content else written_alike(self.chars, origin, self.content) or self.chars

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
        """`count` of `chars`, evenly spread, or all if there are fewer."""
        count = min(count, len(self.chars))
        return "".join(self.chars[number * len(self.chars) // count] for number in range(count))

    def outline(self, char: str) -> Outline:
        """The user's glyph in the new font's em."""
        glyph = self.glyphs[char]
        if isinstance(glyph, Face):
            own = glyph.outline(char)
            return (Outline() if own is None else own).reframed(self.frames[glyph], self.frame)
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
        return replace(self, glyphs={c: glyph for c, glyph in self.glyphs.items() if c not in dropped}).checked()

    def checked(self) -> Self:
        """These references, unless they have no hanzi."""
        if not self.chars:
            name = self.paths[0] if len(self.paths) == 1 else "the references"
            raise InputError(
                f"There is no hanzi in {name} to take the style from. Give at least one, such as 永.",
                "参考字中没有汉字，无法提取风格。请至少提供一个汉字，例如“永”。",
            )
        return self
