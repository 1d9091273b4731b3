"""Smooth deformations of glyph pictures.

A flow is (b 2 g g): x and y offsets in pixels at a grid of control points. Each output pixel is read
from its own place plus the offset there.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.layers.shapes import check_shape


def _centres(count: int, like: Tensor) -> Tensor:
    return (torch.arange(count, device=like.device, dtype=like.dtype) + 0.5) / count


def spline(grid: Tensor, size: int) -> Tensor:
    """(b c g g) control values -> (b c size size), by cubic B-splines, which leave no kinks in a stroke."""
    count = grid.shape[-1]
    gap = (count * (_centres(size, grid)[:, None] - _centres(count, grid))).abs()
    basis = (2 - gap).relu() ** 3 - 4 * (1 - gap).relu() ** 3
    basis = basis / basis.sum(1, keepdim=True)
    with torch.autocast(grid.device.type, enabled=False):
        return basis @ grid @ basis.T


def pixel_grid(size: int, like: Tensor) -> Tensor:
    """(2 size size): the x and y of each pixel's centre, from -1 to 1."""
    line = 2 * _centres(size, like) - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))


def sample(pictures: Tensor, places: Tensor) -> Tensor:
    """Read (b c h w) pictures at (b 2 H W) places, given as `pixel_grid` gives them. Outside is blank paper."""
    return F.grid_sample(pictures.to(places.dtype), places.permute(0, 2, 3, 1), align_corners=False)


def warp(pictures: Tensor, flow: Tensor, *, unit: int = 128) -> Tensor:
    """Deform (b c s s) pictures by a flow that counts `unit` pixels to the picture's side."""
    check_shape("flow", flow, "b", 2, flow.shape[-1], flow.shape[-1])
    check_shape("pictures", pictures, len(flow), "c", pictures.shape[-1], pictures.shape[-1])
    size, flow = pictures.shape[-1], flow.to(torch.promote_types(flow.dtype, torch.float32))
    return sample(pictures, pixel_grid(size, flow) + spline(flow, size) * (2 / unit)).to(pictures.dtype)


def blur(pictures: Tensor, sigma: float, sigma_down: float | None = None) -> Tensor:
    """Gaussian blur of (b c s s) pictures by `sigma` pixels, or by that across and `sigma_down` down."""
    line = torch.arange(pictures.shape[-1], device=pictures.device, dtype=torch.float32)
    across, down = (  # the far tails are dropped, because denormal numbers are slow
        F.threshold(torch.softmax(-0.5 * ((line[:, None] - line) / width) ** 2, 1), 1e-6, 0).to(pictures.dtype)
        for width in (sigma, sigma_down or sigma)
    )
    with torch.autocast(pictures.device.type, enabled=False):
        return down @ pictures @ across.T


def coverage(field: Tensor) -> Tensor:
    """(b 1 h w) -> the antialiased picture, in [0, 1], of the shape where `field` is positive.

    It is what a font would draw, so a network can't hedge with grey. A pixel's distance from the outline is its
    value over the field's slope towards zero.
    """
    check_shape("field", field, "b", 1, "h", "w")
    padded, sign = F.pad(field, (1, 1, 1, 1), mode="replicate"), field.sign()
    across = torch.maximum(sign * (field - padded[..., 1:-1, 2:]), sign * (field - padded[..., 1:-1, :-2]))
    down = torch.maximum(sign * (field - padded[..., 2:, 1:-1]), sign * (field - padded[..., :-2, 1:-1]))
    return (field * (across.relu() ** 2 + down.relu() ** 2 + 0.01).rsqrt() + 0.5).clamp(0, 1)
