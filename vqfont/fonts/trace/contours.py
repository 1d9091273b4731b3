"""The borders between ink and paper in antialiased pictures, found to a small fraction of a pixel."""

from typing import NamedTuple

import contourpy
import numpy as np

_PAD = 3  # paper around each picture, so that every contour closes and every look at a neighbour stays inside


class Contours(NamedTuple):
    """The closed contours of a batch, end to end. Each repeats its first point as its last."""

    points: np.ndarray  # complex64 (points,): x + iy from the picture's top left corner, with ink on the right
    starts: np.ndarray  # (contours + 1,): where each begins in `points`
    pictures: np.ndarray  # (contours,): which picture each is from, ascending


def find_contours(inks: np.ndarray, min_area: float) -> Contours:
    """Find the half-coverage contours of uint8 (n, h, w) pictures, less those around under `min_area` pixels."""
    padded = np.pad(inks, ((0, 0), (_PAD, _PAD), (_PAD, _PAD)))
    height, width = padded.shape[1:]
    coverage = padded.ravel()
    levels = np.where(_hairlines(coverage, width), np.uint8(128), coverage)
    (found,), (starts,) = contourpy.contour_generator(  # type: ignore[misc]
        z=levels.reshape(-1, width), line_type="ChunkCombinedOffset", corner_mask=False
    ).lines(127.4)
    if found is None or starts is None:
        return Contours(np.zeros(0, np.complex64), np.zeros(1, int), np.zeros(0, int))

    # Each point lies between two pixels, side by side or one above the other.
    x, y = (found + 1e-6).astype(np.int32).T
    sideways = found[:, 0] - x > 1e-5
    first, step = y * width + x, np.where(sideways, 1, width)
    forward = levels[first] > 127
    reach = _reach(coverage, levels, np.where(forward, first, first + step), np.where(forward, step, -step))
    offset = np.where(forward, reach, 1 - reach)
    points = np.empty(len(x), np.complex64)
    points.real = x + (offset * sideways + (0.5 - _PAD))
    points.imag = y % height + (offset * ~sideways + (0.5 - _PAD))

    starts = starts.astype(int)
    cross = np.append((points[:-1].conj() * points[1:]).imag, np.float64(0))
    cross[starts[1:] - 1] = 0
    kept = np.flatnonzero(np.abs(np.add.reduceat(cross, starts[:-1])) >= 2 * min_area)
    pictures = y[starts[kept]] // height
    order = np.argsort(pictures, kind="stable")
    return _from_corner(points, starts, kept[order], pictures[order])


def runs(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges `start..start + length` laid end to end, and where each begins among them."""
    offsets = np.cumsum(lengths) - lengths
    return np.arange(lengths.sum()) + np.repeat(starts - offsets, lengths), offsets


def peaks(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where the largest of each run of non-negative float32 `values` lies."""
    # Non-negative floats sort as their bits do, so one integer can carry both the value and its place.
    keys = values.view(np.int32).astype(np.int64) << 32 | np.arange(len(values))
    return np.maximum.reduceat(keys, offsets) & 0xFFFFFFFF


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / np.maximum(np.abs(vectors), 1e-9))


def _hairlines(coverage: np.ndarray, width: int) -> np.ndarray:
    """Mark the crest of strokes so thin that, lying across two pixels, they half cover neither."""
    marks = np.zeros(len(coverage), bool)
    faint = np.flatnonzero(coverage - np.uint8(64) < 64)
    value = coverage[faint].astype(np.int16)
    for step in (1, width):
        far_before, before, after, far_after = (coverage[faint + k * step] for k in (-2, -1, 1, 2))
        crest = (value >= before) & (value > after) & (value + before + after > 150)
        marks[faint[crest & (np.maximum(far_before, far_after) < 40)]] = True
    return marks


def _reach(coverage: np.ndarray, levels: np.ndarray, inside: np.ndarray, step: np.ndarray) -> np.ndarray:
    """How far the ink goes from the centres of the `inside` pixels towards their neighbours at `step`.

    Coverage is area, so across a sharp edge it adds up to the edge's place exactly, where interpolating is off by up
    to a twelfth of a pixel. In a stroke or gap one pixel wide, what the pixel lacks is shared between the two sides.
    """
    behind, ink, paper, beyond = (coverage[inside + k * step] * np.float32(1 / 255) for k in (-1, 0, 1, 2))
    thin_stroke, thin_gap = levels[inside - step] <= 127, levels[inside + 2 * step] > 127
    lack = (1 - ink) * np.where(thin_stroke, (behind + 0.01) / (behind + paper + 0.02), 1)
    gain = paper * np.where(thin_gap, (1.01 - beyond) / (2.02 - beyond - ink), 1)
    return 0.5 - lack + gain


def _from_corner(points: np.ndarray, starts: np.ndarray, kept: np.ndarray, pictures: np.ndarray) -> Contours:
    """Gather the `kept` contours, each begun at a far corner so that its start does not break a line."""
    first, lengths = starts[kept], np.diff(starts)[kept]
    index, offsets = runs(first, lengths)
    corner = peaks(points.real[index] + np.float32(0.618) * points.imag[index] + 8, offsets) - offsets
    turned = (index + np.repeat(corner - first, lengths)) % np.repeat(lengths - 1, lengths) + np.repeat(first, lengths)
    return Contours(points[turned], np.append(offsets, len(index)), pictures)
