"""The true regions of characters: which of its two parts, or the paper, each token shows."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.fonts.graft.table import GRID, part_table
from vqfont.layers.shapes import to_grid
from vqfont.layers.warping import warp
from vqfont.structure import region_maps

PAPER = 2  # the label of tokens with no ink


def part_maps(chars: str, grid: int) -> Tensor:
    """(len(chars) grid²): 0 where a character's first part is the nearer in the content font, and 1 for its second.

    A character whose strokes have not been assigned to parts gets the boxes of its structure.
    """
    table, maps = part_table(), region_maps(chars, grid).clamp(max=1)
    if known := [number for number, char in enumerate(chars) if char in table.rows]:
        sides = np.unpackbits(table.sides[[table.rows[chars[number]] for number in known]], -1)
        shares = F.adaptive_avg_pool2d(torch.from_numpy(sides).float().view(-1, 1, GRID, GRID), grid)
        maps[known] = (shares.flatten(1) > 0.5).long()
    return maps


def laid_out(parts: Tensor, pictures: Tensor, flow: Tensor | None = None) -> Tensor:
    """`part_maps` (b n) -> the regions of the tokens of (b 1 s s) content glyphs, which `flow` has moved."""
    second = to_grid(parts.clamp(max=1)[..., None]).to(pictures.dtype)
    if flow is not None:
        second = warp(2 * second - 1, flow.detach()) > 0
    inked = F.avg_pool2d(pictures, pictures.shape[-1] // second.shape[-1]) > 0.02
    return torch.where(inked, second.long(), PAPER).flatten(1)
