"""Keeping a GPU to kernels that come compiled. Compiling others takes longer than they save in a whole font."""

from contextlib import AbstractContextManager, nullcontext
from typing import cast

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from vqfont.pipelines.cpu.workers import PLAIN
from vqfont.structure import SSEM
from vqfont.torch_internals import with_children


def without_triton[Module: nn.Module](module: Module) -> Module:
    """A copy that shares the module's tensors, and takes our Triton kernels only where they were asked for by name."""
    if not type(module).__module__.startswith(PLAIN):
        return module
    clone = with_children(module, without_triton)
    if isinstance(clone, SSEM) and clone.backend == "auto":
        clone.backend = "portable"
    return cast(Module, clone)


def without_cudnn_attention(device: torch.device) -> AbstractContextManager:
    """cuDNN compiles its attention again for each new shape."""
    ready = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(ready) if device.type == "cuda" else nullcontext()
