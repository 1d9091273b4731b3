"""From pictures to outlines with sharp corners, straight lines and smooth curves.

Each contour is cut into edges. An edge is fitted as a line or a shallow arc, and its tangent is crossed with its
neighbours' to give a control polygon. A vertex of that polygon is a corner where the picture has ink right up to it,
and otherwise the control point of a quadratic curve. Every step works on all the contours of a batch at once, with
points as complex numbers and lengths in pixels.
"""

from typing import NamedTuple

import numpy as np

from vqfont.fonts.outline import ON, QUADRATIC, SIZE, Frame, Outline, split_batch
from vqfont.fonts.trace.contours import Contours, find_contours, peaks, runs, unit

MIN_AREA = 13.0  # px² at 128 px: smaller crumbs and pinholes are dropped
_TOLERANCE = 0.38  # how far a contour may stray from an edge's chord,
_TOLERANCE_PER_PX = 0.005  # and how much more for each pixel of length, which irons out wobble in long strokes
_STRAIGHT = 0.15  # an arc that bulges less is a line
_TIGHT = 2.4  # a turn is tight for an edge whose half is this many times the turn's reach
_SNAP = 0.15  # a line is made level or upright if its ends move less
_CHAMFER = 3.0  # antialiasing cuts a corner off with an edge no longer than this


class _Edges(NamedTuple):
    """The edges of all contours, in order. A vertex has the index of the edge that it starts."""

    contour: np.ndarray
    start: np.ndarray  # the contour's point at the vertex
    middle: np.ndarray  # the middle of the fitted line or arc
    half: np.ndarray  # half its chord
    bulge: np.ndarray  # how far its middle stands off the chord, along i × half: 0 for a line

    def tangent(self, at: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The point and unit direction at `at`, which runs from -1 to 1 along each edge."""
        normal = 1j * unit(self.half)
        point = self.middle + at * self.half - at * at * self.bulge * normal
        return point, unit(self.half - 2 * at * self.bulge * normal)


class _Coverage(NamedTuple):
    """The pictures, and which of them each contour is from."""

    inks: np.ndarray
    pictures: np.ndarray

    def reaches(self, edges: _Edges, tip: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """Whether the picture fills a corner at each `tip`.

        However blurred, a true corner's tip is covered by its angle's share of a circle. A rounded one's is not.
        """
        x, y = (np.clip(axis - 0.5, 0, self.inks.shape[1] - 1.001) for axis in (tip.real, tip.imag))
        picture, left, top = self.pictures[edges.contour], x.astype(int), y.astype(int)
        upper, lower = (
            self.inks[picture, row, left] * (left + 1 - x) + self.inks[picture, row, left + 1] * (x - left)
            for row in (top, top + 1)
        )
        ink, degrees = (upper + (lower - upper) * (y - top)) / 255, np.angle(turn, deg=True)
        expected = 0.5 - np.abs(degrees) / 360
        return np.where(degrees > 0, ink, 1 - ink) > expected * np.interp(
            np.abs(degrees), (30, 90, 140), (0.85, 0.5, 0.2)
        )


def trace(inks: np.ndarray, frame: Frame, *, advance: float = 1.0, min_area: float | None = None) -> list[Outline]:
    """Trace antialiased pictures at half coverage. No picture's outline depends on the rest of the batch.

    Args:
        inks: uint8 (n, size, size), ink = 255.
        frame: where the pictures lie in the em.
        advance: the advance width to give each outline, in ems.
        min_area: crumbs and pinholes of fewer pixels are dropped. By default MIN_AREA, scaled to `size`.

    Returns:
        One outline for each picture, empty where it has no ink.
    """
    if inks.ndim != 3 or inks.dtype != np.uint8 or inks.shape[1] != inks.shape[2]:
        raise ValueError(f"expected uint8 pictures of shape (n, size, size), got {inks.dtype} {inks.shape}")
    if not inks.any():
        return [Outline(advance=advance) for _ in inks]
    size = inks.shape[1]
    contours = find_contours(inks, MIN_AREA * (size / SIZE) ** 2 if min_area is None else min_area)
    if not len(contours.pictures):
        return [Outline(advance=advance) for _ in inks]
    coverage = _Coverage(inks, contours.pictures)
    edges = _drop_chamfers(_fit(contours.points, *_cut(contours)), coverage)
    points, tags, contour = _curves(edges, _corners(edges, coverage))

    ems = frame.to_ems(np.stack([points.real, points.imag], 1), size).astype(np.float32)
    ends = np.flatnonzero(np.diff(contour, append=-1))
    return split_batch(ems, tags, ends, contours.pictures, len(inks), advance)


def _cut(contours: Contours) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut contours into nearly straight edges (Douglas and Peucker). Returns first points, last points, contours."""
    points, first, last = contours.points, contours.starts[:-1], contours.starts[1:] - 1
    index, offsets = runs(first, last - first)
    far = index[peaks(np.abs(points[index] - np.repeat(points[first], last - first)), offsets)]
    cuts = [first, far]
    first, last = np.append(first, far), np.append(far, last)
    while len(first):
        worst, strays = _farthest(points, first, last)
        first, worst, last = first[strays], worst[strays], last[strays]
        cuts.append(worst)
        first, last = np.append(first, worst), np.append(worst, last)

    first = np.sort(np.concatenate(cuts))
    for parity in (0, 1, None):  # a cut that fell in the middle of a line is undone; neighbours take turns
        contour = np.searchsorted(contours.starts, first, "right") - 1
        last = np.minimum(np.append(first[1:], len(points)), contours.starts[contour + 1] - 1)
        if parity is None:
            break
        rank = np.arange(len(first)) - np.searchsorted(contour, contour)
        tried = np.flatnonzero((rank > 0) & (rank % 2 == parity) & (np.bincount(contour)[contour] > 4))
        if len(tried):
            first = np.delete(first, tried[~_farthest(points, first[tried - 1], last[tried])[1]])
    return first, last, contour


def _farthest(points: np.ndarray, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each stretch, the point farthest from its chord, and whether that is too far."""
    lengths = last - first
    index, offsets = runs(first, lengths)
    chord = points[last] - points[first]
    local = (points[index] - np.repeat(points[first], lengths)) * np.repeat(unit(chord).conj(), lengths)
    overshoot = np.maximum(-local.real, local.real - np.repeat(np.abs(chord), lengths))
    distance = np.maximum(np.abs(local.imag), overshoot) + np.float32(1e-6)
    worst = peaks(distance, offsets)
    return index[worst], distance[worst] > _TOLERANCE + _TOLERANCE_PER_PX * np.abs(chord)


def _fit(points: np.ndarray, first: np.ndarray, last: np.ndarray, contour: np.ndarray) -> _Edges:
    """Fit each edge by least squares, trusting its middle more than its ends, which run into the next edge's turn."""
    lengths = last - first + 1
    index, offsets = runs(first, lengths)
    centre, half = (points[last] + points[first]) / 2, (points[last] - points[first]) / 2
    radius = np.maximum(np.abs(half), 1e-3)
    local = (points[index] - np.repeat(centre, lengths)) * np.repeat(unit(half).conj(), lengths)
    u, v = np.clip(local.real / np.repeat(radius, lengths), -1, 1), local.imag
    weights = [np.minimum(2 - 2 * u * u, 1) + np.float32(0.02)]
    for _ in range(4):
        weights.append(weights[-1] * u)
    m0, m1, m2, m3, m4 = (np.add.reduceat(w, offsets).astype(float) for w in weights)
    v0, v1, v2 = (np.add.reduceat(w * v, offsets).astype(float) for w in weights[:3])

    # Regress on 1, u and u², made orthogonal in turn, so that a line is the same fit less its last term.
    mean, spread = m1 / m0, m2 - m1 * m1 / m0 + 1e-6
    slope = (v1 - mean * v0) / spread
    lean = (m3 - mean * m2) / spread
    bend = (v2 - v0 * m2 / m0 - lean * slope * spread) / (m4 - m2 * m2 / m0 - lean * lean * spread + 0.03)
    bend[np.abs(bend) < _STRAIGHT + _TOLERANCE_PER_PX * radius] = 0
    slope -= bend * lean
    height = (v0 - slope * m1 - bend * m2) / m0

    direction = unit(half.astype(complex))
    middle, half = centre + 1j * height * direction, (radius + 1j * slope) * direction
    slack = np.where(bend == 0, np.minimum(_SNAP, 0.08 * radius), 0)
    half.real[np.abs(half.real) < slack] = 0
    half.imag[np.abs(half.imag) < slack] = 0
    return _Edges(contour, points[first].astype(complex), middle, half, -bend)


def _drop_chamfers(edges: _Edges, coverage: _Coverage) -> _Edges:
    """Remove the short edges that antialiasing puts across corners, so that their neighbours meet."""
    for _ in range(2):
        before, after = _neighbours(edges.contour)
        (tail, incoming), (head, outgoing) = edges.tangent(1.0), edges.tangent(-1.0)
        turn = outgoing[after] * incoming[before].conj()
        meeting = _crossing(tail[before], incoming[before], head[after], outgoing[after])
        gap, length = np.abs(meeting - edges.middle), 2 * np.abs(edges.half)
        short = (length < _CHAMFER) & (length < np.minimum(length[before], length[after]) + 0.5)
        cut = short & (np.abs(turn.imag) > 0.35) & (gap < 1.5) & (np.bincount(edges.contour)[edges.contour] > 4)
        cost = np.where(cut & ((gap < 0.4) | coverage.reaches(edges, meeting, turn)), gap + length, np.inf)
        dropped = (cost < cost[before]) & (cost < cost[after])
        start = edges.start.copy()
        start[after[dropped]] = edges.middle[dropped]
        edges = _Edges(*(column[~dropped] for column in edges._replace(start=start)))
    return edges


def _corners(edges: _Edges, coverage: _Coverage) -> np.ndarray:
    """Which vertices are corners. The slighter the turn, the longer its sides must be for it to count as one."""
    before, _ = _neighbours(edges.contour)
    tip, turn = _vertices(edges, edges.tangent(1.0), edges.tangent(-1.0))
    length = 2 * np.abs(edges.half)
    needed = np.interp(np.abs(np.angle(turn, deg=True)), (14, 25, 45, 70), (40, 5, 3, 0), left=np.inf)
    return (np.minimum(length, length[before]) > needed) & coverage.reaches(edges, tip, turn)


def _curves(edges: _Edges, corner: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn edges into TrueType points. Returns the points, their tags and their contours."""
    before, after = _neighbours(edges.contour)
    radius, straight = np.abs(edges.half), edges.bulge == 0

    # An edge's end is firm at a corner, or at a turn so tight that it leaves the edge's own course alone.
    # Between two loose ends, an edge only lends its middle tangent to one flowing curve.
    reach = _reach(edges, *_vertices(edges, edges.tangent(), edges.tangent()), edges.tangent()[1])
    firm_start = corner | (radius > _TIGHT * np.minimum(reach, 1.5 * radius[before]))
    firm_end = corner[after] | (radius > _TIGHT * np.minimum(reach[after], 1.5 * radius[after]))
    arrival = edges.tangent(np.where(firm_end, 1.0, -1.0 * firm_start))
    departure = edges.tangent(np.where(firm_start, -1.0, 1.0 * firm_end))
    vertex, turn = _vertices(edges, arrival, departure)

    # The tip of a stroke too thin to have an edge of its own is cut square.
    tail, incoming = (a[before] for a in arrival)
    blunt = (turn.real < -0.5) & (np.abs(_crossing(tail, incoming, *departure) - edges.start) > 2)
    corner = corner | blunt
    begin = np.where(blunt, _foot(edges.start, *departure), vertex)
    end = np.where(blunt, _foot(edges.start, tail, incoming), vertex)[after]

    bowed = ~straight & firm_start & firm_end
    control = edges.middle + 1j * edges.bulge * unit(edges.half)
    outward, inward = np.where(bowed, control, end) - begin, end - np.where(bowed, control, begin)
    reach = np.minimum(_reach(edges, vertex, turn, departure[1]), 1.2 * np.minimum(radius, radius[before]))
    reach[corner] = 0
    lead, trail = np.minimum(reach, 0.45 * np.abs(outward)), np.minimum(reach[after], 0.45 * np.abs(inward))
    line = straight & (firm_start | firm_end) & (2 * radius - lead - trail > 1.5)

    slots = [  # the points that an edge may contribute, in order, whether it does, and their tags
        (begin, np.ones_like(corner), np.where(corner, ON, QUADRATIC)),
        (begin + lead * unit(outward), (firm_start | line) & ~corner, ON),
        (control, bowed, QUADRATIC),
        (end - trail * unit(inward), (firm_end | line) & ~corner[after] | blunt[after], ON),
    ]
    points, used, tags = (np.stack(np.broadcast_arrays(*column), 1) for column in zip(*slots))
    return points[used], tags[used].astype(np.uint8), np.repeat(edges.contour, used.sum(1))


def _reach(edges: _Edges, vertex: np.ndarray, turn: np.ndarray, outgoing: np.ndarray) -> np.ndarray:
    """How far along its two sides a curve around each vertex must run, to pass as far inside it as the contour does."""
    depth = np.abs(((vertex - edges.start) * unit(outgoing * (1 + turn.conj())).conj()).imag)
    return (2 * depth + 0.1) / np.maximum(np.abs(turn - 1) / 2, 1e-3)


def _vertices(
    edges: _Edges, arrival: tuple[np.ndarray, np.ndarray], departure: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Where each edge's `departure` tangent meets the `arrival` tangent of the one before, and the turn there."""
    before, _ = _neighbours(edges.contour)
    (tail, incoming), (head, outgoing) = (a[before] for a in arrival), departure
    turn = outgoing * incoming.conj()
    radius = np.abs(edges.half)
    near = (_foot(edges.start, tail, incoming) + _foot(edges.start, head, outgoing)) / 2
    slide = _crossing(tail, incoming, head, outgoing) - near
    # Nearly parallel tangents may cross anywhere: go only part of the way.
    limit = np.where(turn.real < 0.5, 2.0, 0.7 * np.minimum(radius, radius[before]))
    vertex = near + slide * np.minimum(1, limit / np.maximum(np.abs(slide), 1e-9))
    for point, direction in (tail, incoming), (head, outgoing):
        vertex.real = np.where(direction.real == 0, point.real, vertex.real)
        vertex.imag = np.where(direction.imag == 0, point.imag, vertex.imag)
    return vertex, turn


def _neighbours(contour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of the edge before and after each edge, around its contour."""
    first, last = np.flatnonzero(np.diff(contour, prepend=-1)), np.flatnonzero(np.diff(contour, append=-1))
    before, after = np.arange(-1, len(contour) - 1), np.arange(1, len(contour) + 1)
    before[first], after[last] = last, first
    return before, after


def _crossing(a: np.ndarray, a_direction: np.ndarray, b: np.ndarray, b_direction: np.ndarray) -> np.ndarray:
    sine = (a_direction * b_direction.conj()).imag
    along = ((b - a) * b_direction.conj()).imag / np.where(np.abs(sine) < 1e-6, 1e-6, sine)
    return a + along * a_direction


def _foot(point: np.ndarray, origin: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return origin + ((point - origin) * direction.conj()).real * direction
