"""Letters, digits, kana and punctuation that the user didn't supply: another font's, fitted to the user's hanzi."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vqfont.fonts.face import CONTENT_FRAME, FORMS, Face, built_in_face, content_face
from vqfont.fonts.making.finishing import Finisher
from vqfont.fonts.outline import SIZE, Box, Outline
from vqfont.fonts.references.collection import References

_SERIF_CONTRAST = 1.42  # upright strokes this much thicker than level ones call for a serif face
_CAP_HEIGHT = 0.73
_DASHES, _LINES = "—―", "—―_＿"  # these must meet their neighbours
_MARKS = "，。、．：；！？"  # each region has its own place for these


class Pen(NamedTuple):
    """What a set of glyph pictures says of their pen."""

    upright: float  # thickness in pixels
    level: float
    slant: float  # x per y


class Companions:
    """Outlines from the content font, with the size, width, weight and slant of `references`. Each is made once."""

    def __init__(self, references: References) -> None:
        self._references, content = references, references.content
        self._sample = references.sample(32)
        self._pen = measure_pen(references.draw(self._sample))
        serif = self._pen.upright > _SERIF_CONTRAST * self._pen.level
        self._donors = [built_in_face(serif=True)] * serif + [content if references.forms else built_in_face()]
        if not references.forms:
            self._donors.insert(0, content)
        letters = {references.outline(char).advance for char in "imwIMW.1" if references.has(char)}
        self._pitch = letters.pop() if len(letters) == 1 and references.has("i") and references.has("m") else None
        self._changes: dict[Face, Pen] = {}  # how each donor has to change
        self._made: dict[str, Outline] = {}

    def outlines(self, chars: Sequence[str], finisher: Callable[[], Finisher]) -> dict[str, Outline]:
        """Those of `chars` that some font has. Letters and marks get the strokes and ends of a face unlike Noto."""
        new = (char for char in chars if char not in self._made)
        fitted = {char: outline for char in new if (outline := self._fitted(char)) is not None}
        written = [char for char in fitted if unicodedata.category(char)[0] in "LNP" and char not in _LINES]
        if written and not finisher().plain:
            fitted |= zip(written, finisher().restyled([fitted[char] for char in written]))
        self._made.update({char: self._spaced(char, outline) for char, outline in fitted.items()})
        return {char: self._made[char] for char in chars if char in self._made}

    def donor(self, char: str) -> Face | None:
        """The face that gives `char` its outline."""
        faces = (face for face in self._donors if face.has(char) and self._suits(face, char))
        return None if char.isspace() else next(faces, None)

    def _spaced(self, char: str, outline: Outline) -> Outline:
        """A dash fills its cell, so that two make one line. In a font of fixed pitch, so does a letter."""
        left, bottom, right, top = outline.box
        if char in _DASHES:
            advance = self._references.advance
            scale, rise = 1.01 * advance / (right - left), self._references.frame.y - (bottom + top) / 2
            return outline.transformed((scale, 1), (-0.005 * advance - scale * left, rise), advance=advance)
        if not self._pitch or outline.advance in (0, self._references.advance):
            return outline
        scale = min(1, 0.86 * self._pitch / max(right - left, 1e-3))
        return outline.transformed((scale, 1), ((self._pitch - scale * (left + right)) / 2, 0), advance=self._pitch)

    def _fitted(self, char: str) -> Outline | None:
        if char.isspace():
            return Outline(advance=self._references.advance * (1 if char == "\u3000" else 0.28))
        if (donor := self.donor(char)) is None or not (outline := donor.outline(char)):
            return None
        if self._references.forms and donor is not self._references.content:
            outline = outline.transformed(shift=_regional_shift(char, "cn", self._references.forms))
        frame, advance = self._references.frame, self._references.advance
        size = donor.frame.pixels_per_em / frame.pixels_per_em
        width = min(size, advance) if advance < 0.9 else size
        x, y, slant = self._change(donor)
        thinnest = -0.65 * size * _mean_thickness(outline)  # for marks as fine as 『
        x, y = max(x / frame.pixels_per_em, thinnest), max(y / frame.pixels_per_em, thinnest)
        bold = outline.transformed((width, size - y / _CAP_HEIGHT)).emboldened(x + 0.07 * (size - width), y)
        middle = donor.frame.y * size
        if outline.advance == 1:  # full width: centred in the hanzi's cell
            shift = (advance - width - x) / 2 - slant * middle, frame.y - middle
            return bold.transformed(shift=shift, slant=slant, advance=advance)
        wider = x if outline.advance else 0.0
        return bold.transformed(shift=(-slant * middle, 0), slant=slant, advance=outline.advance * width + wider)

    def in_place(self, char: str, own: Outline) -> Outline:
        """The user's glyph. A mark that sits where another region puts it is moved to where the asked one does."""
        references, forms = self._references, self._references.forms
        if char in _DASHES and isinstance(references.glyphs[char], Outline):
            return self._spaced(char, own)
        if char not in _MARKS or not forms or forms == (references.followed or "cn"):
            return own
        seen = _centre(own.reframed(references.frame, CONTENT_FRAME).box)
        nearest = min(
            [forms, *FORMS], key=lambda region: np.hypot(*(_centre(content_face(forms=region).box(char)) - seen))
        )
        scale = CONTENT_FRAME.pixels_per_em / references.frame.pixels_per_em
        x, y = _regional_shift(char, nearest, forms)
        return own.transformed(shift=(x * min(scale, references.advance), y * scale))

    def _suits(self, face: Face, char: str) -> bool:
        """The serif face has mainland forms only. Its marks can be moved, but not made narrower or wider."""
        content = self._references.content
        return (
            not self._references.forms
            or not content.has(char)
            or (face.advance(char) == 1) == (content.advance(char) == 1)
        )

    def _change(self, donor: Face) -> Pen:
        if donor not in self._changes:
            own = measure_pen(donor.draw(self._sample, donor.frame))
            # Thinning stops short of the thinnest parts, and thickening short of closing the eye of an e.
            thinnest = -0.62 * min(own.upright, own.level)
            slant = self._pen.slant - own.slant
            self._changes[donor] = Pen(
                float(np.clip(self._pen.upright - own.upright, thinnest, 9)),
                float(np.clip(self._pen.level - own.level, thinnest, 5)),
                slant if abs(slant) > 0.07 and len(self._sample) > 2 else 0.0,
            )
        return self._changes[donor]


def _regional_shift(char: str, source: str, target: str) -> tuple[float, float]:
    """From where one region puts a mark to where another does, in ems."""
    if char not in _MARKS:
        return 0.0, 0.0
    x, y = _centre(content_face(forms=target).box(char)) - _centre(content_face(forms=source).box(char))
    return x, y


def _centre(box: Box | None) -> np.ndarray:
    return np.reshape(box or (0, 0, 0, 0), (2, 2)).mean(0)


def measure_pen(inks: np.ndarray) -> Pen:
    """Measure uint8 (n, 128, 128) pictures."""
    upright, level = _thickness(inks), _thickness(inks.swapaxes(1, 2))
    # Upright strokes pile up in the fewest columns once their slant is taken out.
    glyph, y, x = np.nonzero(inks[:, ::2] > 127)
    slants = np.linspace(-0.3, 0.4, 36)
    columns = (np.rint(x + slant * 2 * y).astype(int) + SIZE * (3 * glyph + 1) for slant in slants)
    piles = [np.square(np.bincount(column), dtype=float).sum() for column in columns]
    return Pen(upright or level or 8.0, level or upright or 8.0, float(slants[np.argmax(piles)]))


def _mean_thickness(outline: Outline) -> float:
    """Twice the area of the control polygon over its length, in ems."""
    points = outline.points @ (1, 1j)
    following = np.arange(1, len(points) + 1)
    following[outline.ends] = np.insert(outline.ends[:-1] + 1, 0, 0)
    return float(abs((points.conj() * points[following]).imag.sum()) / np.abs(points[following] - points).sum())


def _thickness(inks: np.ndarray) -> float:
    """The median width of the ink that rows cut across, or 0 if they only run along strokes."""
    coverage = np.pad(inks, ((0, 0), (0, 0), (2, 2))).ravel()
    starts, ends = np.flatnonzero(np.diff(coverage > 90)).reshape(-1, 2).T
    total = np.cumsum(coverage, dtype=np.int64)
    widths = (total[ends + 1] - total[starts - 1]) / 255
    widths = widths[widths < SIZE / 4]
    return float(np.median(widths)) if len(widths) > 20 else 0.0
