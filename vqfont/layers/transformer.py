"""The codebook-lookup Transformer of section 3.2."""

import math

import torch
from einops import rearrange
from torch import Tensor, nn

from vqfont.layers.shapes import check_shape, to_grid, to_tokens
from vqfont.parts import register_part
from vqfont.structure.attention.functions import plain_attention


def learned_positions(length: int, dim: int) -> nn.Parameter:
    """(length dim), starting as random waves over the grid, so that neighbours start out alike."""
    side = math.ceil(math.sqrt(length))
    places = torch.stack([torch.arange(length) // side, torch.arange(length) % side], dim=1) / side
    return nn.Parameter(torch.cos(places @ (6 * torch.randn(2, dim)) + 2 * math.pi * torch.rand(dim)))


class SelfAttention(nn.Module):
    """Pre-norm self-attention, with positions added to the queries and keys but not to the values."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        if dim % heads:
            raise ValueError(f"dim must be a multiple of heads, got {dim} and {heads}")
        self.heads = heads
        self.norm = nn.LayerNorm(dim)
        self.to_qk, self.to_v, self.to_out = (
            nn.Linear(dim, 2 * dim, bias=False),
            nn.Linear(dim, dim),
            nn.Linear(dim, dim),
        )

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """(b n d), (n d) -> (b n d)."""
        normed = self.norm(tokens)
        q, k = rearrange(self.to_qk(normed + positions), "b n (two h d) -> two b h n d", two=2, h=self.heads).unbind()
        v = rearrange(self.to_v(normed), "b n (h d) -> b h n d", h=self.heads)
        return tokens + self.to_out(rearrange(plain_attention(q, k, v), "b h n d -> b n (h d)"))


class FeedForward(nn.Module):
    """A pre-norm MLP.

    Args:
        dim: Width of the tokens.
        hidden: Width of the hidden layer.
        local: First mix each token with its neighbours on a square grid, by a depthwise convolution.
        style_dim: Width of a style vector that scales and shifts the normalised tokens.
    """

    def __init__(self, dim: int, hidden: int, *, local: bool = False, style_dim: int = 0) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(dim, dim, 3, padding=1, groups=dim) if local else None
        self.norm = nn.LayerNorm(dim)
        self.modulation = nn.Linear(style_dim, 2 * dim) if style_dim else None
        self.mlp = nn.Sequential(nn.Linear(dim, hidden), nn.SiLU(), nn.Linear(hidden, dim))

    def forward(self, tokens: Tensor, style: Tensor | None = None) -> Tensor:
        """(b n d), (b style_dim) -> (b n d)."""
        normed = self.norm(tokens + to_tokens(self.neighbours(to_grid(tokens))) if self.neighbours else tokens)
        if self.modulation and style is not None:
            check_shape("style", style, len(tokens), self.modulation.in_features)
            scale, shift = self.modulation(style)[:, None].chunk(2, dim=-1)
            normed = torch.addcmul(shift, normed, 1 + scale)
        return tokens + self.mlp(normed)


@register_part
class LookupTransformer(nn.Module):
    """Predicts a codebook index for every token.

    Args:
        dim: Width of the tokens.
        codes: Size of the codebook.
        length: The most tokens that it will be given.
        depth: Number of layers.
        heads: Attention heads.
        hidden, local, style_dim: As for `FeedForward`.
        self_attention: Without it, a token sees only the neighbours that `local` mixes in.
    """

    def __init__(
        self,
        dim: int,
        codes: int,
        *,
        length: int = 256,
        depth: int = 15,
        heads: int = 8,
        hidden: int = 512,
        local: bool = False,
        style_dim: int = 0,
        self_attention: bool = True,
    ) -> None:
        super().__init__()
        self.positions = learned_positions(length, dim)
        self.attentions = nn.ModuleList(SelfAttention(dim, heads) for _ in range(depth * self_attention))
        self.mlps = nn.ModuleList(FeedForward(dim, hidden, local=local, style_dim=style_dim) for _ in range(depth))
        self.norm = nn.LayerNorm(dim)
        self.classifier = nn.Linear(dim, codes)

    def forward(self, tokens: Tensor, style: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """(b n d), (b style_dim) -> logits (b n codes) and the features (b n d) that they were read from."""
        length, dim = self.positions.shape
        check_shape("tokens", tokens, "b", "n", dim)
        if tokens.shape[1] > length:
            raise ValueError(f"this Transformer has positions for {length} tokens, got {tokens.shape[1]}")
        for layer, mlp in enumerate(self.mlps):
            if self.attentions:
                tokens = self.attentions[layer](tokens, self.positions[: tokens.shape[1]])
            tokens = mlp(tokens, style)
        features = self.norm(tokens)
        return self.classifier(features), features
