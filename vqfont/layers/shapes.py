"""Shape checks and the two ways that blocks lay out features.

Axes, in every block: b batch, c channels, h and w height and width, n tokens, m reference tokens, d width.
"""

import math

from einops import rearrange
from torch import Tensor


def check_shape(name: str, tensor: Tensor, *sizes: int | str) -> None:
    """Raise ValueError unless the tensor has these axes. A string stands for any size."""
    if tensor.ndim != len(sizes) or any(isinstance(s, int) and s != got for s, got in zip(sizes, tensor.shape)):
        raise ValueError(f"{name} must have shape ({', '.join(map(str, sizes))}), got {tuple(tensor.shape)}")


def to_tokens(features: Tensor) -> Tensor:
    """(b c h w) -> (b n c), row by row."""
    return rearrange(features, "b c h w -> b (h w) c")


def to_grid(tokens: Tensor) -> Tensor:
    """(b n c) -> (b c h w), for a square grid."""
    side = math.isqrt(tokens.shape[1])
    if side * side != tokens.shape[1]:
        raise ValueError(f"tokens must form a square grid, got {tokens.shape[1]}")
    return rearrange(tokens, "b (h w) c -> b c h w", h=side)
