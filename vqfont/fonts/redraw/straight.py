"""Edges that a face draws exactly straight, at its own angles."""

import numpy as np

from vqfont.fonts.redraw.rings import Rings
from vqfont.fonts.trace.contours import runs

_LEAN = np.radians(20)  # the face's own level and upright lie within this of the true ones
_EXACT, _NEAR = np.radians(0.3), np.radians(5)
_SHORTEST = 4  # edges
_IN_LINE = 2.5  # pixels: edges this nearly in line are one edge, which another stroke crosses
_CROSSING = 64.0  # pixels: the widest stroke that may do so
_GENTLE, _LOOK = 10, 56  # points: how far past a stretch to look for a turn, and how far back for the curve's start
_FADE = 28  # points over which a straightened edge's neighbours follow it, for each pixel that it moved
_SHARES, _VOTES_NEEDED = (0.1, 0.5, 0.9), (0.7, 0.4, 0.15)  # the more of a face is exact, the less proof an edge needs


class Axes:
    """The directions of a face's level and upright strokes. An oblique face leans the second."""

    def __init__(self, rings: Rings) -> None:
        chord = rings.points[rings.ahead(4)] - rings.points[rings.ahead(-4)]
        straight = chord[np.abs(rings.points - rings.points[rings.ahead(-4)] - chord / 2) < 0.05]
        self.directions = [axis * np.exp(1j * _commonest(straight / axis)) for axis in (1, 1j)]
        self.exact = self.exact_in(rings)
        self._shares = []
        for direction in self.directions:
            lean = _lean(rings.edges, direction)
            exact, near = (_in_stretches(rings, lean < limit, 16) for limit in (_EXACT, _NEAR))
            self._shares.append(exact.sum() / max(near.sum(), 1))
        self.ruled = float(_in_stretches(rings, self.exact, 48).mean())  # tracing makes short edges exact by chance

    def exact_in(self, rings: Rings) -> np.ndarray:
        """(n,): which edges run exactly in one of the two directions."""
        level, upright = (_in_stretches(rings, _lean(rings.edges, one) < _EXACT, _SHORTEST) for one in self.directions)
        return level | upright

    def straighten(self, rings: Rings, exact: np.ndarray) -> tuple[Rings, np.ndarray]:
        """Make exact the edges that are nearly so and that `exact` (n,) votes for. Returns which edges those are."""
        points, lines = rings.points, np.zeros(len(exact), bool)
        for direction, other, share in zip(self.directions, self.directions[::-1], self._shares):
            first, count = _candidates(rings, direction, lines)
            steps, offsets = runs(np.zeros_like(count), count)
            sure = np.add.reduceat(exact[rings.round_from(np.repeat(first, count), steps)], offsets) / count
            kept = sure > np.interp(share, _SHARES, _VOTES_NEEDED)
            if not kept.any():
                continue
            first, count = first[kept], count[kept]
            steps, offsets = runs(np.zeros_like(count), count + 1)
            index = rings.round_from(np.repeat(first, count + 1), steps)
            turned = points[index] / direction
            level = np.add.reduceat(turned.imag, offsets) / (count + 1)
            line = _in_line(turned[offsets], turned[offsets + count], level, rings.glyphs[rings.ring[first]])
            level = np.bincount(line, level * count)[line] / np.bincount(line, count)[line]
            rise = _followed(rings, first, count, index, np.repeat(level, count + 1) - turned.imag)
            points = points + rise * np.complex64(other / (other / direction).imag)
            lines[np.delete(index, offsets + count)] = True
        return rings.moved(points), lines


def _candidates(rings: Rings, direction: complex, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first index and length of each stretch that runs nearly in `direction`, either way."""
    lean, corner = _lean(rings.edges, direction), rings.corners > 0
    near = lean < _NEAR
    for _ in range(2):  # an edge runs right up to its corner
        from_ahead = near[rings.after] & ~corner[rings.after] & (corner | corner[rings.before])
        from_behind = near[rings.before] & ~corner & (corner[rings.after] | corner[rings.ahead(2)])
        near |= (lean < 4 * _NEAR) & (from_ahead | from_behind)
    first, count = rings.stretches(near & ~taken)

    # Where a stretch gives way to a gentle curve, the curve begins long before it has turned as far as `_NEAR`.
    look, trims = np.arange(_LOOK), []
    for end, way in (first, -1), (rings.round_from(first, count - 1), 1):
        beyond = rings.ahead(way * (1 + look[:_GENTLE]), end[:, None])
        gentle = (lean[beyond] < 4 * _NEAR).all(1) & ~corner[beyond].any(1)
        level = (
            (lean[rings.ahead(-way * look, end[:, None])] < _NEAR / 5) | (look >= count[:, None]) | (look == look[-1])
        )
        trims.append(gentle * level.argmax(1))
    first, count = rings.round_from(first, trims[0]), count - sum(trims)
    order = np.argsort(first)[count[np.argsort(first)] >= _SHORTEST]
    return first[order], count[order]


def _lean(edges: np.ndarray, direction: complex) -> np.ndarray:
    turned = edges * np.complex64(1 / direction)
    return np.abs(turned.imag) / (np.abs(turned.real) + np.float32(1e-9))


def _commonest(chords: np.ndarray) -> float:
    """The commonest small angle of `chords` to the real axis, either way along it. 0 unless another is clearly so."""
    angles = np.angle(chords**2) / 2
    angles = np.sort(angles[np.abs(angles) < _LEAN])
    alike = np.searchsorted(angles, angles + _EXACT) - np.searchsorted(angles, angles - _EXACT)
    if not len(angles) or alike.max() <= 1.3 * (np.abs(angles) < _EXACT).sum():
        return 0.0
    return float(np.median(angles[np.abs(angles - angles[alike.argmax()]) <= _EXACT]))


def _in_stretches(rings: Rings, chosen: np.ndarray, shortest: int) -> np.ndarray:
    """`chosen` less its stretches of fewer than about `shortest`."""
    box = np.ones(shortest | 1)
    return (
        rings.filtered((rings.filtered(chosen.astype(np.float32), box) > len(box) - 0.5).astype(np.float32), box) > 0.5
    )


def _in_line(start: np.ndarray, end: np.ndarray, level: np.ndarray, glyph: np.ndarray) -> np.ndarray:
    """Number the lines that stretches along the real axis form: a stroke's edge goes on where another crosses it."""
    sense = np.sign(end.real - start.real)
    order, line = np.lexsort((level, sense, glyph)), np.arange(len(level))
    a = np.concatenate([order[:-apart] for apart in range(1, 5)])
    b = np.concatenate([order[apart:] for apart in range(1, 5)])
    a, b = np.append(a, b), np.append(b, a)
    gap = (start[b] - end[a]) * sense[a]
    joined = (glyph[a] == glyph[b]) & (sense[a] == sense[b]) & (gap.real > 0) & (gap.real < _CROSSING)
    joined &= np.minimum(np.abs(gap.imag), np.abs(level[a] - level[b])) < _IN_LINE
    a, b = np.append(a[joined], b[joined]), np.append(b[joined], a[joined])
    while (line[a] != line[b]).any():
        np.minimum.at(line, a, line[b])
    return line


def _followed(rings: Rings, first: np.ndarray, count: np.ndarray, index: np.ndarray, rise: np.ndarray) -> np.ndarray:
    """`rise` at the points `index` of some stretches, fading away smoothly along the contour between them."""
    moves = np.zeros(len(rings.points), np.float32)
    moves[index] = rise
    last, following = rings.round_from(first, count), first[rings.following(first)]
    gap = (following - last) % rings.sizes[rings.ring[first]]
    steps, _ = runs(np.zeros_like(gap), gap)
    between = np.zeros(len(steps), np.float32)
    for end, away in (last, steps), (following, np.repeat(gap, gap) - steps):
        reach = np.minimum(gap, _FADE * (1 + np.abs(moves[end])))
        faded = np.minimum(away / np.repeat(reach, gap), 1).astype(np.float32)
        between += np.repeat(moves[end], gap) * (1 - faded * faded * (3 - 2 * faded))
    moves[rings.round_from(np.repeat(last, gap), steps)] = between
    return moves
