"""Tensors that travel together in tuples, named or not, at any depth."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def map_tensors(function: Callable[..., object], *trees: Any) -> Any:
    """A tree like these, of `function` on the tensors that stand in the same place in each."""
    if isinstance(first := trees[0], Tensor):
        return function(*trees)
    mapped = (map_tensors(function, *branches) for branches in zip(*trees, strict=True))
    return getattr(first, "_make", tuple)(mapped)
