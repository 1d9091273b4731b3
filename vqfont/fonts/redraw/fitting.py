"""From rings to the curves that a designer would draw: few points, with one at every corner and extremum."""

from typing import NamedTuple

import numpy as np

from vqfont.fonts.outline import ON, QUADRATIC, Frame, Outline, split_batch
from vqfont.fonts.redraw.rings import ZOOM, Rings
from vqfont.fonts.trace.contours import peaks, runs, unit

_TOLERANCE = 0.45  # how far a curve may stray from its ring
_FLAT = 0.4  # a bulge this low is neither an extremum nor a curve
_CORNER = 0.45  # the share of votes that makes a corner
_ROUNDS = 8
_AT = ((1 - np.cos(np.linspace(0, np.pi, 14)[1:-1])) / 4 + np.linspace(0, 0.5, 14)[1:-1]).astype(np.float32)
# A curve is two quadratic ones that meet between their control points. These are the weights of its four points.
_BASIS = np.stack(
    [
        np.maximum(1 - 2 * _AT, 0) ** 2,
        np.where(_AT < 0.5, 4 * _AT - 6 * _AT**2, 2 * (1 - _AT) ** 2),
        np.where(_AT < 0.5, 2 * _AT**2, 4 * (1 - _AT) - 6 * (1 - _AT) ** 2),
        np.maximum(2 * _AT - 1, 0) ** 2,
    ]
)


class _Spans(NamedTuple):
    """Stretches of rings from one on-curve point to the next."""

    first: np.ndarray
    steps: np.ndarray  # how many edges
    last: np.ndarray

    def where(self, chosen: np.ndarray) -> "_Spans":
        return _Spans(*(column[chosen] for column in self))


def sharpen(rings: Rings) -> Rings:
    """Settle where the corners are, and carry their two sides on until they meet. `corners` becomes 0 or 1."""
    votes = rings.filtered(rings.corners, np.array([0.7, 1, 1.1, 1, 0.7]))
    edges = rings.edges
    turn = np.abs(np.angle(edges * edges[rings.before].conj()))
    strength = np.where(votes > _CORNER, rings.filtered(turn * (rings.corners + 0.1), np.array([0.4, 1, 0.4])), 0)
    at = np.flatnonzero((strength > strength[rings.before]) & (strength >= strength[rings.after]))
    at = at[(strength[at] > strength[rings.ahead(-2, at)]) & (strength[at] >= strength[rings.ahead(2, at)])]
    near = rings.points[rings.ahead(np.array([-4, -2, 2, 4]), at[:, None])]
    incoming, outgoing = unit(near[:, 1] - near[:, 0]), unit(near[:, 3] - near[:, 2])
    bend = outgoing * incoming.conj()
    sharp = bend.real < np.cos(np.radians(20))
    at, near, incoming, outgoing, bend = (column[sharp] for column in (at, near, incoming, outgoing, bend))
    corners = np.zeros_like(rings.corners)
    corners[at] = 1

    tip = near[:, 1] + incoming * ((near[:, 2] - near[:, 1]).conj() * outgoing).imag / np.where(
        np.abs(bend.imag) < 0.1, 0.1, bend.imag
    )
    alone = corners[rings.ahead(np.arange(-4, 5), at[:, None])].sum(1) == 1
    met = alone & (np.abs(tip - rings.points[at]) < 2)
    points = rings.points.copy()
    points[rings.ahead(np.arange(-1, 2), at[met, None])] = (
        np.stack([tip + near[:, 1], 2 * tip, tip + near[:, 2]], 1)[met] / 2
    )
    return rings.moved(points, corners)


def fit(rings: Rings, lines: np.ndarray, frame: Frame, count: int) -> list[Outline]:
    """Outlines for `count` glyphs, from sharpened rings. `lines` (n,) marks the edges that must stay straight."""
    points, edges = rings.points, rings.edges
    corner = (rings.corners > 0) | (
        lines & lines[rings.before] & (np.abs(np.angle(edges * edges[rings.before].conj())) > 0.5)
    )
    knot = corner | (lines != lines[rings.before])
    ahead = unit(points[rings.ahead(2)] + 2 * points[rings.after] - 2 * points[rings.before] - points[rings.ahead(-2)])
    held = lines | lines[rings.before]
    tangent = np.where(held, unit(np.where(lines, edges, edges[rings.before])), ahead)
    bare = np.flatnonzero(~np.logical_or.reduceat(knot, rings.starts))
    rightmost = peaks(points.real + np.float32(1024), rings.starts)[bare]
    knot[rightmost], tangent[rightmost] = True, 1j * np.sign(tangent[rightmost].imag)
    tangent[corner] = 0

    spans = _spans(rings, knot)
    spans = spans.where(~lines[spans.first])
    for _ in range(_ROUNDS):
        while len((bulging := _extrema(rings, spans, tangent))[0]):
            which, steps = bulging
            spans = _split(rings, spans, which, steps, knot, keep=True)
        _, _, error, worst = _handles(rings, spans, tangent)
        which = np.flatnonzero((error > _TOLERANCE) & (spans.steps > 3))
        spans = _split(rings, spans, which, worst[which], knot, keep=False)
        if not len(which):
            break

    spans = _spans(rings, knot)
    chord = points[spans.last] - points[spans.first]
    incoming = np.empty_like(chord)
    incoming[rings.following(spans.first)] = chord
    free = spans.first[~held[spans.first]]
    tangent[free] = _tempered(tangent[spans.first], incoming, chord)[~held[spans.first]]
    lead, trail, _, _ = _handles(rings, spans, tangent)
    points, tags, ends = _points(rings, spans, (lead, trail), lines, corner)
    ems = (points / (frame.pixels_per_em * ZOOM) + complex(frame.x, frame.y)).astype(np.complex64)
    return split_batch(ems.view(np.float32).reshape(-1, 2), tags, ends, rings.glyphs, count)


def _spans(rings: Rings, knot: np.ndarray) -> _Spans:
    first = np.flatnonzero(knot)
    last = first[rings.following(first)]
    return _Spans(first, (last - first - 1) % rings.sizes[rings.ring[first]] + 1, last)


def _split(
    rings: Rings, spans: _Spans, which: np.ndarray, steps: np.ndarray, knot: np.ndarray, *, keep: bool
) -> _Spans:
    """Put a knot `steps` along the spans `which`. Returns their halves, and with `keep` the other spans too."""
    first, count, last = spans.where(which)
    middle = rings.round_from(first, steps)
    knot[middle] = True
    rest = [np.delete(column, which) if keep else column[:0] for column in spans]
    return _Spans(*map(np.concatenate, zip(rest, (first, steps, middle), (middle, count - steps, last))))


def _extrema(rings: Rings, spans: _Spans, tangent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spans that leave the box of their ends, and at which step most. The tangents there are made exact."""
    if not len(spans.first):
        return spans.first, spans.steps
    steps, offsets = runs(np.zeros_like(spans.steps), spans.steps)
    index = rings.round_from(np.repeat(spans.first, spans.steps), steps)
    start, end = rings.points[spans.first], rings.points[spans.last]
    off, half = rings.points[index] - np.repeat((start + end) / 2, spans.steps), (end - start) / 2
    across, down = (np.abs(part(off)) - np.repeat(np.abs(part(half)), spans.steps) for part in (np.real, np.imag))
    beyond = np.maximum(np.maximum(across, down), np.float32(0))
    worst = peaks(beyond, offsets)
    which = np.flatnonzero(beyond[worst] > _FLAT)
    worst, at = worst[which], index[worst[which]]
    sideways = across[worst] > down[worst]
    tangent[at] = np.where(sideways, 1j * np.copysign(1, tangent[at].imag), np.copysign(1, tangent[at].real))
    return which, steps[worst]


def _handles(rings: Rings, spans: _Spans, tangent: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit each span by least squares. Returns its two handles, its error, and the step at which to split it."""
    start, end = rings.points[spans.first], rings.points[spans.last]
    along = spans.steps[:, None].astype(np.float32) * _AT
    index = rings.round_from(spans.first[:, None], along.astype(int))
    edge = rings.points[rings.after[index]] - rings.points[index]
    chord, back = end - start, unit(edge).conj()
    miss = (rings.points[index] + along % 1 * edge - start[:, None] - chord[:, None] * (_BASIS[2] + _BASIS[3])) * back

    # The unknowns are each handle's parts along and across its tangent. At a corner, the second is free too.
    ends = np.stack([tangent[spans.first], tangent[spans.last]], 1)
    axes = np.where(ends == 0, unit(chord)[:, None], ends) * (1, -1)
    axes = np.concatenate([axes, 1j * axes * (ends == 0)], 1).astype(np.complex64)
    effect = axes[:, :, None] * _BASIS[[1, 2, 1, 2]] * back[:, None]
    slip = np.float32(0.12)  # sliding along the ring matters little
    rows, aim = np.concatenate([effect.imag, slip * effect.real], 2), np.concatenate([miss.imag, slip * miss.real], 1)
    parts = np.linalg.solve(rows @ rows.mT + np.eye(4, dtype=np.float32) * 1e-4, rows @ aim[..., None])[..., 0]
    parts[:, :2] = np.maximum(parts[:, :2], 0.1 * np.abs(chord)[:, None])
    handles = (parts * axes).reshape(-1, 2, 2).sum(1) * np.array([1, -1], np.float32)

    # Handles that keep within the box of the ends, and don't pass each other, leave no extremum between them.
    for part, whole in (handles.real, chord.real), (handles.imag, chord.imag):
        part[part * whole[:, None] <= 0] = 0
        handles *= np.minimum(1, (np.abs(whole) + 1e-4) / (np.abs(part.sum(1)) + 1e-9))[:, None]
    lead, trail = handles.T
    left = miss - (lead[:, None] * _BASIS[1] - trail[:, None] * _BASIS[2]) * back
    error = np.abs(left.imag) + 0.01 * left.real**2
    worst = np.rint(along[np.arange(len(along)), (error * (0.5 + _AT * (1 - _AT) * 4)).argmax(1)]).astype(int)
    return lead, trail, error.max(1, initial=0), worst.clip(2, spans.steps - 2)


def _tempered(tangent: np.ndarray, incoming: np.ndarray, outgoing: np.ndarray) -> np.ndarray:
    """Tangents that the curves on both sides can follow without turning back (after Fritsch and Carlson, 1980)."""
    parts = []
    for part in np.real, np.imag:
        own, before, after = part(tangent), part(unit(incoming)), part(unit(outgoing))
        most = 2.5 * np.minimum(np.abs(before), np.abs(after)) * ((own * before > 0) & (own * after > 0))
        parts.append(own.clip(-most, most))
    return unit(parts[0] + 1j * parts[1])


def _points(
    rings: Rings, spans: _Spans, handles: tuple[np.ndarray, np.ndarray], lines: np.ndarray, corner: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each span no control point, one or two, as it needs. Returns points, tags and each ring's last index."""
    lead, trail = handles
    start, end = rings.points[spans.first], rings.points[spans.last]
    chord = end - start
    back = unit(chord).conj()
    flat = [
        np.abs((handle * back).imag) < np.where(corner[at], 2 * _FLAT, np.minimum(0.04 * np.abs(handle), _FLAT))
        for handle, at in ((lead, spans.first), (trail, spans.last))
    ]
    line = lines[spans.first] | (flat[0] & flat[1]) | (np.abs(chord) < 1.5)
    turn = (lead.conj() * trail).imag
    reach = (chord.conj() * trail).imag / np.where(np.abs(turn) < 1e-6, 1e-6, turn)
    meeting = reach * lead
    share = (meeting * back).real / np.maximum(np.abs(chord), 1e-6)
    rise = np.abs(((meeting - lead + trail) * back).imag) / 2  # between the middles of one curve and of two
    single = ~line & (share > 0.2) & (share < 0.8) & (rise < 0.3)

    slots = np.stack([start, start + np.where(single, meeting, lead), end - trail], 1)
    used = np.stack([np.ones_like(line), ~line, ~line & ~single], 1)
    tags = np.broadcast_to(np.array([ON, QUADRATIC, QUADRATIC], np.uint8), used.shape)[used]
    return slots[used], tags, np.cumsum(np.bincount(rings.ring[spans.first], used.sum(1))).astype(int) - 1
