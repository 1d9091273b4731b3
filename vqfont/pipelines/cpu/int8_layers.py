"""Layers that multiply 8-bit integers with oneDNN, on an x86 CPU. They take and give float32, and only infer."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from vqfont.layers.convolution import Upsample
from vqfont.torch_internals import onednn

type Range = tuple[float, float]  # the least and most that a layer's input may be, around zero. Others are clipped

_MOST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which larger weights would overflow
_SILU_FLOOR = -6.0  # SiLU is all but zero below this


class _Scale:
    """256 even levels over a range."""

    def __init__(self, least: float, most: float) -> None:
        self.step = (most - least) / 255
        self.zero = round(-least / self.step)

    def levels(self, values: Tensor) -> np.ndarray:
        """As uint8. OpenCV scales, rounds, clips and narrows in one pass, where torch takes three."""
        rows = values.numpy(force=True).reshape(len(values), -1)
        return cv2.addWeighted(rows, 1 / self.step, rows, 0, self.zero, dtype=cv2.CV_8U).reshape(values.shape)


class _Convolution:
    """Weights with a scale for each output channel. `geometry` is the stride, padding, dilation and groups."""

    def __init__(self, weight: Tensor, bias: Tensor | None, inputs: Range, geometry: tuple) -> None:
        rows, self.scale = weight.detach().flatten(1), _Scale(*inputs)
        steps = rows.abs().amax(1).clamp(min=1e-12) / _MOST_WEIGHT
        levels = (rows / steps[:, None]).round_().to(torch.int8).view(weight.shape)
        packed = onednn.qconv_prepack(levels, steps, self.scale.step, self.scale.zero, *geometry, None)
        zeros = torch.zeros(len(weight), dtype=torch.long)
        self._operands = (self.scale.step, self.scale.zero, packed, steps, zeros, bias, *geometry)

    def convolve(self, levels: np.ndarray, out: _Scale | None = None) -> Tensor:
        """uint8 (b h w c) -> (b h' w' c'), in float32 or as levels of `out`."""
        features = torch.from_numpy(levels.transpose(0, 3, 1, 2))
        result = (out.step, out.zero, None) if out else (1.0, 0, torch.float32)
        made = onednn.qconv_pointwise.default(features, *self._operands, *result, "none", [], "")
        return made.permute(0, 2, 3, 1)


class Int8Conv2d(_Convolution):
    def __init__(self, layer: nn.Conv2d, inputs: Range) -> None:
        super().__init__(layer.weight, layer.bias, inputs, (layer.stride, layer.padding, layer.dilation, layer.groups))

    def __call__(self, features: Tensor) -> Tensor:
        """(b c h w) -> (b c' h' w')."""
        return self.convolve(self.scale.levels(features.permute(0, 2, 3, 1))).permute(0, 3, 1, 2)


class Int8Upsample(_Convolution):
    """The transposed convolution as a plain one of 2x2, which writes four pixels at a time."""

    def __init__(self, layer: Upsample, inputs: Range) -> None:
        taps = rearrange(layer.kernel(), "c out (i y) (j x) -> (y x out) c i j", i=2, j=2).flip(2, 3)
        super().__init__(taps, layer.conv.bias.repeat(4), inputs, ((1, 1), (1, 1), (1, 1), 1))  # type: ignore[union-attr]
        self._activation = layer.activation

    def __call__(self, features: Tensor) -> Tensor:
        """(b c h w) -> (b c' 2h 2w)."""
        fours = self.convolve(self.scale.levels(self._activation(features).permute(0, 2, 3, 1)))
        return rearrange(fours, "b h w (y x c) -> b (h y) (w x) c", y=2, x=2)[:, 1:-1, 1:-1].permute(0, 3, 1, 2)


class Int8Linear(_Convolution):
    """As a 1x1 convolution, whose kernel is quicker than that of the matrix product."""

    def __init__(self, layer: nn.Linear, inputs: Range) -> None:
        super().__init__(layer.weight[..., None, None], layer.bias, inputs, ((1, 1), (0, 0), (1, 1), 1))

    def __call__(self, tokens: Tensor) -> Tensor:
        """(... d) -> (... d')."""
        return self.convolve(self.pixels(tokens)).view(*tokens.shape[:-1], -1)

    def pixels(self, tokens: Tensor) -> np.ndarray:
        return self.scale.levels(tokens).reshape(len(tokens), 1, -1, tokens.shape[-1])


class Int8MLP:
    """Two linear layers around a SiLU. The hidden units stay in 8 bits, and the SiLU is a table."""

    def __init__(self, first: Int8Linear, second: Int8Linear) -> None:
        self._first, self._second = first, second
        self._hidden = _Scale(_SILU_FLOOR, second.scale.step * (255 - second.scale.zero) + 0.3)  # x - SiLU(x) < 0.3
        self._table = second.scale.levels(F.silu((torch.arange(256) - self._hidden.zero) * self._hidden.step))

    def __call__(self, tokens: Tensor) -> Tensor:
        """(... d) -> (... d')."""
        hidden = self._first.convolve(self._first.pixels(tokens), self._hidden).numpy()
        active = cv2.LUT(hidden.reshape(len(hidden), -1), self._table).reshape(hidden.shape)
        return self._second.convolve(active).view(*tokens.shape[:-1], -1)
