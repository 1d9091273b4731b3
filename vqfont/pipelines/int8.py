"""The generator's large matrix products in 8-bit integers, which x86 CPUs multiply at least twice as fast as floats.

A rehearsal in float32 fixes the range of each layer's input, so no glyph depends on the rest of its batch. Attention,
norms and the residual stream stay in float32.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar, cast

import cv2
import torch
from einops import rearrange
from torch import Tensor, nn

from vqfont.layers.convolution import Upsample

Module = TypeVar("Module", bound=nn.Module)

_LEAST_INPUTS, _LEAST_OUTPUTS = 16, 32  # narrower layers write flows and outlines, where rounding shows
_LEAST_ROWS = 256  # in the rehearsal. A layer that sees one vector for each glyph gains nothing
_HEADROOM = 1.25  # over the rehearsal's range. Beyond it, inputs are clipped
_MOST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which larger weights would overflow
_FLOAT_RESULT = (1.0, 0, torch.float32, "none", [], "")  # oneDNN's arguments for: no rescaling and no activation


def in_int8(module: Module, rehearse: Callable[[Module], object]) -> Module:
    """A copy for inference, which shares the module's tensors and hooks. Parts from other libraries stay as they are.

    Args:
        module: In float32, on the CPU.
        rehearse: Runs the copy on typical input. Layers that it does not reach stay in float32.
    """
    watched: list[tuple[nn.Module, _Range]] = []
    clone = _watched_copy(module, watched)
    rehearse(clone)
    for layer, seen in watched:
        del layer.forward
        if seen.rows >= _LEAST_ROWS:
            layer.forward = _KINDS[type(layer)](layer, seen)
    return clone


class _Range:
    """What a layer has been given."""

    def __init__(self) -> None:
        self.least, self.most, self.rows = 0.0, 1e-6, 0

    def watch(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        seen = layer.activation(inputs) if isinstance(layer, Upsample) else inputs
        self.least, self.most = min(self.least, float(seen.amin())), max(self.most, float(seen.amax()))
        self.rows += seen.numel() // seen.shape[-1 if isinstance(layer, nn.Linear) else 1]
        return type(layer).forward(layer, inputs)


def _watched_copy(module: Module, watched: list[tuple[nn.Module, _Range]]) -> Module:
    ours = type(module) in (nn.Sequential, nn.ModuleList) or type(module).__module__.startswith("vqfont.")
    if _gains(module):
        module, seen = copy.copy(module), _Range()
        module.forward = partial(seen.watch, module)
        watched.append((module, seen))
    elif ours:
        module = copy.copy(module)
        module._modules = {name: child and _watched_copy(child, watched) for name, child in module._modules.items()}
    return module


def _gains(module: nn.Module) -> bool:
    if type(module) not in _KINDS or module._forward_pre_hooks:  # a hook may rewrite the weights
        return False
    layer: Any = module.conv if isinstance(module, Upsample) else module
    if isinstance(layer, nn.Conv2d) and (layer.padding_mode != "zeros" or isinstance(layer.padding, str)):
        return False
    return layer.weight.shape[0] >= _LEAST_OUTPUTS and layer.weight.shape[1] >= _LEAST_INPUTS


class _Product:
    """Weights with a scale for each output channel, and inputs with one scale for all."""

    def __init__(self, weight: Tensor, bias: Tensor | None, seen: _Range) -> None:
        rows = weight.detach().flatten(1)
        self.scales = rows.abs().amax(1).clamp(min=1e-12) / _MOST_WEIGHT
        self.weight = (rows / self.scales[:, None]).round_().to(torch.int8).view(weight.shape)
        self.zeros, self.bias = torch.zeros(len(weight), dtype=torch.long), bias
        self.step = _HEADROOM * (seen.most - seen.least) / 255
        self.zero = round(-_HEADROOM * seen.least / self.step)

    def levels(self, inputs: Tensor) -> Tensor:
        """As uint8. OpenCV scales, rounds, clips and narrows in one pass, where torch takes three."""
        rows = inputs.reshape(len(inputs), -1).numpy(force=True)
        levels = cv2.addWeighted(rows, 1 / self.step, rows, 0, self.zero, dtype=cv2.CV_8U)
        return torch.from_numpy(levels.reshape(inputs.shape))

    def operands(self, levels: Tensor) -> tuple:
        return levels, self.step, self.zero, self.weight, self.scales, self.zeros, self.bias


class _Linear(_Product):
    def __init__(self, layer: nn.Linear, seen: _Range) -> None:
        super().__init__(layer.weight, layer.bias, seen)
        self.weight = torch.ops.onednn.qlinear_prepack(self.weight, None)

    def __call__(self, tokens: Tensor) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise.default(*self.operands(self.levels(tokens)), *_FLOAT_RESULT)


class _Convolution(_Product):
    def __init__(self, weight: Tensor, bias: Tensor | None, seen: _Range, geometry: tuple) -> None:
        """`geometry` is stride, padding, dilation and groups."""
        super().__init__(weight, bias, seen)
        self.geometry = geometry
        self.weight = torch.ops.onednn.qconv_prepack(self.weight, self.scales, self.step, self.zero, *geometry, None)

    @classmethod
    def of(cls, layer: nn.Conv2d, seen: _Range) -> Self:
        return cls(layer.weight, layer.bias, seen, (layer.stride, layer.padding, layer.dilation, layer.groups))

    def __call__(self, features: Tensor) -> Tensor:
        levels = self.levels(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return torch.ops.onednn.qconv_pointwise.default(*self.operands(levels), *self.geometry, *_FLOAT_RESULT)


class _Upsample:
    """The transposed convolution as a plain one of 2x2, which writes four pixels at a time."""

    def __init__(self, layer: Upsample, seen: _Range) -> None:
        taps = rearrange(layer.kernel(), "c out (i y) (j x) -> (y x out) c i j", i=2, j=2).flip(2, 3)
        bias, ones = cast(Tensor, layer.conv.bias).repeat(4), (1, 1)
        self.activation, self.convolution = layer.activation, _Convolution(taps, bias, seen, (ones, ones, ones, 1))

    def __call__(self, features: Tensor) -> Tensor:
        fours = self.convolution(self.activation(features))
        pixels = rearrange(fours, "b (y x c) h w -> b (h y) (w x) c", y=2, x=2)
        return pixels[:, 1:-1, 1:-1].permute(0, 3, 1, 2)


_KINDS: dict[type, Any] = {nn.Linear: _Linear, nn.Conv2d: _Convolution.of, Upsample: _Upsample}
