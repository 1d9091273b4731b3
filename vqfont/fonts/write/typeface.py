"""A font's worth of outlines, with all that writing them needs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

import numpy as np
from PIL import Image

from vqfont.errors import Message
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import FONT_SUFFIXES, SOURCE_SUFFIXES, Face
from vqfont.fonts.outline import Outline, rasterize
from vqfont.fonts.references.collection import References

_OPEN = re.compile(r"Open Font Licen[sc]e|\bOFL\b")


@dataclass(eq=False, repr=False)
class Typeface:
    """The glyphs of a font, and where they came from.

    Attributes:
        asked: the characters asked for, each once and in order.
        outlines: every glyph of the font, in ems: those asked for, the user's pictures, Latin and punctuation.
        references: what the style was taken from. They fix the em and the frame.
        own: the characters whose glyphs are the user's.
        doubtful: generated characters that may have a stroke wrong.
        generated: the characters whose glyphs vqfont made, in this run or an earlier one.
        reasons: for each doubtful character, what seems wrong.
        donors: the content font, and any other that gave letters and punctuation.
    """

    asked: str
    outlines: dict[str, Outline]
    references: References
    own: str = ""
    doubtful: str = ""
    donors: tuple[Face, ...] = ()
    generated: str = ""
    reasons: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        counts = f"{len(self.chars)} made, {len(self.doubtful)} doubtful, {len(self.missing)} missing"
        return f"<{type(self).__name__}: {counts}>"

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
    def forms(self) -> str | None:
        """The region of the generated glyphs, unless a content font of the user's gave them their forms."""
        return self.references.forms

    @property
    def embedding(self) -> int:
        """The strictest limits on embedding of any font that has a part in this one, as `fsType`."""
        return strictest(0, (*self.references.frames, *self.donors))

    @property
    def terms(self) -> Message:
        """In plain words, what the font falls under."""
        faces = [
            face
            for face in (*self.references.frames, *self.donors)
            if face.path.suffix.lower() in FONT_SUFFIXES + SOURCE_SUFFIXES
        ]
        others = list(
            dict.fromkeys(
                face.path.name for face in faces if not _OPEN.search(face.name(13) + face.name(0) + face.name(14))
            )
        )
        if not others:
            return Message(
                "The font falls under the SIL Open Font License 1.1, as it derives from Noto.",
                "该字体衍生自 Noto，适用 SIL 开源字体许可证 1.1。",
            )
        return Message(
            f"The font derives from Noto, so it may only be shared under the SIL Open Font License 1.1, and from "
            f"{' and '.join(others)}, which doesn't name that licence. Don't share it unless those terms or the owner "
            "allow that.",
            f"该字体衍生自 Noto，只能按 SIL 开源字体许可证 1.1 分享；它还衍生自 {'、'.join(others)}，"
            "而后者并未声明该许可证。除非其条款或权利人允许，否则请勿分享。",
        )

    def legal(self, name_id: int) -> str:
        """The copyright (0), licence (13) or licence address (14) of every font that has a part in this one."""
        return _records((*self.references.frames, *self.donors), name_id)

    def origins(self, chars: Iterable[str]) -> list[Face]:
        """The fonts that the outlines of `chars` are copied or derived from."""
        chars = set(chars)
        copied = {self.references.glyphs.get(char) for char in chars}
        derived = () if chars.isdisjoint(self.generated) else self.donors
        return [*(face for face in self.references.frames if face in copied), *derived]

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


def strictest(own: int, faces: Iterable[Face]) -> int:
    """The `fsType` of a font with these limits of its `own`, once it holds outlines of `faces`."""
    flags = reduce(or_, (face.embedding for face in faces), own)
    return own if flags == own else flags & 0x300 | flags & -flags & 0xE  # of the levels, the lowest is the strictest


def with_notices(copyright: str, licence: str, faces: Sequence[Face]) -> str:
    """A font's `copyright`, and those lines of the notices of `faces` that neither it nor its `licence` has."""
    lines = dict.fromkeys(f"{_records(faces, 0)}\n{_records(faces, 13)}".splitlines())
    new = [line for line in lines if line not in copyright and line not in licence]
    return "\n".join(filter(None, [copyright, *new]))


def _records(faces: Iterable[Face], name_id: int) -> str:
    joined = ""
    for face in faces:
        if (record := face.name(name_id)) not in joined:
            joined += f"\n{record}"
    return joined.strip()
