"""Blots: spots of solid ink that are wider than the face's own. Pictures are uint8 (128, 128)."""

import numpy as np

from vqfont.fonts.likeness import distance_to, edge_length, widest
from vqfont.fonts.mending import gaps_of

_SLOPE = -0.3  # how the widest spot shrinks with the length of the outline in most faces, both as logs
# A sparse glyph's wide spots are mostly meant, and a dense one's are not.
_DENSITIES, _ALLOWED = (0.0, 0.3), (1.2, 0.95)


class Blots:
    """How wide a spot the references `inks` have, by their density."""

    def __init__(self, inks: np.ndarray) -> None:
        density, radius = np.log([(edge_length(ink), max(widest(ink), 1)) for ink in inks]).T
        self._density, self._radius, self._doubt = density.mean(), radius.mean(), 1 + 0.2 / len(inks)
        density, radius = density - self._density, radius - self._radius
        self._slope = (density @ radius + 0.3 * _SLOPE) / (density @ density + 0.3)

    def limit(self, ink: np.ndarray) -> float:
        """The radius beyond which a spot is a blot, in a glyph as dense as this."""
        denser = np.log(edge_length(ink)) - self._density
        return float(
            np.exp(self._radius + self._slope * denser) * np.interp(denser, _DENSITIES, _ALLOWED) * self._doubt
        )

    def opened(self, ink: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """`ink`, with its guide's gaps cut through each blot."""
        limit = self.limit(ink)
        if not (deep := distance_to(ink < 128) > limit).any():
            return ink
        within = (limit + 1 - distance_to(deep)).clip(0, 2) / 2
        return (ink * (1 - within * gaps_of(guide, ink))).astype(np.uint8)
