"""Pictures of one glyph each, read as a set: where one picture leaves a doubt, the others settle it."""

from typing import NamedTuple

from PIL import Image

from vqfont.errors import InputError
from vqfont.fonts.face import Face
from vqfont.fonts.outline import Outline
from vqfont.fonts.pictures.ink import find_ink
from vqfont.fonts.pictures.opening import Picture, open_picture, trace_ink
from vqfont.fonts.pictures.placing import Drawing, is_tight, place

_SURE = 0.8  # with less evidence than this, ink and paper may have been swapped
_MOST_RULED = 0.05  # an odd glyph can pass for ruled, but ruled paper shows in a larger share of the pictures


class _Reading(NamedTuple):
    source: Picture
    name: str
    drawing: Drawing
    evidence: float
    ruled: bool


class Singles:
    def __init__(self, content: Face) -> None:
        self.content = content
        self._readings: dict[str, _Reading] = {}

    def __len__(self) -> int:
        return len(self._readings)

    def add(self, char: str, source: Picture, name: str, opened: Image.Image, *, dark: bool | None = None) -> None:
        """`opened` is what `open_picture` made of `source`. It is not kept."""
        ink = find_ink(opened, name, self.content.outline(char), dark=dark)
        drawing = Drawing(trace_ink(ink.pixels, name), opened.width / opened.height)
        self._readings[char] = _Reading(source, name, drawing, ink.evidence, ink.ruled)

    def placed(self) -> dict[str, Outline]:
        ruled = [one.name for one in self._readings.values() if one.ruled]
        if len(ruled) > _MOST_RULED * len(self):
            raise InputError(
                f"{ruled[0]} has ruled lines or a frame as dark as the writing. Erase such lines from all the "
                "pictures, crop inside them, or write on the paper that `vqfont sheet` makes."
            )
        self._follow_the_sure()
        return place({char: one.drawing for char, one in self._readings.items()}, self.content) if self else {}

    def _follow_the_sure(self) -> None:
        """A boxy glyph, cropped to its edge, can pass for its negative. It follows the others if they agree."""
        sure = [one for one in self._readings.values() if abs(one.evidence) >= _SURE]
        shades = {one.evidence > 0 for one in sure}
        if len(shades) == 1 and any(is_tight(one.drawing) for one in sure):
            (dark,) = shades
            for char, one in list(self._readings.items()):
                if (one.evidence > 0) != dark:
                    self.add(char, one.source, one.name, open_picture(one.source, one.name), dark=dark)
