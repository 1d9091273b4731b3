"""Where glyphs traced from pictures go in the em. A picture has no em of its own, so the content font is the guide."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import CONTENT_FRAME, Face, match_boxes
from vqfont.fonts.outline import SIZE, Box, Frame, Outline

_ANY_BOX = (0.04, -0.08, 0.96, 0.84)  # for a character that the content font lacks
_MAX_SCATTER = 0.1  # of the span: a hand varies less than this, separate crops and zooms vary more


class Drawing(NamedTuple):
    """A glyph as `trace_ink` gives it, and the width of its picture over the height."""

    outline: Outline
    aspect: float = 1.0


def place(drawings: Mapping[str, Drawing], content: Face, *, cells: bool = False) -> dict[str, Outline]:
    """Outlines in an em where they lie like the content font's, at CONTENT_FRAME.

    Pictures on one common canvas keep their sizes and places relative to each other. The rest are cropped each in its
    own way, so each is laid over the content font's glyph. `cells` says that the canvas is known to be common.
    """
    models = {char: _model(char, content) for char in drawings}
    targets = {char: model.box if model else _ANY_BOX for char, model in models.items()}
    shared, frame = _common_canvas(drawings, targets, cells)
    outlines = {}
    for char, (outline, _) in drawings.items():
        own = (
            frame if char in shared else match_boxes(np.array([outline.box]), np.array([targets[char]]), CONTENT_FRAME)
        )
        outlines[char] = outline.reframed(own, CONTENT_FRAME).transformed(advance=1.0)
        if cells and is_hanzi(char):  # a hand lands a millimetre or two off the middle of its cell
            outlines[char] = _centred(outlines[char], targets[char])

    # Letters on a common canvas stand on one line, wherever the writer put it.
    letters = [char for char in shared if char.isascii() and char.isalnum()]
    rise = float(np.median([targets[char][1] - outlines[char].box[1] for char in letters])) if letters else 0.0
    for char, outline in outlines.items():
        if not is_hanzi(char):
            outlines[char] = _spaced(char, outline, models[char], rise if char in shared and char.isascii() else 0.0)
    return outlines


def as_drawn(char: str, drawn: Outline, content: Face) -> Outline:
    """A glyph from a picture that shows just CONTENT_FRAME, and so needs no guide to its size or place."""
    outline = drawn.reframed(Frame(SIZE, 0, 0), CONTENT_FRAME).transformed(advance=1.0)
    return outline if is_hanzi(char) else _spaced(char, outline, _model(char, content), 0.0)


def _model(char: str, content: Face) -> Outline:
    return (content.outline(char) or Outline()).reframed(content.frame, CONTENT_FRAME)


def _common_canvas(drawings: Mapping[str, Drawing], targets: Mapping[str, Box], cells: bool) -> tuple[set[str], Frame]:
    """Which drawings share a canvas, and the frame of that canvas."""
    shapes = {char: round(drawing.aspect, 2) for char, drawing in drawings.items()}
    usual = Counter(shapes.values()).most_common(1)[0][0]
    shared = [char for char in drawings if cells or (shapes[char] == usual and not is_tight(drawings[char]))]
    guides = [char for char in shared if is_hanzi(char)] or [char for char in shared if char.isalnum()]
    if not guides or 2 * len(shared) < len(drawings):
        return set(), CONTENT_FRAME
    boxes = np.array([drawings[char].outline.box for char in guides])
    wanted = np.array([targets[char] for char in guides])
    frame = match_boxes(boxes, wanted, CONTENT_FRAME)
    seen, wanted = _in_pixels(boxes, frame), _in_pixels(wanted, CONTENT_FRAME)
    errors = np.abs(seen - wanted).mean(1) / (wanted[:, 2:] - wanted[:, :2]).max(1)
    if not cells and np.median(errors) > _MAX_SCATTER:
        return set(), frame
    # A glyph that would spill well out of the picture was drawn or cropped unlike the others.
    strays = {char for char, box in zip(guides, seen) if is_hanzi(char) and max(box[2:] - box[:2]) > 1.1 * SIZE}
    if not cells:
        strays |= {char for char, box in zip(guides, seen) if is_hanzi(char) and np.abs(box).max() > 0.55 * SIZE}
    return set(shared) - strays, frame


def is_tight(drawing: Drawing) -> bool:
    """Whether the ink runs from edge to edge, so that the picture says nothing of its size."""
    left, bottom, right, top = drawing.outline.box
    return max((right - left) / min(drawing.aspect, 1), (top - bottom) * max(drawing.aspect, 1)) > 0.985


def _in_pixels(boxes: np.ndarray, frame: Frame) -> np.ndarray:
    return (boxes - (frame.x, frame.y) * 2) * frame.pixels_per_em


def _spaced(char: str, outline: Outline, model: Outline, rise: float) -> Outline:
    """Give a letter or mark the side bearings that it has in the content font."""
    if not model:
        return outline
    (left, _, right, _), (model_left, _, model_right, _) = outline.box, model.box
    if char.isascii() or model.advance < 0.9:
        margin = max(0.04, (model.advance - model_right + model_left) / 2)
        return outline.transformed(shift=(margin - left, rise), advance=right - left + 2 * margin)
    if char.isalpha():
        return outline
    # People write a comma in the middle of its cell, and type sets it in the corner.
    return _centred(outline, model.box)


def _centred(outline: Outline, box: Box) -> Outline:
    x, y = np.subtract(box, outline.box).reshape(2, 2).mean(0).tolist()
    return outline.transformed(shift=(x, y))
