"""The two stages' discriminators. Neither has batch statistics, so real and fake can share one call."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from vqfont.layers.shapes import check_shape

_SLOPE = 0.2


def _widths(width: int, max_width: int, depth: int) -> list[int]:
    return [min(width << level, max_width) for level in range(depth + 1)]


class PatchDiscriminator(nn.Module):
    """Judges overlapping patches, as in VQGAN: the discriminator of Eq. 4.

    Args:
        channels: Of the pictures.
        width: Channels of the first layer. They double with each further one, up to ``max_width``.
        depth: How many times the picture is halved.
    """

    def __init__(self, channels: int = 1, *, width: int = 64, max_width: int = 512, depth: int = 3) -> None:
        super().__init__()
        self.channels, self.depth = channels, depth
        widths = _widths(width, max_width, depth)
        layers = [nn.Conv2d(channels, widths[0], 3, stride=2, padding=1), nn.LeakyReLU(_SLOPE)]
        for level, (before, after) in enumerate(pairwise(widths), start=1):
            convolution = nn.Conv2d(before, after, 3, stride=2 if level < depth else 1, padding=1, bias=False)
            layers += [convolution, nn.GroupNorm(1, after), nn.LeakyReLU(_SLOPE)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, padding=1))

    def forward(self, pictures: Tensor) -> Tensor:
        """(b channels h w) in [0, 1] -> logits (b 1 h/2^depth w/2^depth), rounded up. Higher means real."""
        check_shape("pictures", pictures, "b", self.channels, "h", "w")
        return self.layers(2 * pictures - 1)


class _DownBlock(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.first = spectral_norm(nn.Conv2d(before, after, 3, padding=1))
        self.second = spectral_norm(nn.Conv2d(after, after, 3, padding=1))
        self.shortcut = spectral_norm(nn.Conv2d(before, after, 1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        change = F.avg_pool2d(self.first(F.leaky_relu(x, _SLOPE)), 2, ceil_mode=True)
        return self.shortcut(F.avg_pool2d(x, 2, ceil_mode=True)) + self.second(F.leaky_relu(change, _SLOPE))


class ProjectionDiscriminator(nn.Module):
    """The multi-head projection discriminator of Eq. 13 (Park et al. 2021): residual, with spectral norm.

    Each head scores a picture by the product of its pooled features with an embedding of one of its labels.

    Args:
        classes: How many labels each head has, such as ``(characters,)`` or ``(characters, faces)``.
        channels, width, max_width, depth: As for `PatchDiscriminator`.
    """

    def __init__(
        self, classes: Sequence[int], channels: int = 1, *, width: int = 32, max_width: int = 512, depth: int = 5
    ) -> None:
        super().__init__()
        if not classes or min(classes) < 1:
            raise ValueError(f"classes must give a positive size for each of one or more heads, got {classes}")
        self.channels = channels
        widths = _widths(width, max_width, depth - 1)
        self.layers = nn.Sequential(
            spectral_norm(nn.Conv2d(channels, widths[0], 3, stride=2, padding=1)),
            *(_DownBlock(before, after) for before, after in pairwise(widths)),
            nn.LeakyReLU(_SLOPE),
        )
        self.heads = nn.ModuleList(spectral_norm(nn.Embedding(size, widths[-1])) for size in classes)

    def forward(self, pictures: Tensor, labels: Tensor) -> Tensor:
        """(b channels h w) in [0, 1] and labels (b heads), int64 -> logits (b heads). Higher means real."""
        check_shape("pictures", pictures, "b", self.channels, "h", "w")
        check_shape("labels", labels, len(pictures), len(self.heads))
        features = self.layers(2 * pictures - 1).sum((2, 3))
        return torch.stack([(head(label) * features).sum(1) for head, label in zip(self.heads, labels.T)], 1)
