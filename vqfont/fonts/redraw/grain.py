"""The roughness of a face's edges. A pen on paper leaves some, and both the network and the votes average it away."""

import numpy as np

from vqfont.fonts.redraw.rings import Rings
from vqfont.fonts.trace.contours import unit

_SCALE = 6.0  # points: longer waves are the course of the stroke
_BEND = 0.5  # radians: where a contour turns by more within that reach, it has a corner or an end
_SMOOTH = 0.22  # a face that was drawn with curves wavers by less


class Grain:
    """How the sides of the references' strokes waver."""

    def __init__(self, rings: Rings) -> None:
        waves, _, side = _waves(rings)
        self._waves = (waves * (2 * side - 1))[side > 0.5]  # each side fades out, so that they join without a step
        self._rough = len(self._waves) > 0 and np.median(np.abs(waves[side > 0.5])) > _SMOOTH
        self._power = _power(waves, side, np.zeros(len(waves), int))[0]

    def added(self, rings: Rings) -> Rings:
        """`rings`, wavering as the references do. Each copies the stretch of theirs that its own place picks."""
        if not self._rough:
            return rings
        (waves, outward, side), glyph = _waves(rings), rings.glyphs[rings.ring]
        lacking = np.sqrt((self._power - _power(waves, side, glyph)).clip(0) / np.mean(self._waves**2))[glyph]
        picked = (997 * np.abs(rings.points[rings.starts])).astype(int) - rings.starts
        copied = self._waves[(picked[rings.ring] + np.arange(len(waves))) % len(self._waves)]
        return rings.moved(rings.points + outward * (lacking * (0.4 + 0.6 * side) * copied).astype(np.float32))


def _power(waves: np.ndarray, side: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The mean square of the waves along the sides, for each group of points."""
    return np.bincount(group, side * waves**2) / (np.bincount(group, side) + 1)


def _waves(rings: Rings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point: how far it lies out from its stroke's course, which way that is, and whether it is on a side."""
    course = rings.blurred(rings.points, _SCALE)
    ahead = unit(course[rings.after] - course[rings.before])
    away = ((rings.points - course) * ahead.conj()).imag.copy()
    turn = np.abs(np.angle(ahead[rings.ahead(6)] * ahead[rings.ahead(-6)].conj()))
    return away - rings.blurred(away, _SCALE), 1j * ahead, rings.blurred((turn < _BEND).astype(np.float32), 2.0)
