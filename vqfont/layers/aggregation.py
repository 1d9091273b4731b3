"""Gathering style from the references, by a stack of SSEM layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vqfont.layers.shapes import check_shape
from vqfont.layers.transformer import FeedForward, SelfAttention, learned_positions
from vqfont.parts import register_part
from vqfont.structure.ssem import SSEM


@register_part
class StyleAttention(nn.Module):
    """Lets content tokens attend to reference tokens. The defaults are the paper's single bare SSEM (Eq. 10).

    Args:
        dim: Width of all tokens.
        heads, head_dim, scale, structure, max_query_regions, max_key_regions: As for `SSEM`.
        depth: Number of layers.
        hidden: If not 0, each SSEM gets a residual and is followed by a `FeedForward` of this width.
        length: If not 0, the number of tokens in a glyph, on a square grid. They get learned positions
            and mix with their neighbours.
        self_attention: Also let content tokens attend to each other. Needs `length`.
        style_dim: As for `FeedForward`.
    """

    def __init__(
        self,
        dim: int,
        heads: int,
        *,
        head_dim: int | None = None,
        scale: float | None = None,
        structure: bool = True,
        max_query_regions: int | None = None,
        max_key_regions: int | None = None,
        depth: int = 1,
        hidden: int = 0,
        length: int = 0,
        self_attention: bool = False,
        style_dim: int = 0,
    ) -> None:
        super().__init__()
        if self_attention and not length:
            raise ValueError("self_attention needs positions: give length")
        self.dim, self.length = dim, length
        self.positions = learned_positions(length, dim) if length else None
        self.reference_norm = nn.LayerNorm(dim)
        self.norms = nn.ModuleList(nn.LayerNorm(dim) for _ in range(depth))
        self.ssems, self.mixers, self.mlps = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for _ in range(depth):
            ssem = SSEM(
                dim,
                heads,
                head_dim=head_dim,
                scale=scale,
                structure=structure,
                max_query_regions=max_query_regions,
                max_key_regions=max_key_regions,
            )
            with torch.no_grad():  # with equal query and key weights, like attends to like from the first step
                ssem.to_kv.weight[: ssem.to_q.out_features] = ssem.to_q.weight.mul_(1.7)
            self.ssems.append(ssem)
            if self_attention:
                self.mixers.append(SelfAttention(dim, heads))
            if hidden:
                self.mlps.append(FeedForward(dim, hidden, local=bool(length), style_dim=style_dim))

    def remember(self, references: Tensor) -> tuple[Tensor, ...]:
        """(r m dim) tokens of r references -> each layer's keys and values, (r m c)."""
        normed = self.reference_norm(self._place("references", references))
        return tuple(ssem.remember(normed) for ssem in self.ssems)  # type: ignore[operator]

    def forward(
        self,
        tokens: Tensor,
        memory: Sequence[Tensor],
        query_regions: Tensor,
        key_regions: Tensor,
        style: Tensor | None = None,
        key_mask: Tensor | None = None,
    ) -> Tensor:
        """(b n dim), what `remember` gave as (b m c) per layer, (b n), (b m), (b style_dim), (b m) -> (b n dim)."""
        tokens = self._place("tokens", tokens)
        for layer, (norm, ssem) in enumerate(zip(self.norms, self.ssems)):
            found = ssem.attend(norm(tokens), memory[layer], query_regions, key_regions, key_mask)  # type: ignore[operator]
            tokens = tokens + found if self.mlps else found
            if self.mixers:
                tokens = self.mixers[layer](tokens, self.positions)
            if self.mlps:
                tokens = self.mlps[layer](tokens, style)
        return tokens

    def _place(self, name: str, tokens: Tensor) -> Tensor:
        check_shape(name, tokens, "b", self.length or "n", self.dim)
        return tokens if self.positions is None else tokens + 0.3 * self.positions


@register_part
class StylePool(nn.Module):
    """Sums each reference up in one vector. The mean of these over references is the face's global style."""

    def __init__(self, dim: int, style_dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.spread = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, 2 * style_dim), nn.ReLU())
        self.gather = nn.Linear(2 * style_dim, style_dim)

    def forward(self, tokens: Tensor) -> Tensor:
        """(r m dim) -> (r style_dim)."""
        check_shape("tokens", tokens, "r", "m", self.dim)
        return self.gather(self.spread(tokens).mean(1))
