"""Cutting a picture of a line or a page of writing into its characters, given the text.

Gaps alone would split 川 and 八, so every way of grouping the pieces of ink is scored against the content font.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from vqfont.errors import InputError, Message, zh
from vqfont.fonts.characters import distinct, is_hanzi
from vqfont.fonts.face import Face
from vqfont.fonts.pictures.identity import leads
from vqfont.fonts.pictures.ink import page_ink
from vqfont.fonts.pictures.opening import trace_ink
from vqfont.fonts.pictures.placing import Drawing
from vqfont.fonts.pictures.singles import Found

MAX_TEXT = 1000
_LONGEST = 1.6  # a character, along its line, in widths of the line
_UNMATCHED = -1.0  # the score of ink without a character or the reverse. A good match has about 3


class _Piece(NamedTuple):
    """A run of a line's atoms, which lie between the places where it could be cut."""

    first: int
    last: int  # one past
    ink: np.ndarray  # upright
    length: float  # along the line, in its widths


class _Reading(NamedTuple):
    score: float
    matched: dict[int, _Piece]  # by place in the text
    spare: int  # pieces that match nothing


def cut_writing(picture: Image.Image, text: str, name: str, content: Face) -> list[Found]:
    """The characters of `text`, written across from the top left or down from the top right."""
    chars = [char for char in text if distinct(char)]
    if not 0 < len(chars) <= MAX_TEXT:
        raise InputError(
            f"The text of {name} has {len(chars):,} characters. Give from 1 to {MAX_TEXT:,} for a picture.",
            f"{zh(name)} 的文字有 {len(chars):,} 个字符，而每张图片须为 1 到 {MAX_TEXT:,} 个。",
        )
    ink, models = page_ink(picture, name), content.draw(chars, content.frame)
    best = max(
        (_read(list(_pieces(ink, down)), chars, models, down) for down in (False, True)), key=lambda one: one.score
    )
    if best.spare or len(best.matched) < len(chars):
        absent = "".join(char for place, char in enumerate(chars) if place not in best.matched)
        raise InputError(
            f"{name} seems to show {len(best.matched) + best.spare} characters, and its text has {len(chars)}"
            f"{f', of which {absent[:20]} were not found' * bool(absent)}. Correct the text, or crop the picture.",
            f"{zh(name)} 中似乎有 {len(best.matched) + best.spare} 个字，而它的文字有 {len(chars)} 个"
            f"{f'，其中“{absent[:20]}”没有找到' * bool(absent)}。请更正文字，或裁剪图片。",
        )
    side = max(max(piece.ink.shape) for piece in best.matched.values()) + 8
    found = []
    for place, piece in sorted(best.matched.items()):
        char, cell = chars[place], _centred(piece.ink, side)
        label = Message(f"{char}, character {place + 1} of {name},", f"{name} 的第 {place + 1} 个字（{char}）")
        found.append(Found(char, label, Drawing(trace_ink(cell, label))))
    return found


def _pieces(ink: np.ndarray, down: bool) -> Iterator[_Piece]:
    turned, count = np.rot90(ink) if down else ink, 0
    for top, bottom in _lines(turned > 127):
        line, width = turned[top:bottom], bottom - top
        atoms = _atoms((line > 127).sum(0), width)
        for first, (start, _) in enumerate(atoms):
            for last, (_, end) in enumerate(atoms[first:], first):
                if end - start > _LONGEST * width and last > first:
                    break
                piece = np.ascontiguousarray(np.rot90(line[:, start:end], -down))
                yield _Piece(count + first, count + last + 1, piece, (end - start) / width)
        count += len(atoms)


def _runs(marked: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def _lines(solid: np.ndarray) -> list[tuple[int, int]]:
    """The rows of each line. A band far thinner than the rest belongs to its neighbour, or is dirt."""
    profile = solid.sum(1)
    bands = _runs(profile > 0.02 * np.quantile(profile, 0.9)).tolist()
    usual, lines = max(bottom - top for top, bottom in bands), list[tuple[int, int]]()
    for top, bottom in bands:
        joins = bool(lines) and bottom - lines[-1][0] < 1.2 * usual
        lines.append((lines.pop()[0] if joins else top, bottom))
    slack = usual // 16  # for the tips of strokes, which the threshold cut off
    return [(max(top - slack, 0), bottom + slack) for top, bottom in lines if solid[top:bottom].sum() > 0.01 * usual**2]


def _atoms(profile: np.ndarray, width: int) -> list[tuple[int, int]]:
    """Stretches of ink. One too long for a character is cut again where it is thinnest."""
    waiting, atoms = _runs(profile > 0).tolist(), []
    while waiting:
        start, end = waiting.pop()
        if end - start > 1.1 * width and (margin := width // 4):
            cut = start + margin + int(profile[start + margin : end - margin].argmin())
            waiting += [[start, cut], [cut, end]]
        elif profile[start:end].sum() > 0.002 * width**2:
            atoms.append((start, end))
    return sorted(atoms)


def _read(pieces: list[_Piece], chars: list[str], models: np.ndarray, down: bool) -> _Reading:
    """The best way to deal the pieces out to the characters, in order."""
    if not 0 < len(pieces) < 60 * len(chars) + 200:
        return _Reading(-np.inf, {}, 0)
    expected = np.array([cv2.boundingRect(model)[2 + down] for model in models]) / 112
    misfit = np.abs(np.log((np.array([piece.length for piece in pieces])[:, None] + 0.2) / (expected + 0.2)))
    scores = (
        np.where([*map(is_hanzi, chars)], leads([piece.ink for piece in pieces], models).clip(max=4), 1) - 3 * misfit
    )

    places = np.arange(len(chars) + 1)
    best = np.full((pieces[-1].last + 1, len(places)), -np.inf)
    best[0], came = _UNMATCHED * places, np.full((*best.shape, 2), (-1, 0))  # by which piece, and from which place
    for number, piece in enumerate(pieces):
        matched, spare = np.append(-np.inf, best[piece.first, :-1] + scores[number]), best[piece.first] + _UNMATCHED
        arrived, start = np.maximum(matched, spare), places - (matched > spare)
        carried = np.maximum.accumulate(arrived - _UNMATCHED * places)  # characters after the piece may go unmatched
        origin = np.maximum.accumulate(np.where(arrived - _UNMATCHED * places == carried, places, 0))
        better = carried + _UNMATCHED * places > best[piece.last]
        best[piece.last, better] = (carried + _UNMATCHED * places)[better]
        came[piece.last, better] = np.stack([2 * number + (matched > spare)[origin], start[origin]], 1)[better]

    found, spares, atom, place = dict[int, _Piece](), 0, len(best) - 1, len(chars)
    while atom:
        step, place = came[atom, place].tolist()
        found |= {place: pieces[step // 2]} if step % 2 else {}
        spares, atom = spares + 1 - step % 2, pieces[step // 2].first
    return _Reading(best[-1, -1], found, spares)


def _centred(ink: np.ndarray, side: int) -> np.ndarray:
    return np.pad(ink, [((side - size) // 2, (side - size + 1) // 2) for size in ink.shape])
