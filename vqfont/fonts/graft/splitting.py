"""Cutting a glyph of any face into the two parts that the content font's has."""

from typing import NamedTuple

import cv2
import numpy as np

from vqfont.fonts.face import Face
from vqfont.fonts.graft.table import GRID, part_table
from vqfont.fonts.likeness import distance_to
from vqfont.fonts.outline import SIZE

_SHIFTS = np.arange(-8, 9)  # pixels by which a face may move the border between two parts
_PURE = 0.85  # a piece of ink with this share on one side belongs there whole,
_ASTRIDE = 25  # unless this many of its pixels lie deep in each
_BINS, _REACH = len(_SHIFTS) + 1, 6  # bins of depth into the second part, and how many of them make it deep
_ERODED = 0.8, 1.25  # strokes that just touch come apart when this share of their mean depth is taken off
_SIDE = 48
STANDARD = np.array([(_SIDE - 1) / 2] * 2 + [_SIDE / 4.6] * 2)  # the pose in which parts are compared


class Part(NamedTuple):
    """Where a component lies, and what it looks like apart from that."""

    pose: np.ndarray  # (4,): the x and y of its centre, then its spread along each, in pixels
    picture: np.ndarray  # uint8 (48, 48): in the `STANDARD` pose

    @classmethod
    def of(cls, ink: np.ndarray) -> "Part":
        pose = pose_of(ink)
        return cls(pose, cv2.warpAffine(cv2.blur(ink, (3, 3)), between(pose, STANDARD), (_SIDE, _SIDE)))

    @property
    def thumb(self) -> np.ndarray:
        """The picture, smaller and blurred, as a unit vector."""
        thumb = cv2.pyrDown(self.picture).ravel().astype(np.float32)
        return thumb / (np.sqrt(thumb @ thumb) + 1)


class Model(NamedTuple):
    """A character in the content font."""

    char: str
    ink: np.ndarray
    depth: np.ndarray  # as `depth_of` gives it

    @classmethod
    def of(cls, char: str, content: Face) -> "Model":
        return cls(char, content.draw(char, content.frame)[0], depth_of(char))

    def part(self, side: int) -> np.ndarray:
        return self.ink * (self.depth > 0 if side else self.depth <= 0)


def pose_of(ink: np.ndarray) -> np.ndarray:
    moments = cv2.moments(ink)
    x, y, xx, yy = (moments[name] / (moments["m00"] + 1e-6) for name in ("m10", "m01", "mu20", "mu02"))
    return np.array([x, y, (xx + 1) ** 0.5, (yy + 1) ** 0.5])


def between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (2, 3) matrix that takes one pose to another."""
    scale = target[2:] / source[2:]
    shift = target[:2] - scale * source[:2]
    return np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]]])


def depth_of(char: str) -> np.ndarray:
    """How far each pixel of the content font's picture lies inside the second part. Negative in the first."""
    second = part_table().second(char).view(bool)
    cells = distance_to(~second) - distance_to(second) + np.where(second, np.float32(-0.5), np.float32(0.5))
    return cv2.resize(cells.clip(-GRID, GRID) * (SIZE / GRID), (SIZE, SIZE))


def split(ink: np.ndarray, model: Model) -> tuple[np.ndarray, int]:
    """Where the second part of a glyph lies, as a bool picture, and along how many pixels ink had to be cut."""
    depth = cv2.warpAffine(model.depth, _alignment(model.ink, ink), ink.shape, borderMode=cv2.BORDER_REPLICATE)

    solid = ink > 127
    at = np.flatnonzero(solid)
    bins = np.ceil(depth.ravel()[at]).clip(_SHIFTS[0], _SHIFTS[-1] + 1).astype(int) - _SHIFTS[0]
    thickness = distance_to(~solid)
    side, shift = np.full(len(at), -1), 0
    for core in ink > 160, *(thickness > share * thickness.ravel()[at].mean() for share in _ERODED):
        count, pieces = cv2.connectedComponents(core.view(np.uint8), connectivity=4)
        piece = pieces.ravel()[at]
        below = np.bincount(piece * _BINS + bins, minlength=count * _BINS).reshape(count, _BINS).cumsum(1)
        size, below = below[:, -1], below[:, :-1]
        if (side < 0).all():
            shift = int((np.minimum(below, size[:, None] - below)[1:].sum(0) + 1.5 * _SHIFTS**2).argmin())
        share = below[:, shift] / np.maximum(size, 1)
        astride = np.minimum(size - below[:, min(shift + _REACH, len(_SHIFTS) - 1)], below[:, max(shift - _REACH, 0)])
        settled = (astride == 0) | (np.abs(share - 0.5) > _PURE - 0.5) & (astride < _ASTRIDE)
        settled[0] = False
        side = np.where((side < 0) & settled[piece], share[piece] < 0.5, side)
        if (side[piece > 0] >= 0).all():
            break
    else:  # strokes that overlap are cut where there is least ink
        border = (
            np.convolve(np.bincount(bins[side < 0], minlength=_BINS), [1, 1], "valid") + 0.3 * _SHIFTS**2
        ).argmin()
        side = np.where((side < 0) & (piece > 0), bins > border, side)

    seeds = np.zeros((2, SIZE * SIZE), bool)
    seeds[side[side >= 0], at[side >= 0]] = True
    second = distance_to(seeds[1].reshape(ink.shape)) < distance_to(seeds[0].reshape(ink.shape))
    return second, int((cv2.dilate((solid & second).view(np.uint8), None).view(bool) & solid & ~second).sum())


def _alignment(content: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """The (2, 3) matrix that gives the content glyph the size, place and slant of another."""
    shapes = []
    for picture in content, ink:
        moments = cv2.moments(picture)
        x, y, xx, xy, yy = (moments[name] / (moments["m00"] + 1e-6) for name in ("m10", "m01", "mu20", "mu11", "mu02"))
        down = (yy + 1) ** 0.5
        shapes.append(np.array([[(xx + 1 - (xy / down) ** 2) ** 0.5, xy / down, x], [0, down, y], [0, 0, 1]]))
    return (shapes[1] @ np.linalg.inv(shapes[0]))[:2]
