"""Pictures of one glyph each, read as a set: where one picture leaves a doubt, the others settle it."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from vqfont.errors import InputError, Message, zh
from vqfont.fonts.face import Face
from vqfont.fonts.pictures.identity import Resemblance, faults, resemblance
from vqfont.fonts.pictures.ink import find_ink
from vqfont.fonts.pictures.opening import Picture, open_picture, trace_ink
from vqfont.fonts.pictures.placing import Drawing, is_tight

_SURE = 0.8  # with less evidence than this, ink and paper may have been swapped
_MOST_RULED = 0.05  # an odd glyph can pass for ruled, but ruled paper shows in a larger share of the pictures
_RULED = Message("it has ruled lines or a frame as dark as the writing", "它有和字迹一样深的格线或边框")


class Found(NamedTuple):
    """A glyph that was read from a picture or a cell."""

    char: str
    name: str  # stands for it in messages
    drawing: Drawing
    fault: str = ""


class _Reading(NamedTuple):
    found: Found
    source: Picture
    evidence: float


class Singles:
    def __init__(self, content: Face) -> None:
        self.content = content
        self._readings: list[_Reading] = []

    def add(self, char: str, source: Picture, name: str, opened: Image.Image) -> None:
        """`opened` is what `open_picture` made of `source`. It is not kept."""
        self._readings.append(self._read(char, source, name, opened))

    def found(self, *, strict: bool = True) -> list[Found]:
        """A boxy glyph, cropped to its edge, can pass for its negative. It follows the others if they agree.

        If `strict`, ruled paper is an error.
        """
        ruled = [one.found.name for one in self._readings if one.found.fault == _RULED]
        if strict and len(ruled) > _MOST_RULED * len(self._readings):
            raise InputError(
                f"{ruled[0]} has ruled lines or a frame as dark as the writing. Erase such lines from all the "
                "pictures, crop inside them, or write on the paper that `vqfont sheet` makes."
            )
        sure = [one for one in self._readings if abs(one.evidence) >= _SURE]
        shades = {one.evidence > 0 for one in sure}
        agreed = len(shades) == 1 and any(is_tight(one.found.drawing) for one in sure)
        return [
            self._read(found.char, source, found.name, open_picture(source, found.name), dark=evidence <= 0).found
            if agreed and (evidence > 0) not in shades
            else found
            for found, source, evidence in self._readings
        ]

    def _read(
        self, char: str, source: Picture, name: str, opened: Image.Image, *, dark: bool | None = None
    ) -> _Reading:
        ink = find_ink(opened, name, self.content.outline(char), dark=dark)
        drawing = Drawing(trace_ink(ink.pixels, name), opened.width / opened.height)
        return _Reading(Found(char, name, drawing, _RULED if ink.ruled else ""), source, ink.evidence)


def sift(found: Sequence[Found], content: Face, *, strict: bool = True) -> tuple[list[Found], list[Message]]:
    """Those glyphs that show their character, and a line on each of the others. If `strict`, most must show it."""
    seen = [
        Resemblance(None, one.fault) if one.fault else resemblance(one.char, one.drawing.outline, content)
        for one in found
    ]
    reasons = faults([one.char for one in found], seen)
    wrong = [(one.name, reason) for one, reason in zip(found, reasons) if reason]
    if strict and 2 * len(wrong) > len(found):
        (name, reason), others = wrong[0], f", and so for {len(wrong) - 1:,} more of the {len(found):,} pictures"
        raise InputError(
            f"{name} can't be used: {reason}{others * (len(wrong) > 1)}. Check that each picture is named for the "
            "character that it shows, as 永.png or U+6C38.png, and not by a serial number."
        )
    kept = [one for one, reason in zip(found, reasons) if not reason]
    return kept, [skipped(name, reason) for name, reason in wrong]


def skipped(name: str, reason: str) -> Message:
    return Message(f"{name} was skipped: {reason}.", f"已跳过 {zh(name)}：{zh(reason)}。")
