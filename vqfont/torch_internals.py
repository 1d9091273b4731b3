"""The only use of torch's private names. Each has no public counterpart in torch 2.11, which GPU images have."""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

onednn = torch.ops.onednn  # int8 convolutions
_is_tracing = getattr(torch._C, "_is_tracing", bool)  # later releases have no TorchScript


def is_transforming() -> bool:
    """Whether a `torch.func` transform or TorchScript's tracer is running."""
    return _is_tracing() or torch._C._are_functorch_transforms_active()


def in_backward() -> bool:
    """Whether a backward pass is running, as when gradient checkpointing repeats a forward one."""
    return not torch.compiler.is_compiling() and torch._C._current_graph_task_id() != -1


def copy_all(targets: list[Tensor], sources: Sequence[Tensor]) -> None:
    """`copy_` for each pair, in one launch."""
    torch._foreach_copy_(targets, list(sources))


def has_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks)


def with_children[Module: nn.Module](module: Module, change: Callable[[nn.Module], nn.Module]) -> Module:
    """A copy that shares the module's tensors and hooks, and has children of its own."""
    clone = copy.copy(module)
    clone._modules = {name: child if child is None else change(child) for name, child in module._modules.items()}
    return clone
