"""A model's large matrix products in 8-bit integers, which x86 CPUs multiply about twice as fast as floats.

A rehearsal in float32 fixes the range of each layer's input, so no glyph's rounding is set by its batch. Attention,
norms and the residual stream stay in float32.
"""

import copy
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from vqfont.layers.convolution import Upsample
from vqfont.pipelines.cpu.int8_layers import Int8Conv2d, Int8Linear, Int8MLP, Int8Upsample
from vqfont.torch_internals import with_children

_KINDS: dict[type, Any] = {nn.Linear: Int8Linear, nn.Conv2d: Int8Conv2d, Upsample: Int8Upsample}
_LEAST_INPUTS, _LEAST_OUTPUTS = 16, 32  # narrower layers write flows and outlines, where rounding shows
_LEAST_ROWS = 64  # in the rehearsal. A layer that sees one vector for each glyph gains nothing
_HEADROOM = 1.25  # over the rehearsal's range


def in_int8[Module: nn.Module](module: Module, rehearse: Callable[[Module], object]) -> Module:
    """A copy for inference, which shares the module's tensors. Parts from other libraries stay as they are.

    Args:
        module: In float32, on the CPU.
        rehearse: Runs the copy on typical input. Layers that it does not reach stay in float32.
    """
    copies: list[nn.Module] = []
    clone = _watched_copy(module, copies)
    rehearse(clone)
    for part in copies:
        if isinstance(seen := part.forward, _Watcher):
            inputs = _HEADROOM * seen.least, _HEADROOM * seen.most
            part.forward = _KINDS[type(part)](part, inputs) if seen.rows >= _LEAST_ROWS else seen.layer.forward
        elif isinstance(part, nn.Sequential):
            _fuse(part)
    return clone


class _Watcher:
    """Runs a layer as it is, and notes what it multiplies."""

    def __init__(self, layer: nn.Module) -> None:
        self.layer, self.least, self.most, self.rows = layer, 0.0, 1e-6, 0

    def __call__(self, inputs: Tensor) -> Tensor:
        seen = self.layer.activation(inputs) if isinstance(self.layer, Upsample) else inputs
        self.least, self.most = min(self.least, seen.amin().item()), max(self.most, seen.amax().item())
        self.rows += seen.numel() // seen.shape[-1 if isinstance(self.layer, nn.Linear) else 1]
        return self.layer.forward(inputs)


def _watched_copy[Module: nn.Module](module: Module, copies: list[nn.Module]) -> Module:
    """`copies` gains every new module, each after its children."""
    if _gains(module):
        clone = copy.copy(module)
        clone.forward = _Watcher(module)
    elif type(module) in (nn.Sequential, nn.ModuleList) or type(module).__module__.startswith("vqfont."):
        clone = with_children(module, lambda child: _watched_copy(child, copies))
    else:
        return module
    copies.append(clone)
    return clone


def _gains(module: nn.Module) -> bool:
    if type(module) not in _KINDS:
        return False
    layer: Any = module.conv if isinstance(module, Upsample) else module
    if not isinstance(layer.weight, nn.Parameter):  # a hook rewrites it, as for spectral norm or pruning
        return False
    if isinstance(layer, nn.Conv2d) and (layer.padding_mode != "zeros" or isinstance(layer.padding, str)):
        return False
    return layer.weight.shape[0] >= _LEAST_OUTPUTS and layer.weight.shape[1] >= _LEAST_INPUTS


def _fuse(chain: nn.Sequential) -> None:
    """Save the passes that activations make between int8 layers."""
    for index, (before, layer) in enumerate(pairwise(list(chain))):
        if type(before) is nn.ReLU and isinstance(layer.forward, Int8Conv2d):
            chain[index] = nn.Identity()  # the range starts at zero, so clipping to it does the same
    match [type(layer) for layer in chain], [layer.forward for layer in chain]:
        case [nn.Linear, nn.SiLU, nn.Linear], [Int8Linear() as first, _, Int8Linear() as second]:
            chain.forward = Int8MLP(first, second)  # type: ignore[method-assign, assignment]
