"""Pictures of one glyph each, read as a set: where one picture leaves a doubt, the others settle it."""

from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.face import Face
from vqfont.fonts.ink import Ink, find_ink
from vqfont.fonts.outline import Outline
from vqfont.fonts.pictures import Picture, open_picture, trace_ink
from vqfont.fonts.placing import Drawing, is_tight, place

_SURE = 0.8  # with less evidence than this, ink and paper may have been swapped
_MOST_RULED = 0.05  # an odd glyph can pass for ruled, but ruled paper shows in a larger share of the pictures


class Singles:
    def __init__(self, content: Face) -> None:
        self.content = content
        self.drawings: dict[str, Drawing] = {}
        self._dark: set[bool] = set()  # whether the ink is dark, in the pictures that leave no doubt
        self._tight = False  # whether any of those is cropped to its edge
        self._doubts: list[tuple[bool, str, Picture, str]] = []
        self._ruled: list[str] = []

    def add(self, char: str, source: Picture, name: str, opened: Image.Image) -> None:
        """`opened` is what `open_picture` made of `source`. It is not kept."""
        ink = self._read(char, opened, name)
        if ink.ruled:
            self._ruled.append(name)
        if abs(ink.evidence) < _SURE:
            self._doubts.append((ink.evidence > 0, char, source, name))
        else:
            self._dark.add(ink.evidence > 0)
            self._tight |= is_tight(self.drawings[char])

    def placed(self) -> dict[str, Outline]:
        """A boxy glyph, cropped to its edge, can pass for its negative. It follows the others if they agree."""
        if len(self._ruled) > _MOST_RULED * len(self.drawings):
            raise InputError(
                f"{self._ruled[0]} has ruled lines or a frame as dark as the writing. Erase such lines from all the "
                "pictures, crop inside them, or write on the paper that `vqfont sheet` makes."
            )
        for dark, char, source, name in self._doubts:
            if self._tight and self._dark == {not dark}:
                self._read(char, open_picture(source, name), name, dark=not dark)
        return place(self.drawings, self.content) if self.drawings else {}

    def _read(self, char: str, picture: Image.Image, name: str, dark: bool | None = None) -> Ink:
        ink = find_ink(picture, name, self.content.outline(char), dark=dark)
        self.drawings[char] = Drawing(trace_ink(ink.pixels, name), picture.width / picture.height)
        return ink
