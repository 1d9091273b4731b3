"""How alike two pictures of glyphs are."""

from functools import cache

import cv2
import numpy as np

_SIDE, _CELLS, _DIRECTIONS = 64, 10, 8
_EVEN = 0.6  # how far the strokes are spread out evenly, which undoes most of a face's layout


def describe(inks: np.ndarray) -> np.ndarray:
    """uint8 (n, s, s) pictures -> unit vectors (n, 800). The product of two says how alike their characters are.

    These are the direction features of classical OCR: which way the edges run, and about where. Style counts little.
    """
    return np.array([_describe(ink) for ink in inks], np.float32).reshape(len(inks), _DIRECTIONS * _CELLS**2)


def edge_length(picture: np.ndarray) -> float:
    """The length of a uint8 picture's outline, in steps along its rows and columns, and one more."""
    across, down = picture[:, 1:], picture[1:]
    return (cv2.norm(down, picture[:-1], cv2.NORM_L1) + cv2.norm(across, picture[:, :-1], cv2.NORM_L1)) / 255 + 1


def distance_to(ink: np.ndarray) -> np.ndarray:
    """How far each pixel lies from the true ones of a bool picture."""
    return cv2.distanceTransform((~ink).view(np.uint8), cv2.DIST_L2, 3)


def widest(ink: np.ndarray) -> float:
    """The radius of the largest disc of ink in a uint8 picture."""
    return float(distance_to(ink < 128).max())


def stray(ink: np.ndarray, other: np.ndarray) -> float:
    """How far the worst patch of one uint8 picture lies from the ink of another, in pixels."""
    return float(cv2.blur(np.minimum(distance_to(other > 127), len(ink)) * (ink > 127), (3, 3)).max())


def _describe(ink: np.ndarray) -> np.ndarray:
    small = cv2.GaussianBlur(cv2.resize(ink, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), (3, 3), 0.6)
    across, down = (cv2.Sobel(small, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
    strength, angle = cv2.cartToPolar(across, down)
    turn = angle * (_DIRECTIONS / (2 * np.pi))
    lower, upper_share = turn.astype(int).ravel(), (turn % 1).ravel()
    planes, pixel = np.zeros((_DIRECTIONS, _SIDE * _SIDE), np.float32), np.arange(_SIDE * _SIDE)
    planes[lower % _DIRECTIONS, pixel] = strength.ravel() * (1 - upper_share)
    planes[(lower + 1) % _DIRECTIONS, pixel] = strength.ravel() * upper_share
    rows, columns = _pooling(strength.sum(1)), _pooling(strength.sum(0))
    vector = np.sqrt(rows @ planes.reshape(-1, _SIDE, _SIDE) @ columns.T).ravel()
    vector -= vector.mean()
    return vector / (np.linalg.norm(vector) + 1e-6)


def _pooling(profile: np.ndarray) -> np.ndarray:
    """(cells, side): how much each row of pixels counts in each row of cells, given how much edge each row has."""
    weight, line = (profile + 1e-6) / (profile.sum() + 1e-6 * _SIDE), np.arange(_SIDE)
    middle = weight @ line
    plain = 0.5 + (line - middle) / (4 * np.sqrt(weight @ (line - middle) ** 2) + 1)
    place = _EVEN * (weight.cumsum() - weight / 2) + (1 - _EVEN) * plain
    return np.exp(-2 * np.minimum((place * _CELLS - 0.5 - np.arange(_CELLS)[:, None]) ** 2, 16)).astype(np.float32)


def ridges(ink: np.ndarray, fine: float, coarse: float) -> np.ndarray:
    """A picture that shows where strokes lie, and little of how heavy they are: the difference of two blurs."""
    ink, (near, far) = ink.astype(np.float32), ((2 * round(2.3 * sigma) + 1,) * 2 for sigma in (fine, coarse))
    band = cv2.GaussianBlur(ink, near, fine) - cv2.GaussianBlur(ink, far, coarse)
    return band / (4 * cv2.meanStdDev(band)[1].item() + 1e-3)


@cache
def pixel_places(height: int, width: int) -> np.ndarray:
    """float32 (height, width, 2): the x and y of each pixel, as `cv2.remap` takes them. Callers share it."""
    return np.dstack([*np.indices((height, width), np.float32)[::-1]])
