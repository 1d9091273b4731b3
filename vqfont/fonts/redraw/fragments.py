"""A face's vocabulary: short runs of its own contours, which vote on the course of a new one."""

import cv2
import numpy as np

from vqfont.fonts.redraw.products import product
from vqfont.fonts.redraw.rings import BLOCK, Rings

_COMPONENTS = 10  # principal components in which fragments are compared
_CELLS = 64  # a fragment is compared only with the codes of its own cell
_SHARED = 3  # each code is listed in this many cells, so that little is lost at their borders
_UNMATCHED = 0.02  # the weight of a contour's vote for staying as it is
_PRIOR = 0.15  # how much a code's frequency counts. More makes every stroke end the commonest one


class Fragments:
    """Runs of ±`reach` points from the references, less their means. A new contour is matched at every BLOCK points.

    Args:
        rings: the references.
        exact: (n,) which of their edges lie exactly at one of the face's angles.
        reach: a multiple of BLOCK.
        noise: how far, in root mean square, a painted fragment lies from the one that it means.
        pull: over how many points a redrawn contour returns to where it was.
        most: how many codes to keep.
    """

    def __init__(self, rings: Rings, exact: np.ndarray, *, reach: int, noise: float, pull: float, most: int) -> None:
        self._noise = noise
        self._seen = np.linspace(-reach, reach, 13).round().astype(int)
        steps = np.arange(-3 * pull, 3 * pull + 1)
        self._integral = np.where(steps < 0, 0.5, -0.5) * np.exp(-np.abs(steps + 0.5) / pull)
        self._window = np.cos((np.arange(-reach, reach) + 0.5) * np.pi / (2 * reach)).astype(np.float32) ** 2

        rng = np.random.default_rng(0)
        centres = rng.choice(len(rings.points), min(len(rings.points), 3 * most), replace=False)
        shapes = self._shapes(rings, centres)
        self._basis = np.linalg.eigh(cv2.mulTransposed(shapes, True))[1][:, -_COMPONENTS:]
        # Straight edges come thousands of times over: one code stands for all that are the same.
        rounded = np.rint(product(shapes, self._basis) * (3 / noise)).astype(np.int64)
        keys = rounded @ rng.integers(1 << 40, size=_COMPONENTS)
        _, kept, counts = np.unique(keys, return_index=True, return_counts=True)
        order = np.lexsort((kept, -counts))[:most]
        self._codes, counts = shapes[kept[order]], counts[order].astype(np.float32)
        run = rings.ahead(np.arange(-reach, reach), centres[kept[order], None])
        edges = rings.edges
        votes = np.stack([edges.real, edges.imag, rings.corners, exact, np.ones_like(exact)], -1, dtype=np.float32)
        votes = votes.take(run, 0) * self._window[:, None]
        self._votes = votes.reshape(len(run), -1, BLOCK * 5).swapaxes(0, 1).copy()  # by block of the run, then by code
        self._index(product(self._codes, self._basis), counts, rng)

    def redraw(self, rings: Rings, *, slack: float = 1.0) -> tuple[Rings, np.ndarray]:
        """The rings as the best matching codes would have them, and how surely each edge is exact.

        With more `slack`, codes that fit worse have their say too.
        """
        shapes = self._shapes(rings, np.arange(0, len(rings.points), BLOCK))
        code = self._match(product(shapes, self._basis))
        misfit = np.square(shapes - self._codes.take(code, 0)).sum(1) / (2 * slack * self._noise) ** 2
        fit = np.exp(-0.5 * misfit)[:, None]

        blocks, tally = rings.every(BLOCK), np.zeros((len(code), BLOCK * 5), np.float32)
        for part, votes in enumerate(self._votes):
            voter = blocks.ahead(len(self._votes) // 2 - part)
            cast = votes.take(code[voter], 0)
            tally += np.multiply(cast, fit[voter], out=cast)
        x, y, corners, exact, weight = tally.reshape(-1, 5).T
        stay = np.float32(_UNMATCHED * len(self._votes) / 2)
        total = weight + stay
        change = (x + 1j * y - weight * rings.edges) / total
        points = rings.points + rings.filtered(change, self._integral)
        return rings.moved(points, (corners + stay * rings.corners) / total), exact / total

    def _shapes(self, rings: Rings, centres: np.ndarray) -> np.ndarray:
        """Scaled so that the distance between two is the root mean square of their points'."""
        points = rings.points[rings.ahead(self._seen, centres[:, None])]
        return (points - points.mean(1, keepdims=True)).view(np.float32) / np.float32(len(self._seen) ** 0.5)

    def _index(self, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> None:
        """Sort the codes into cells, each as a matrix that scores fragments by log(frequency) - d² / 2σ²."""
        centres, some = codes[rng.permutation(len(codes))[:_CELLS]], codes[:: -(-len(codes) // 4096)]
        for _ in range(5):
            members = product(_lifted(some), _scorer(centres)).argmax(1) == np.arange(len(centres))[:, None]
            centres = (product(members.astype(np.float32), some) + centres) / (
                members.sum(1, keepdims=True, dtype=np.float32) + 1
            )
        cells = np.argsort(-product(_lifted(codes), _scorer(centres)), 1)[:, :_SHARED]
        used = np.unique(cells[:, 0])
        self._cells = _scorer(centres[used])
        self._members = [np.flatnonzero((cells == cell).any(1)) for cell in used]
        frequency = np.zeros(len(codes), np.float32)
        for cell, listed in zip(used, self._members):
            own = np.flatnonzero(cells[:, 0] == cell)
            least = np.square(codes[own]).sum(1, keepdims=True) / 2 - self._noise**2 / 4
            near = product(_lifted(codes[own]), _scorer(codes[listed])) > least
            frequency[own] = np.einsum("ij,j->i", near, counts[listed])
        prior = _PRIOR * self._noise**2 * np.log(np.maximum(frequency, 1))
        self._scorers = [_scorer(codes[listed], prior[listed]) for listed in self._members]

    def _match(self, shapes: np.ndarray) -> np.ndarray:
        shapes = _lifted(shapes)
        cell = product(shapes, self._cells).argmax(1)
        order, code = np.argsort(cell.astype(np.uint8), kind="stable"), np.zeros_like(cell)
        bounds = np.cumsum(np.bincount(cell, minlength=len(self._members)))
        parts = zip(np.split(shapes.take(order, 0), bounds), self._members, self._scorers)
        code[order] = np.concatenate([listed[product(part, scorer).argmax(1)] for part, listed, scorer in parts])
        return code


def _lifted(vectors: np.ndarray) -> np.ndarray:
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)


def _scorer(codes: np.ndarray, bonus: np.ndarray | float = 0.0) -> np.ndarray:
    """The matrix whose product with lifted vectors is `bonus` less half their squared distance, plus a constant."""
    return np.vstack([codes.T, bonus - np.square(codes).sum(1) / 2])
