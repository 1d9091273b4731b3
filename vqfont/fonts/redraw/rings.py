"""The contours of a batch of glyphs as evenly spaced points, which every step of redrawing works on at once.

Points are complex numbers, with y up and ink on the right. Lengths are in pixels of a 512 px picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from vqfont.fonts.outline import CUBIC, ON, QUADRATIC, SIZE, Frame, Outline
from vqfont.fonts.trace.contours import runs

ZOOM = 4  # these pixels to one of the network's
STEP = 2.0  # between points
BLOCK = 6  # a ring has a multiple of this many points
_MARGIN = 60  # points: the reach of the longest filter
_CORNER = np.radians(24)


@dataclass(frozen=True, eq=False)
class Rings:
    """Closed polygons, end to end. Edge i runs from point i to the next of its ring."""

    points: np.ndarray  # complex64 (n,), from the picture's centre
    corners: np.ndarray  # float32 (n,), from 0 to 1: how surely there is a corner here
    sizes: np.ndarray  # (rings,)
    glyphs: np.ndarray  # (rings,), ascending

    @classmethod
    def sample(cls, outlines: Sequence[Outline], frame: Frame) -> Self:
        """Walk along outlines, at least one of which has ink."""
        curves, ring, glyphs = _curves(outlines, frame)
        polygon, place, corner = _flattened(curves, ring)
        walked = np.append(0.0, np.cumsum(np.abs(np.diff(polygon)), dtype=float))
        last = np.flatnonzero(np.diff(place, append=-1))
        first = np.append(0, last[:-1] + 1)
        lengths = np.maximum(walked[last] - walked[first], 1e-3)
        sizes = BLOCK * np.maximum(np.rint(lengths / (BLOCK * STEP)), 2).astype(int)
        index, starts = runs(np.zeros_like(sizes), sizes)
        at = np.repeat(walked[first], sizes) + index * np.repeat(lengths / sizes, sizes)
        points = np.interp(at, walked, polygon).astype(np.complex64)

        owner = np.searchsorted(last, corner)  # each corner draws the nearest point to itself
        nearest = np.rint((walked[corner] - walked[first[owner]]) * (sizes / lengths)[owner]).astype(int)
        nearest = starts[owner] + nearest % sizes[owner]
        corners = np.zeros(len(points), np.float32)
        points[nearest], corners[nearest] = polygon[corner], 1
        return cls(points, corners, sizes, glyphs[place[last]])

    def moved(self, points: np.ndarray, corners: np.ndarray | None = None) -> Self:
        """These rings with other points. The indices that were worked out for them carry over."""
        moved = replace(self, points=points, corners=self.corners if corners is None else corners)
        vars(moved).update(vars(self) | vars(moved))
        return moved

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def ring(self) -> np.ndarray:
        """(n,): the ring of each point."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def after(self) -> np.ndarray:
        return self.ahead(1)

    @cached_property
    def before(self) -> np.ndarray:
        return self.ahead(-1)

    @property
    def edges(self) -> np.ndarray:
        return self.points[self.after] - self.points

    def ahead(self, steps: np.ndarray | int, of: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The indices of the points up to `_MARGIN` steps further round than the points `of`."""
        wrapped, inner = self._wrapped
        return wrapped[inner[of] + steps]

    def round_from(self, first: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The same for any number of steps, more slowly."""
        ring = self.ring[first]
        return self.starts[ring] + (first - self.starts[ring] + steps) % self.sizes[ring]

    def every(self, stride: int) -> "Rings":
        """Every few points. `stride` must divide BLOCK."""
        return Rings(self.points[::stride], self.corners[::stride], self.sizes // stride, self.glyphs)

    def filtered(self, values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
        """Correlate float32 or complex64 `values` (n,) with a kernel of odd length, round each ring."""
        wrapped, inner = self._wrapped
        row = values[wrapped].view(np.float32).reshape(1, len(wrapped), -1)
        return (
            cv2.sepFilter2D(row, -1, kernel.astype(np.float32), np.ones(1, np.float32))
            .ravel()
            .view(values.dtype)[inner]
        )

    def blurred(self, values: np.ndarray, sigma: float) -> np.ndarray:
        return self.filtered(values, cv2.getGaussianKernel(2 * int(3 * sigma + 0.5) + 1, sigma))

    def stretches(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first index and the length of each unbroken stretch of `chosen` (n,), bar those that fill a ring."""
        first, last = np.flatnonzero(chosen & ~chosen[self.before]), np.flatnonzero(chosen & ~chosen[self.after])
        found = np.searchsorted(last, first)
        ring = self.ring[first]
        wraps = np.append(self.ring[last], -1)[found] != ring
        found[wraps] = np.searchsorted(last, self.starts[ring[wraps]])
        return first, (last[found] - first) % self.sizes[ring] + 1

    def following(self, marks: np.ndarray) -> np.ndarray:
        """For sorted point indices, the position among them of the next one round the same ring."""
        ring = self.ring[marks]
        following = np.arange(1, len(marks) + 1)
        last = np.flatnonzero(np.diff(ring, append=-1))
        following[last] = np.searchsorted(ring, ring[last])
        return following

    @cached_property
    def _wrapped(self) -> tuple[np.ndarray, np.ndarray]:
        """Each ring's indices with a margin of its own on either side, and where each point lies among those."""
        padded = self.sizes + 2 * _MARGIN
        place, offsets = runs(np.full_like(padded, -_MARGIN), padded)
        wrapped = place % np.repeat(self.sizes, padded) + np.repeat(self.starts, padded)
        return wrapped, runs(offsets + _MARGIN, self.sizes)[0]


def to_pixels(points: np.ndarray) -> np.ndarray:
    """Where points lie in the network's picture: column + i row, with whole numbers at pixel centres."""
    return points.conj() / ZOOM + (SIZE - 1) / 2 * (1 + 1j)


def _curves(outlines: Sequence[Outline], frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every line and curve as a cubic (n, 4), the contour of each, and the glyph of each contour."""
    ems = np.concatenate([outline.points for outline in outlines], dtype=float).view(complex)[:, 0]
    points = ((ems - complex(frame.x, frame.y)) * frame.pixels_per_em * ZOOM).astype(np.complex64)
    tags = np.concatenate([outline.tags for outline in outlines])
    offsets = np.cumsum([0] + [len(outline.tags) for outline in outlines])
    last = np.concatenate([outline.ends.astype(int) + offset for outline, offset in zip(outlines, offsets)])
    first = np.append(0, last[:-1] + 1)
    before, after = np.arange(-1, len(tags) - 1), np.arange(1, len(tags) + 1)
    before[first], after[last] = last, first

    line, quadratic = (tags == ON) & (tags[after] == ON), tags == QUADRATIC
    cubic = (tags == CUBIC) & (tags[before] == ON)
    start, end = (np.where(tags[side] == ON, points[side], (points + points[side]) / 2) for side in (before, after))
    start = np.where(line, points, start)
    end = np.where(cubic, points[after[after]], end)
    control = np.where(line, (start + end) / 2, points)
    lead, trail = (
        np.where(cubic, points, (start + 2 * control) / 3),
        np.where(cubic, points[after], (end + 2 * control) / 3),
    )
    curves = np.stack([start, lead, trail, end], 1)
    kept = (line | quadratic | cubic) & (np.abs(np.diff(curves)).sum(1) > 1e-3)
    glyphs = np.repeat(np.arange(len(outlines)), [len(outline.ends) for outline in outlines])
    return curves[kept], np.repeat(np.arange(len(last)), last - first + 1)[kept], glyphs


def _flattened(curves: np.ndarray, contour: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Polygons that repeat their first point as their last, the contour of each point, and the indices of corners."""
    legs = np.diff(curves)
    leaves, arrives = (np.where(np.abs(legs[:, end]) > 1e-3, legs[:, end], legs[:, 1]) for end in (0, 2))
    last = np.diff(contour, append=-1) != 0
    before = np.arange(-1, len(curves) - 1)
    before[np.roll(last, 1)] = np.flatnonzero(last)
    sharp = np.abs(np.angle(leaves * arrives[before].conj())) > _CORNER

    pieces = np.ceil(np.sqrt(8 * np.abs(np.diff(legs)).max(1)) + 1e-3).astype(int)  # to within a tenth of a pixel
    counts = pieces + last
    step, offsets = runs(np.zeros_like(counts), counts)
    t = (step / np.repeat(pieces, counts)).astype(np.float32)
    a, b, c, d = np.repeat(curves, counts, 0).T
    polygon = (1 - t) ** 2 * ((1 - t) * a + 3 * t * b) + t * t * (3 * (1 - t) * c + t * d)
    return polygon, np.repeat(contour, counts), offsets[sharp]
