"""Is this picture that character? Each is compared with the content font's glyph, and with decoys."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vqfont.errors import Message
from vqfont.fonts.characters import charset, is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, built_in_face
from vqfont.fonts.likeness import describe
from vqfont.fonts.outline import Frame, Outline, rasterize

# A lead is by how many standard deviations a picture is more like its own character than like the decoys. A wrong
# picture's is about 0, a cursive hand's 1.6, a brush's or a pen's 3, and that of type 5.
_LEAST_LEAD, _MOST_NEEDED, _BELOW_THE_REST = 0.3, 2.2, 3.3
_LEAST_MEDIAN = 0.9
_MOST_STROKES = 2.4  # times as much outline as the character has
_SIDE = 64


class Resemblance(NamedTuple):
    lead: float | None  # None for punctuation, whose shapes are anyone's choice
    fault: str = ""  # what rules the picture out, whatever the others are like


def resemblance(char: str, drawn: Outline, expected: Outline | None) -> Resemblance:
    """How far `drawn` passes for `char`, which the content font draws as `expected`."""
    if not expected:
        return Resemblance(None)
    ink, model = _filling(drawn), _filling(expected)
    if _length(ink) > _MOST_STROKES * max(_length(model), 4 * _SIDE):
        fault = Message(f"it has far more strokes than {char}", f"它的笔画比“{char}”多得多")
        return Resemblance(-np.inf if is_hanzi(char) else None, fault)
    if not char.isalnum():
        return Resemblance(None)
    struck = is_hanzi(char) and _length(model) > 4 * _SIDE and _is_struck(ink, model)
    return Resemblance(leads([ink], [model]).item(), Message("it is crossed out", "它已被划掉") if struck else "")


def faults(chars: Sequence[str], found: Sequence[Resemblance]) -> list[str]:
    """Why each of a set of pictures is not its character, or "". A more legible set is held to more."""
    leads = [max(one.lead, -9) for char, one in zip(chars, found) if one.lead is not None and is_hanzi(char)] or [9.0]
    needed = float(np.clip(np.quantile(leads, 0.75) - _BELOW_THE_REST, _LEAST_LEAD, _MOST_NEEDED))
    if len(leads) > 3 and np.median(leads) < _LEAST_MEDIAN:  # those that pass do so by chance
        needed = _MOST_NEEDED

    def fault(char: str, one: Resemblance) -> str:
        unlike = one.lead is not None and one.lead < (needed if is_hanzi(char) else _LEAST_LEAD)
        return one.fault or (Message(f"it doesn't look like {char}", f"它不像“{char}”") if unlike else "")

    return list(map(fault, chars, found))


def leads(inks: Sequence[np.ndarray], models: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """(inks, models): the lead of each picture as each character."""
    seen, wanted = (describe(np.stack([*map(_squared, pictures)])) for pictures in (inks, models))
    decoys = seen @ _decoys().T
    return (seen @ wanted.T - decoys.mean(1, keepdims=True)) / (decoys.std(1, keepdims=True) + 1e-6)


def likeness(ink: np.ndarray, model: np.ndarray) -> float:
    """From about 0 to 1, how alike the characters in two uint8 pictures of any shapes are."""
    one, other = describe(np.stack([_squared(ink), _squared(model)]))
    return float(one @ other)


def _squared(ink: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect((ink > 63).view(np.uint8))
    side = round(1.15 * max(width, height)) + 2
    square, x, y = np.zeros((side, side), np.uint8), (side - width) // 2, (side - height) // 2
    square[y : y + height, x : x + width] = ink[top : top + height, left : left + width]
    return cv2.resize(square, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _filling(outline: Outline) -> np.ndarray:
    left, bottom, right, top = outline.box
    frame = Frame(112 / max(right - left, top - bottom, 1e-3), (left + right) / 2, (bottom + top) / 2)
    return rasterize([outline], frame, _SIDE)[0]


def _length(ink: np.ndarray) -> float:
    return float(sum(np.abs(np.diff(ink / 255, axis=axis)).sum() for axis in (0, 1)))


def _is_struck(ink: np.ndarray, model: np.ndarray) -> bool:
    """Whether straight lines run across the glyph along both diagonals, or along one that the character lacks."""
    drawn, own = _diagonals(ink), _diagonals(cv2.dilate(model, np.ones((3, 3), np.uint8)))
    beyond = (drawn > 0.95) & (drawn > own + 0.3)
    return bool(beyond.all() or (beyond & (drawn > 1.1) & (own < 0.6)).any())


def _diagonals(ink: np.ndarray) -> np.ndarray:
    """The longest straight runs of ink that fall and that rise, as shares of the glyph's size."""
    longest, padded = np.zeros(2), np.pad(ink, _SIDE // 4)
    side = len(padded)
    for degrees in (*range(27, 64, 4), *range(117, 154, 4)):
        turned = cv2.warpAffine(padded, cv2.getRotationMatrix2D((side / 2, side / 2), degrees, 1), (side, side)) > 70
        runs = np.diff(np.flatnonzero(~turned)).max()
        longest[degrees // 90] = max(longest[degrees // 90], runs / (_SIDE * 112 / 128))
    return longest


@cache
def _decoys() -> np.ndarray:
    return describe(built_in_face().draw(charset("common")[::30], CONTENT_FRAME, _SIDE))
