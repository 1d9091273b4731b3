"""Printed lines around and under a glyph: the grids of practice paper, a notebook's rules, the cells of a table.

They run on beyond the writing, so the rim of all the marks is a sample of them. Each way of telling the two apart only
guesses at the writing, and `leaves_lines` checks the guess. Pictures are uint8 (h, w) with ink = 255.
"""

import cv2
import numpy as np
from PIL import Image

from vqfont.fonts.pictures.paper import paper_behind

_MARK = 80  # anything darker is a mark, be it writing or line
_PALER = 0.75  # lines with at most this share of the pen's darkness can be told from it

# In shares of the marks' span:
_RIM = 0.04
_MOST_WIDTH = 0.05  # of a line
_LEAST_OVERSHOOT = 0.06  # of lines beyond the writing, at both ends
_LEAST_WRITING = 0.3


def rim_of(ink: np.ndarray) -> np.ndarray:
    """bool (h, w): the marks at just two opposite edges of the picture, or else along two or more straight sides."""
    marks = ink > _MARK
    at_edge, straight = {}, []
    for side in range(4):
        turned, band = np.rot90(marks, side), np.zeros_like(marks)
        _, top, width, height = _box(turned)
        rows = slice(top, top + round(_RIM * max(width, height)) + 1)
        np.rot90(band, side)[rows] = turned[rows]
        if top <= 1:
            at_edge[side] = band
        if top <= 1 or turned[rows].any(0).sum() > 0.7 * width:
            straight.append(band)
    opposite = [band for side, band in at_edge.items() if (side + 2) % 4 in at_edge]
    bands = opposite if len(opposite) == 2 else straight
    return np.logical_or.reduce(bands) if len(bands) >= 2 else np.zeros_like(marks)


def runs_through(ink: np.ndarray) -> bool:
    """Whether marks run off two opposite edges of a picture that has a margin at the other two."""
    left, top, width, height = _box(ink > _MARK)
    margins = np.array([(left, ink.shape[1] - left - width), (top, ink.shape[0] - top - height)])
    return bool((margins.max(1) <= 1).any() and (margins.min(1) > _RIM * max(ink.shape)).any())


def darker_than(rim: np.ndarray, ink: np.ndarray, picture: Image.Image) -> np.ndarray:
    """What is clearly darker than the rim, in that colour channel of the picture which shows it best."""
    shades = (_shade(np.asarray(channel)) for channel in picture.split())
    levels = ((np.percentile(shade[rim], 85), np.percentile(shade[ink > _MARK], 97), shade) for shade in shades)
    line, pen, shade = max(levels, key=lambda level: level[1] - level[0])
    if line >= _PALER * pen:
        return np.zeros_like(ink)
    strong = shade > max(0.5 * pen, 0.75 * line + 0.25 * pen)
    strokes = _joined_to(shade > 0.35 * line + 0.65 * pen, strong)  # lines are darker where they cross
    with_edges = cv2.dilate(strokes.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return (with_edges * shade * (255 / pen)).clip(0, 255).astype(np.uint8)


def apart_from(rim: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """What no mark joins to the rim."""
    return ink * ~_joined_to(rim, ink > _MARK // 2)


def thicker_than(rim: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """The marks that are wider than those of the rim."""
    side = 2 * round(np.percentile(_depth(ink > _MARK)[rim], 95)) + 3
    return cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((side, side), np.uint8), borderValue=0)


def less_long_lines(ink: np.ndarray) -> np.ndarray:
    """The marks without those that run nearly level or upright from one side of them all to the other."""
    marks, (_, _, width, height) = (ink > _MARK).view(np.uint8), _box(ink > _MARK)
    slack, lines = max(width, height) // 40 | 1, np.zeros_like(ink)
    for along, across in ((1, int(0.9 * width) | 1), (slack, 1)), ((int(0.9 * height) | 1, 1), (1, slack)):
        widened = cv2.dilate(marks, np.ones(across, np.uint8))
        long = cv2.morphologyEx(widened, cv2.MORPH_OPEN, np.ones(along, np.uint8), borderValue=0)
        lines |= cv2.dilate(long, np.ones((3, 3), np.uint8))
    return ink * (1 - lines)


def leaves_lines(writing: np.ndarray, ink: np.ndarray, *, both_ends: bool = True) -> bool:
    """Whether what `ink` has besides `writing` is thin, and runs on beyond it: at two opposite sides, or far at one."""
    written, marks = writing > 127, ink > _MARK
    (corner, size), (outer_corner, outer_size) = (np.reshape(_box(mask), (2, 2)) for mask in (written, marks))
    span, ends = outer_size.max(), np.array([corner - outer_corner, outer_corner + outer_size - corner - size])
    overshoot = ends.min(0) if both_ends else ends.mean(0)
    if size.max() < _LEAST_WRITING * span or overshoot.max() < _LEAST_OVERSHOOT * span:
        return False
    rest = marks > cv2.dilate(written.view(np.uint8), np.ones((5, 5), np.uint8))
    return bool(rest.any() and 2 * np.percentile(_depth(rest)[rest], 95) < _MOST_WIDTH * span)


def _shade(channel: np.ndarray) -> np.ndarray:
    """Darkness against the paper nearby, which is found on a small copy."""
    small = cv2.resize(channel, (64, 64), interpolation=cv2.INTER_AREA)
    paper = cv2.resize(paper_behind(small, 21), channel.shape[::-1])
    return 255 - cv2.divide(channel, paper, scale=255)


def _box(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(cv2.boundingRect(mask.astype(np.uint8)))


def _depth(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest that is off the mask or the picture."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def _joined_to(seeds: np.ndarray, mask: np.ndarray) -> np.ndarray:
    _, labels = cv2.connectedComponents(mask.view(np.uint8))
    return mask & np.isin(labels, labels[seeds])
