"""Is this picture that character? Each is compared with the content font's glyph, decoys and its rivals."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vqfont.errors import Message
from vqfont.fonts.characters import charset, is_hanzi, variants
from vqfont.fonts.face import CONTENT_FRAME, Face, built_in_face
from vqfont.fonts.likeness import describe
from vqfont.fonts.outline import Frame, Outline, rasterize

# A lead is by how many standard deviations a picture is more like its own character than like the decoys. A wrong
# picture's is about 0, a cursive hand's 1.6, a brush's or a pen's 3, and that of type 5.
_LEAST_LEAD, _MOST_NEEDED, _BELOW_THE_REST = 0.3, 2.2, 3.3
_LEAST_MEDIAN = 0.9
_MOST_STROKES = 2.4  # times as much outline as the character has
# By how much a variant must lead the character. A quick hand drops strokes but adds none, so a simpler one needs more.
_FULLER_AHEAD, _SIMPLER_AHEAD = 0.6, 1.6
_SAME_WRITING, _TWIN_AHEAD = 0.78, 1.0  # the likeness of one character written twice, and the lead of the true one
_SIDE = 64


class Resemblance(NamedTuple):
    lead: float | None  # None for punctuation, whose shapes are anyone's choice
    fault: str = ""  # what rules the picture out, whatever the others are like
    features: np.ndarray | None = None  # of a hanzi's picture
    mirrored: bool = False  # whether that is more like the hanzi's mirror image


def resemblance(char: str, drawn: Outline, content: Face) -> Resemblance:
    """How far `drawn` passes for `char`, as `content` draws it."""
    if not (expected := content.outline(char)):
        return Resemblance(None)
    ink, model = _filling(drawn), _filling(expected)
    if _length(ink) > _MOST_STROKES * max(_length(model), 4 * _SIDE):
        fault = Message(f"it has far more strokes than {char}", f"它的笔画比“{char}”多得多")
        return Resemblance(-np.inf if is_hanzi(char) else None, fault)
    if not char.isalnum():
        return Resemblance(None)
    rivals = {form: _filling(outline) for form in variants(char) if (outline := content.outline(form))}
    seen = _features([ink])
    lead, flipped, *others = _leads(seen, _features([model, model[:, ::-1].copy(), *rivals.values()]))[0].tolist()
    if not is_hanzi(char):
        return Resemblance(lead)
    if _length(model) > 4 * _SIDE and _is_struck(ink, model):
        return Resemblance(lead, Message("it is crossed out", "它已被划掉"))
    for other, form in sorted(zip(others, rivals), reverse=True):
        ahead = _FULLER_AHEAD if _length(rivals[form]) > _length(model) else _SIMPLER_AHEAD
        if other > max(lead + ahead, _MOST_NEEDED):
            return Resemblance(lead, _shows(form, char))
    return Resemblance(lead, features=seen[0], mirrored=flipped > lead)


def faults(chars: Sequence[str], found: Sequence[Resemblance]) -> list[str]:
    """Why each of a set of pictures is not its character, or "". A more legible set is held to more."""
    votes = [one.mirrored for one in found if one.features is not None]
    if np.sum(votes) > len(votes) / 2 + len(votes) ** 0.5:  # more than symmetrical hanzi give by chance
        return [Message("it is a mirror image", "它是左右颠倒的镜像")] * len(found)
    leads = [max(one.lead, -9) for char, one in zip(chars, found) if one.lead is not None and is_hanzi(char)] or [9.0]
    needed = float(np.clip(np.quantile(leads, 0.75) - _BELOW_THE_REST, _LEAST_LEAD, _MOST_NEEDED))
    if len(leads) > 3 and np.median(leads) < _LEAST_MEDIAN:  # those that pass do so by chance
        needed = _MOST_NEEDED

    def fault(char: str, one: Resemblance) -> str:
        unlike = one.lead is not None and one.lead < (needed if is_hanzi(char) else _LEAST_LEAD)
        return one.fault or (Message(f"it doesn't look like {char}", f"它不像“{char}”") if unlike else "")

    reasons = list(map(fault, chars, found))
    passed = [at for at, one in enumerate(found) if one.features is not None and not reasons[at]]
    names, scores = np.array([chars[at] for at in passed]), np.array([found[at].lead for at in passed])
    features = np.array([found[at].features for at in passed])
    for weak in np.flatnonzero(scores < _MOST_NEEDED):  # a wrong crop shows a character that the set has elsewhere
        alike = (features @ features[weak]) * (scores > scores[weak] + _TWIN_AHEAD) * (names != names[weak])
        if alike.max() > _SAME_WRITING:
            reasons[passed[weak]] = _shows(names[alike.argmax()], names[weak])
    return reasons


def leads(inks: Sequence[np.ndarray], models: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """(inks, models): the lead of each picture as each character."""
    return _leads(_features(inks), _features(models))


def likeness(ink: np.ndarray, model: np.ndarray) -> float:
    """From about 0 to 1, how alike the characters in two uint8 pictures of any shapes are."""
    one, other = _features([ink, model])
    return float(one @ other)


def _shows(shown: str, named: str) -> Message:
    return Message(f"it looks like {shown}, not {named}", f"它像“{shown}”，而不是“{named}”")


def _features(inks: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    return describe(np.stack([*map(_squared, inks)]))


def _leads(seen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    decoys = seen @ _decoys().T
    return (seen @ wanted.T - decoys.mean(1, keepdims=True)) / (decoys.std(1, keepdims=True) + 1e-6)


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
