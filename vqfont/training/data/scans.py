"""References as real hands and scanners give them: each glyph a little off in its own way, and now and then wrong.

The targets stay clean, so a model learns to paint what the references have in common.
"""

import torch
from torch import Tensor

from vqfont.layers.warping import blur, pixel_grid, spline
from vqfont.training.data.restyle import DRAWN_SIZE, Dice, read

_WRONG = 0.03  # share of the references in such an episode that show their neighbour


def as_scanned(pictures: Tensor, share: float) -> Tensor:
    """(e g DRAWN_SIZE DRAWN_SIZE) pictures, with the share `share` of episodes made uneven."""
    e, g = pictures.shape[:2]
    dice = Dice(e, pictures.device, share)

    def each(chance: float, most: float) -> Tensor:
        """(e g 1 1): a number for each glyph, with a deviation of up to `most` that is the episode's own."""
        return dice.maybe(chance, 0, most) * dice.normal(e, g, 1, 1).clamp(-2, 2)

    x, y = pixel_grid(DRAWN_SIZE, pictures)
    size, aspect, turn, slant = each(0.7, 0.07), each(0.6, 0.04), each(0.6, 0.04), each(0.5, 0.05)
    across = (x + (turn + slant) * y) * (size + aspect).exp() + each(0.7, 0.03)
    down = (y - turn * x) * (size - aspect).exp() + each(0.7, 0.03)
    moved = read(pictures, torch.stack([across, down], -1))

    # A lower level of the blurred picture is a wider pen. The darkest level nearby keeps hairlines from vanishing.
    soft = blur(moved, 1.6)
    peak = torch.max_pool2d(soft, 5, 1, 2).clamp(min=0.25)
    grain = dice.maybe(0.25, 0, 0.25) * spline(dice.normal(e, g, 64, 64), DRAWN_SIZE)
    level = (0.5 + each(0.8, 0.16) + grain).clamp(0.12, 0.85) * peak
    inked = ((soft - level) * dice.uniform(3, 7) / peak + 0.5).clamp(0, 1) * (soft > 0.01)
    uneven = torch.lerp(moved, inked, dice.chance(0.8))

    wrong = torch.rand(e, g, 1, 1, device=pictures.device) < _WRONG
    return torch.where(dice.active, torch.where(wrong, uneven.roll(1, 1), uneven), pictures)
