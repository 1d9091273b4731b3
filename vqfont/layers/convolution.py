"""The convolutional encoder and decoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vqfont.layers.shapes import check_shape
from vqfont.parts import register_part


class InstanceNorm(nn.GroupNorm):
    """A group for each channel, which unlike torch's instance norm keeps the channels-last layout."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def forward(self, features: Tensor) -> Tensor:
        if torch.is_grad_enabled() and not features.requires_grad:
            features = features.contiguous()  # torch 2.11 crashes going back through channels-last constants on a CPU
        return super().forward(features)


def _activation(width: int, norm: bool) -> nn.Module:
    return nn.Sequential(InstanceNorm(width), nn.ReLU()) if norm else nn.ReLU()


class ResidualBlock(nn.Module):
    """Two 3x3 convolutions beside a skip connection: (b c h w) -> (b c h w)."""

    def __init__(self, width: int, *, norm: bool = False) -> None:
        super().__init__()
        first, second = (nn.Conv2d(width, width, 3, padding=1, bias=not norm) for _ in range(2))
        self.branch = nn.Sequential(_activation(width, norm), first, _activation(width, norm), second)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class Upsample(nn.Module):
    """Nearest-neighbour doubling and a 3x3 convolution, folded into one step of 4/9 the work."""

    def __init__(self, in_width: int, width: int, *, norm: bool = False) -> None:
        super().__init__()
        self.activation = _activation(in_width, norm)
        self.conv = nn.Conv2d(in_width, width, 3, padding=1)

    def kernel(self) -> Tensor:
        """(in_width width 4 4): both steps as one transposed convolution."""
        kernel = F.pad(self.conv.weight.transpose(0, 1).flip(2, 3), (1, 1, 1, 1))
        kernel = kernel[:, :, 1:] + kernel[:, :, :-1]
        return kernel[..., 1:] + kernel[..., :-1]

    def forward(self, features: Tensor) -> Tensor:
        """(b in_width h w) -> (b width 2h 2w)."""
        return F.conv_transpose2d(self.activation(features), self.kernel(), self.conv.bias, stride=2, padding=1)


class PatchConv(nn.Module):
    """A 3x3 convolution over patches of pixels: (b channels h w) -> (b width h/patch w/patch)."""

    def __init__(self, channels: int, width: int, patch: int) -> None:
        super().__init__()
        self.patch = patch
        self.conv = nn.Conv2d(channels * patch**2, width, 3, padding=1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.conv(F.pixel_unshuffle(pictures, self.patch).contiguous(memory_format=torch.channels_last))


@register_part
class Encoder(nn.Module):
    """The content, style and tokenizer encoder. Each width after the first halves the picture.

    Args:
        channels: Channels of the input.
        widths: Channels at each scale, finest first.
        depths: Residual blocks at each scale.
        patch: Pixels a side that the first convolution takes as one, so that nothing runs at full size.
        norm: Use instance norm, as the paper does.
        out_dim: Project the result to this many channels.
    """

    def __init__(
        self,
        channels: int,
        widths: Sequence[int],
        depths: Sequence[int],
        *,
        patch: int = 1,
        norm: bool = False,
        out_dim: int | None = None,
    ) -> None:
        super().__init__()
        self.channels, self.stride = channels, patch * 2 ** (len(widths) - 1)
        entries: list[nn.Module] = [PatchConv(channels, widths[0], patch)]
        entries += [nn.Sequential(_activation(a, norm), nn.Conv2d(a, b, 3, 2, 1)) for a, b in pairwise(widths)]
        self.layers = nn.Sequential()
        for entry, width, depth in zip(entries, widths, depths, strict=True):
            self.layers.extend([entry, *(ResidualBlock(width, norm=norm) for _ in range(depth))])
        if out_dim:
            self.layers.append(nn.Conv2d(widths[-1], out_dim, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        """(b channels h w) -> (b c h/stride w/stride)."""
        check_shape("pictures", pictures, "b", self.channels, "h", "w")
        if pictures.shape[2] % self.stride or pictures.shape[3] % self.stride:
            raise ValueError(f"height and width must be multiples of {self.stride}, got {tuple(pictures.shape)}")
        return self.layers(pictures)


@register_part
class Decoder(nn.Module):
    """Turns a grid of codes into ink logits. Each width after the first doubles the grid.

    Args:
        dim: Channels of the codes.
        widths: Channels at each scale, coarsest first.
        depths: Residual blocks at each scale.
        patch: Pixels a side that the last convolution writes at once.
        norm: Use instance norm, as the paper does.
    """

    def __init__(
        self, dim: int, widths: Sequence[int], depths: Sequence[int], *, patch: int = 1, norm: bool = False
    ) -> None:
        super().__init__()
        self.dim = dim
        self.entry = nn.Identity() if dim == widths[0] else nn.Conv2d(dim, widths[0], 3, padding=1)
        self.layers = nn.ModuleList(ResidualBlock(widths[0], norm=norm) for _ in range(depths[0]))
        for (before, width), depth in zip(pairwise(widths), depths[1:], strict=True):
            self.layers.append(Upsample(before, width, norm=norm))
            self.layers.extend(ResidualBlock(width, norm=norm) for _ in range(depth))
        last = nn.Conv2d(widths[-1], patch**2, 3, padding=1)
        self.layers.append(nn.Sequential(_activation(widths[-1], norm), last, nn.PixelShuffle(patch)))

    def forward(self, codes: Tensor, hints: Sequence[Tensor] = ()) -> Tensor:
        """(b dim h w) -> (b 1 H W). `hints` are added to the features at each scale, coarsest first."""
        check_shape("codes", codes, "b", self.dim, "h", "w")
        waiting = list(hints)
        features = self.entry(codes)
        for layer in self.layers:
            if waiting and waiting[0].shape[2:] == features.shape[2:]:
                check_shape("a hint", waiting[0], *features.shape)
                features = features + waiting.pop(0)
            features = layer(features)
        if waiting:
            raise ValueError(f"a hint of shape {tuple(waiting[0].shape)} fits none of the decoder's scales")
        return features


@register_part
class DecoderHints(nn.Module):
    """What the codes leave out: the Transformer's own features, and the content glyph at the decoder's second scale."""

    def __init__(self, dim: int, widths: Sequence[int], *, patch: int) -> None:
        super().__init__()
        self.dim = dim
        self.coarse = nn.Conv2d(dim, widths[0], 1)
        self.fine = PatchConv(1, widths[1], patch)

    def forward(self, features: Tensor, content: Tensor) -> list[Tensor]:
        """(b dim h w), (b 1 H W) -> [(b widths[0] h w), (b widths[1] H/patch W/patch)]."""
        check_shape("features", features, "b", self.dim, "h", "w")
        check_shape("content", content, len(features), 1, "H", "W")
        if content.shape[2] % self.fine.patch or content.shape[3] % self.fine.patch:
            raise ValueError(f"height and width must be multiples of {self.fine.patch}, got {tuple(content.shape)}")
        return [self.coarse(features), self.fine(content)]
