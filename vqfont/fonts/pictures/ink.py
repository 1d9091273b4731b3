"""Telling a glyph's ink from its paper, in any colour and light."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from vqfont.errors import InputError, zh
from vqfont.fonts.outline import Frame, Outline, rasterize
from vqfont.fonts.pictures import ruling
from vqfont.fonts.pictures.identity import likeness
from vqfont.fonts.pictures.litter import without_litter
from vqfont.fonts.pictures.paper import paper_behind

_WORKING_SIDE, _PAGE_SIDE = 1024, 3000
_MIN_CONTRAST = 0.1
_CHANCE = 0.35  # any marks may be this much like a glyph
_LEAST_GAIN = 0.08  # in likeness to the expected glyph, for lines that only their shape gives away


class Ink(NamedTuple):
    pixels: np.ndarray  # uint8 (h, w), ink = 255
    evidence: float  # that the ink is darker than its paper. Beyond about ±1 there is no doubt
    ruled: bool = False  # whether it seems to include lines that are as dark as the writing


def find_ink(picture: Image.Image, name: str, expected: Outline | None = None, *, dark: bool | None = None) -> Ink:
    """The glyph in a picture from `open_picture`.

    `expected`, the same character in any face, tells ink from paper where the crop leaves no margin to go by, and
    writing from ruled lines. `dark` says whether the ink is darker than the paper, where that is known.
    """
    if max(picture.size) > _WORKING_SIDE:
        picture = picture.reduce(-(-max(picture.size) // _WORKING_SIDE))
    grey = _best_grey(picture)
    flat = expected and np.ptp(expected.points[:, 1]) < 0.25 and picture.width > 4 * picture.height > 16
    if flat and np.ptp(grey[2:-2, 2:-2]) < _MIN_CONTRAST:
        return Ink(np.full(grey.shape, 255, np.uint8), 0.0)  # 一, cropped so tightly that no paper is left
    expected = expected or Outline()
    model = rasterize([expected], Frame(64, expected.advance / 2, 0.38))[0]
    evidence = _dark_on_light(grey, model)
    dark = evidence > 0 if dark is None else dark
    ink = _darkness(grey if dark else 1 - grey)
    # A printed frame at the very edge makes dark writing look like a negative, but leaves most of the picture light.
    marks = ink if dark else _darkness(grey) if np.median(grey) > grey.mean() else np.zeros_like(ink)

    def gain(guess: np.ndarray, *, both_ends: bool = True) -> float:
        """How much more like the model than `ink` a guess at the writing is, if the other marks are lines."""
        lines = ruling.leaves_lines(guess, marks, both_ends=both_ends)
        return likeness(guess, model) - likeness(ink, model) if lines else -np.inf

    if (rim := ruling.rim_of(marks)).any():
        simple = dark and not ruling.rim_of(model).any()  # 国 and 亘 have straight outer strokes of their own
        writing = ruling.darker_than(rim, marks, picture)
        if gain(writing) > (-np.inf if simple else 0) or gain(writing, both_ends=False) > _LEAST_GAIN:
            return Ink(without_litter(writing, model), 1.0)
        # Shape alone can show that there are lines, but not whether a stroke lies along one.
        guesses = ruling.apart_from(rim, marks), ruling.thicker_than(rim, marks), ruling.less_long_lines(marks)
        needed = -_LEAST_GAIN if ruling.runs_through(marks) else _LEAST_GAIN * (1 if simple else 2)
        if max(map(gain, guesses)) > needed:
            return Ink(ink, evidence, ruled=True)
    if not ink.any():
        raise InputError(
            f"{name} is blank, or too faint to read. Redraw it or remove it.",
            f"{zh(name)} 是空白的，或颜色太淡。请重写或移除。",
        )
    return Ink(without_litter(ink, model), evidence)


def page_ink(picture: Image.Image, name: str) -> np.ndarray:
    """The writing in a picture of a line or a page, as uint8 (h, w). Most of such a picture is paper."""
    grey = _best_grey(picture.reduce(-(-max(picture.size) // _PAGE_SIDE)))
    if not (ink := _darkness(grey if np.median(grey) >= grey.mean() else 1 - grey)).any():
        raise InputError(
            f"{name} is blank, or too faint to read. Photograph it again.",
            f"{zh(name)} 是空白的，或颜色太淡。请重新拍摄。",
        )
    return ink


def _best_grey(picture: Image.Image) -> np.ndarray:
    """Brightness from 0 to 1, or the one colour channel that shows far more, as for yellow ink or black on red."""
    greys = [picture.convert("L"), *(picture.split() if picture.mode == "RGB" else ())]
    spreads = [np.asarray(grey)[::2, ::2].std() for grey in greys]
    spreads[0] *= 1.5
    return np.asarray(greys[int(np.argmax(spreads))], np.float32) / 255


def _dark_on_light(grey: np.ndarray, model: np.ndarray) -> float:
    small = cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA)
    shades = (small - small.min()) / max(float(np.ptp(small)), 1e-3)
    border = np.array([shades[0], shades[-1], shades[:, 0], shades[:, -1]])
    # The border is paper, though less surely so where strokes reach it. Dark ink is the more usual.
    evidence = 0.1 + (2 * np.median(border) - 1) * (0.9 - 0.6 * np.ptp(border))
    dark, light = (max(likeness(_darkness(shade), model), _CHANCE) for shade in (small, 1 - small))
    return float(evidence + 3 * (dark - light))


def _darkness(grey: np.ndarray) -> np.ndarray:
    """Dark marks measured against the paper around them, as uint8 from paper = 0 to the ink's own shade = 255."""
    side = max(grey.shape)
    smooth = cv2.blur(grey, (side // 200 + 1,) * 2)
    paper = paper_behind(smooth, 2 * (min(side, _WORKING_SIDE) // 5 + 1), extend_edges=True)
    # Where paper seems as dark as ink, and borders sharply on light, it is a blot or a stroke along the edge.
    darkest, brightest = float(smooth.min()), float(smooth.max())
    steepest = float(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((side // 32 + 3,) * 2, np.uint8)).max())
    if steepest > 0.5 * (brightest - darkest):
        paper[paper < 0.75 * darkest + 0.25 * brightest] = brightest
    dark = (255 * (1 - grey / np.maximum(paper, 0.02))).clip(0, 255).astype(np.uint8)

    inked = dark > cv2.threshold(dark, 0, 255, cv2.THRESH_OTSU)[0]
    if not inked.any() or inked.all():
        return np.zeros_like(dark)
    clear, full = float(np.median(dark[~inked])), float(np.percentile(dark[inked], 75))
    if full - clear < max(255 * _MIN_CONTRAST, 4.5 * float(dark[~inked].std())):
        return np.zeros_like(dark)
    return np.rint((dark - clear) * (255 / (full - clear))).clip(0, 255).astype(np.uint8)
