"""Stem widths: how wide a face's strokes are, and bringing a painted glyph's to that."""

from typing import NamedTuple

import cv2
import numpy as np

from vqfont.fonts.likeness import edge_length
from vqfont.fonts.redraw.products import product
from vqfont.fonts.redraw.rings import ZOOM, Rings, to_pixels

_STRIDE = 3  # points between measurements
_RAY_STEP = 0.7  # of the pictures' pixels: short enough not to step over a slit
_DIRECTIONS, _WIDTHS = 12, 160  # the bins of the table
_LOG_WIDTHS = np.linspace(np.log(3.0), np.log(120.0), _WIDTHS)
_NOISE = 0.09  # how far a painted stem's width is mostly off, as a share of it
_OFF, _HOLD = (1, 3), (0.4, 0.9)  # a glyph this many of the face's own spreads off its weight is brought this far to it
_SWELL = 0.6  # the network evens out a brush's thick and thin: they are drawn at most this much further apart
_DENSE = 0.4  # a dense glyph has this much more outline than the usual one, as a log
_LEAST_GAP = 6.5  # a narrower slit clogs at text sizes


class _Stems(NamedTuple):
    """Measurements across the ink, from every few points of a batch's rings."""

    rings: Rings
    ahead: np.ndarray  # the ring's direction
    log_width: np.ndarray
    parallel: np.ndarray  # whether this is the side of a stroke, and not its end or a junction
    direction: np.ndarray  # the bin
    glyph: np.ndarray


class StemWidths:
    """The widths of the references' strokes, by their direction and their glyph's density."""

    def __init__(self, rings: Rings, inks: np.ndarray) -> None:
        stems = _measure(rings, inks)
        side = stems.parallel
        sums = np.bincount(stems.direction[side], stems.log_width[side], _DIRECTIONS)
        overall = sums.sum() / max(side.sum(), 1)
        self._usual = (sums + 5 * overall) / (np.bincount(stems.direction[side], minlength=_DIRECTIONS) + 5)
        (weight, known), densities = self._weights(stems, len(inks)), _densities(inks)
        density, weight = densities[known], weight[known]
        self._middle = density.mean() if known.any() else 0.0
        self._slope = (density - self._middle) @ weight / (np.square(density - self._middle).sum() + 0.3)
        self._offset = weight.mean() if known.any() else 0.0
        self._spread = np.sqrt((np.square(weight - self._expected(density)).sum() + 1e-3) / (len(weight) + 1))
        self._contrast = np.median(_contrasts(stems, stems.log_width, len(inks))[1])
        self._span = (density.min(), density.max()) if known.any() else (0.0, 0.0)

        gap, narrow = _gaps(stems, inks)
        self._least_gap = min(_LEAST_GAP, float(np.quantile(np.where(narrow, gap, _LEAST_GAP), 0.05)))

        plain = stems.log_width - self._expected(densities)[stems.glyph]
        cells = np.bincount((stems.direction * _WIDTHS + _bin(plain))[side], minlength=_DIRECTIONS * _WIDTHS)
        counts = cells.reshape(_DIRECTIONS, _WIDTHS).astype(float)
        counts += 0.15 * (np.roll(counts, 1, 0) + np.roll(counts, -1, 0))
        gaps = _LOG_WIDTHS[:, None] - _LOG_WIDTHS
        likely = np.exp(-0.5 * (gaps / _NOISE) ** 2) + 0.05 * np.exp(-0.5 * (gaps / 0.3) ** 2)
        # The mean of the true width, given the painted one. A width that the face never has stays as it is.
        self._change = product(counts, likely * gaps) / (
            product(counts, likely) + 0.003 * counts.sum(1, keepdims=True) + 1
        )

    @property
    def usual(self) -> np.ndarray:
        """The width of upright strokes and of level ones."""
        return np.exp(self._usual[[_DIRECTIONS // 2, 0]])

    def even(self, rings: Rings, inks: np.ndarray, wholes: np.ndarray, *, firmly: bool) -> Rings:
        """Move the sides of each stroke towards the width that the face most likely has there, and open slits.

        `wholes` are the glyphs that `inks` are parts of. A part is drawn as lightly as its whole glyph asks.
        A designer varies the weight on purpose, but a pen's is held `firmly`, and so is its contrast of thick and thin.
        """
        stems, density = _measure(rings, inks), _densities(wholes)
        weight, known = self._weights(stems, len(inks))
        expected = self._expected(density.clip(*self._span))
        crowded = ((density - self._middle) / _DENSE).clip(0, 1)  # a dense glyph is never made heavier
        hold = _HOLD[-1] if firmly else np.interp(np.abs(expected - weight) / self._spread, _OFF, _HOLD)
        whole = (known * hold * (expected - weight)).clip(-0.5, 0.5 * (1 - crowded))
        plain = stems.log_width + (whole - expected)[stems.glyph]
        # In a dense glyph a designer gives each stroke the width that there is room for, so those are not evened.
        change = whole[stems.glyph] + (1 - crowded[stems.glyph]) * self._change[stems.direction, _bin(plain)]
        if firmly:
            apart, contrast = _contrasts(stems, stems.log_width + change, len(inks))
            swell = (self._contrast / np.maximum(contrast, 0.01) - 1).clip(0, _SWELL) * (1 - crowded)
            change += apart * swell[stems.glyph]
        outward = (np.exp(stems.log_width) * np.expm1(change) / 2 * stems.parallel).astype(np.float32)
        spread = cv2.getGaussianKernel(19, 0.7) + 0.1 * cv2.getGaussianKernel(19, 3.0)  # round ends and into junctions
        outward = stems.rings.filtered(outward, spread) / (
            stems.rings.filtered(stems.parallel.astype(np.float32), spread) + 0.005
        )
        gap, narrow = _gaps(stems, inks)
        room = np.where(narrow, (gap - self._least_gap) / 2, 9).clip(-0.2 * np.exp(stems.log_width)).astype(np.float32)
        outward = np.minimum(
            outward, np.minimum(room, np.minimum(room[stems.rings.before], room[stems.rings.after]) + 0.5)
        )
        edges = rings.edges
        ahead = edges / np.maximum(np.abs(edges), 1e-6)
        mean = (ahead + ahead[rings.before]) / 2
        mitre = 1j * mean / np.maximum(np.abs(mean) ** 2, 0.4)
        return rings.moved(rings.points + mitre * rings.blurred(np.repeat(outward, _STRIDE), 1.5))

    def _expected(self, density: np.ndarray) -> np.ndarray:
        return self._offset + self._slope * (density - self._middle)

    def _weights(self, stems: _Stems, glyphs: int) -> tuple[np.ndarray, np.ndarray]:
        """How much wider than usual each glyph's strokes are, as a log, and whether it has enough to tell."""
        count = np.bincount(stems.glyph, stems.parallel, glyphs)
        wider = (stems.log_width - self._usual[stems.direction]).clip(-0.7, 0.7) * stems.parallel
        return np.bincount(stems.glyph, wider, len(count)) / np.maximum(count, 1), count > 20


def _contrasts(stems: _Stems, log_width: np.ndarray, glyphs: int) -> tuple[np.ndarray, np.ndarray]:
    """How far each width lies from the mean of its glyph, and how far that is on average in each glyph."""
    shares = stems.parallel / np.maximum(np.bincount(stems.glyph, stems.parallel, glyphs), 1)[stems.glyph]
    apart = log_width - np.bincount(stems.glyph, log_width * shares, glyphs)[stems.glyph]
    return apart, np.bincount(stems.glyph, np.abs(apart) * shares, glyphs)


def _densities(inks: np.ndarray) -> np.ndarray:
    return np.log([*map(edge_length, inks)])


def _bin(log_width: np.ndarray) -> np.ndarray:
    return np.rint((log_width - _LOG_WIDTHS[0]) / (_LOG_WIDTHS[1] - _LOG_WIDTHS[0])).clip(0, _WIDTHS - 1).astype(int)


def _measure(rings: Rings, inks: np.ndarray) -> _Stems:
    few = rings.every(_STRIDE)
    chord = few.points[few.after] - few.points[few.before]
    ahead, glyph = chord / np.maximum(np.abs(chord), 1e-6), few.glyphs[few.ring]
    width = _across(few.points, -1j * ahead, glyph, inks, 24)
    turn = np.abs(ahead[few.after] - ahead[few.before])
    flare = np.maximum(np.abs(width[few.after] - width), np.abs(width[few.before] - width))
    parallel = (turn < 0.3) & (flare < 2.5) & (width < 90)
    direction = np.rint(np.angle(ahead) * (_DIRECTIONS / np.pi)).astype(int) % _DIRECTIONS
    return _Stems(few, ahead, np.log(np.maximum(width, 1)), parallel, direction, glyph)


def _gaps(stems: _Stems, inks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The width of the paper beside each point, and whether that is a slit or a pinhole, and not a corner's wedge."""
    few = stems.rings
    gap = _across(few.points, 1j * stems.ahead, stems.glyph, 255 - inks, 5)
    flare = np.maximum(np.abs(gap[few.after] - gap), np.abs(gap[few.before] - gap))
    return gap, (gap < 3 * ZOOM) & ((flare < 1.8) | (few.sizes[few.ring] < 12))


def _across(points: np.ndarray, directions: np.ndarray, glyph: np.ndarray, inks: np.ndarray, most: int) -> np.ndarray:
    """How far each ray from an edge runs through ink, up to `most` of the pictures' pixels."""
    steps = np.arange(_RAY_STEP, most, _RAY_STEP, dtype=np.float32)
    places = (
        (to_pixels(points)[:, None] + directions.conj()[:, None] * steps).view(np.float32).reshape(-1, len(steps), 2)
    )
    bounds = np.searchsorted(glyph, np.arange(len(inks) + 1))
    seen = np.concatenate(
        [cv2.remap(ink, places[a:b], None, cv2.INTER_LINEAR) for ink, a, b in zip(inks, bounds, bounds[1:]) if b > a]
    )
    seen[:, -1] = 0
    out, rows = (seen < 128).argmax(1), np.arange(len(seen))
    inside, outside = np.where(out, seen[rows, out - 1], np.float32(255)), seen[rows, out]
    return ZOOM * _RAY_STEP * (out + ((inside - 127.5) / np.maximum(inside - outside, 1)).clip(0, 1)).astype(np.float32)
