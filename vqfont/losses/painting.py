"""The losses on painted glyphs that the shipped model adds to the paper's. Training and tuning share them."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.layers.shapes import check_shape
from vqfont.losses.features import spatial_mean
from vqfont.losses.perceptual import LPIPSLoss


def texture_loss(made: Sequence[Tensor], real: Sequence[Tensor], sets: int) -> Tensor:
    """The distance between the mean features of made and real glyphs, wherever their strokes lie.

    Each feature map is (b c h w), and the batch is `sets` equal runs of glyphs, each in one style.
    """
    for a, b in zip(made, real, strict=True):
        check_shape("made", a, "b", "c", "h", "w")
        check_shape("real", b, *a.shape)
    gaps = torch.cat([spatial_mean(a - b) for a, b in zip(made, real)], 1)
    return (gaps.unflatten(0, (sets, -1)).mean(1).square().sum(1) + 1e-8).sqrt().mean()


def ink_loss(field: Tensor, real: Tensor, trust: Tensor | None = None) -> Tensor:
    """The cross-entropy of ink logits (b 1 s s). With `trust` (b), a glyph counts less the less sure its layout is.

    Where the layout is a guess, a loss on pixels would mostly teach the network to drop uncertain strokes.
    """
    errors = F.binary_cross_entropy_with_logits(field.float(), real, reduction="none").mean((1, 2, 3))
    return (errors if trust is None else errors * (0.25 + 0.75 * trust)).mean()


def feature_terms(lpips: LPIPSLoss, made: Tensor, real: Tensor, sets: int) -> dict[str, Tensor]:
    """LPIPS and `texture_loss` of two batches of pictures, from one pass of each through VGG16."""
    ours, theirs = lpips.features(made), lpips.features(real)
    return {"lpips": lpips.distance(ours, theirs).mean(), "texture": texture_loss(ours, theirs, sets)}
