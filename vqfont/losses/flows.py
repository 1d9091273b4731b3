"""The losses of the layout step."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.layers.shapes import check_shape
from vqfont.layers.warping import blur, spline, warp


def _bands(pictures: Tensor) -> Tensor:
    """(b 1 s s) -> (b 4 s*s): strokes at three levels of detail, and the overall shape, each of unit length."""
    levels = [blur(pictures, sigma) for sigma in (0.7, 1.4, 2.8, 5.6)]
    bands = torch.cat([levels[0] - levels[2], levels[1] - levels[3], levels[2] - levels[3], levels[2]], 1).flatten(2)
    bands = bands - bands.mean(2, keepdim=True)
    return bands * (bands.square().sum(2, keepdim=True) + 1e-6).rsqrt()


def registration_loss(content: Tensor, styled: Tensor, flows: Tensor) -> Tensor:
    """One minus the correlation of the warped content glyphs with the styled ones, which ignores stroke weight.

    Pictures are (b 1 s s), and `flows` is (rounds b 2 g g).
    """
    check_shape("styled", styled, *content.shape)
    content, wanted = F.avg_pool2d(content, 2), _bands(F.avg_pool2d(styled, 2))
    warped = warp(content.repeat(len(flows), 1, 1, 1), flows.flatten(0, 1))
    return 1 - (_bands(warped).unflatten(0, (len(flows), -1)) * wanted).sum(-1).mean()


def bending_loss(flow: Tensor) -> Tensor:
    """How far flows (... 2 g g) are from affine, and a little how much they stretch."""
    down, across = flow.diff(dim=-2), flow.diff(dim=-1)
    bends = down.diff(dim=-2).square().mean() + across.diff(dim=-1).square().mean()
    return bends + 2 * down.diff(dim=-1).square().mean() + 0.05 * (down.square().mean() + across.square().mean())


def flow_loss(predicted: Tensor, true: Tensor, styled: Tensor) -> Tensor:
    """The distance in pixels between two flows (b 2 g g), counted mostly near the ink of `styled` (b 1 s s).

    Beyond a few pixels it grows only as a logarithm, so that cursive glyphs don't outweigh the rest.
    """
    check_shape("true", true, *predicted.shape)
    check_shape("styled", styled, len(true), 1, "s", styled.shape[-1])
    near = blur(F.avg_pool2d(styled, 4), 1.0)
    near = near / (near.mean((2, 3), keepdim=True) + 1e-3) + 0.1
    distance = (spline(predicted - true, near.shape[-1]).square().sum(1, keepdim=True) + 0.05).sqrt()
    return (near * 3 * torch.log1p(distance / 3)).mean()
