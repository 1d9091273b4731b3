"""Find generated glyphs with lost, broken, extra, merged or wrongly joined strokes.

A glyph is compared with its guide: the content glyph, warped into the layout that the model predicted for it and then
bent onto the glyph itself. How far the two differ in a sound glyph depends on the face, so each measure is judged
against what is usual for that face.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from vqfont.fonts.making.faults import FAULTS, faults_of
from vqfont.fonts.outline import SIZE
from vqfont.layers.shapes import check_shape

__all__ = ["FAULTS", "StrokeCheck", "measure_faults"]

# What each measure comes to in a sound glyph of a plain face, and by how much that varies.
_USUAL, _SPREAD = (3.5, 2.2, 2.0, 2.0, 4.0, 6.5), (2.5, 0.9, 1.8, 1.8, 2.0, 2.7)
_OWN_WAYS = 0.9  # this share of how the references differ from their guides carries over to generated glyphs


def measure_faults(pictures: Tensor, guides: Tensor) -> Tensor:
    """Two batches (b 1 128 128) in [0, 1] -> (b 6), on the CPU: the size of each of `FAULTS`."""
    check_shape("pictures", pictures, "b", 1, SIZE, SIZE)
    check_shape("guides", guides, *pictures.shape)
    inks, plans = ((255 * batch[:, 0]).round().byte().cpu().contiguous().numpy() for batch in (pictures, guides))
    return torch.from_numpy(faults_of(inks, plans))


@dataclass(frozen=True)
class StrokeCheck:
    """Scores the glyphs of one face. Get one from `calibrate`; a score above `threshold` marks a doubtful glyph."""

    usual: Tensor  # (6): the size of each fault in a sound glyph of this face
    spread: Tensor  # (6)
    threshold: float = 3.1

    @classmethod
    def calibrate(cls, pictures: Tensor, guides: Tensor) -> "StrokeCheck":
        """Learn what is usual from some glyphs of the face, most of them sound."""
        if not len(pictures):
            raise ValueError("calibrating needs at least one glyph")
        usual = (_OWN_WAYS * measure_faults(pictures, guides).median(0).values).maximum(torch.tensor(_USUAL))
        return cls(usual, torch.tensor(_SPREAD).maximum(usual / 3))

    def __call__(self, pictures: Tensor, guides: Tensor) -> Tensor:
        """Two batches (b 1 128 128) -> (b), on the CPU: by how many spreads the faults together exceed the usual."""
        return self.excess(pictures, guides).norm(dim=1)

    def excess(self, pictures: Tensor, guides: Tensor) -> Tensor:
        """The same for each of `FAULTS`: (b 6)."""
        return self.excess_of(measure_faults(pictures, guides))

    def excess_of(self, faults: Tensor) -> Tensor:
        """The same from `measure_faults`."""
        return ((faults - self.usual) / self.spread).relu()
