"""From the Transformer's logits to code vectors."""

import torch
from torch import Tensor, nn

from vqfont.layers.shapes import check_shape
from vqfont.parts import register_part


@register_part
class CodeLookup(nn.Module):
    """A frozen copy of a quantizer's codebook, which is all that generating needs of it.

    Args:
        size: Number of codes.
        dim: Width of a code.
        soft: Mix the codes by their probabilities, so that image losses reach the Transformer.
            The paper takes the likeliest code, which cuts the gradient.
    """

    table: Tensor

    def __init__(self, size: int, dim: int, *, soft: bool = False) -> None:
        super().__init__()
        self.soft = soft
        self.register_buffer("table", torch.randn(size, dim))

    def forward(self, logits: Tensor) -> Tensor:
        """(b n size) -> (b n dim)."""
        check_shape("logits", logits, "b", "n", len(self.table))
        return logits.softmax(-1) @ self.table if self.soft else self.table[logits.argmax(-1)]
