"""The Structure-level Style Enhancement Module (VQ-Font, section 3.3).

Axes: b batch, h heads, n queries, m reference tokens, d head size.
"""

from einops import rearrange
from torch import Tensor, nn

from vqfont.structure.attention.bias import blank
from vqfont.structure.attention.functions import (
    Backend,
    attention_maps,
    check_inputs,
    plain_attention,
    structure_attention,
)


class SSEM(nn.Module):
    """Multi-head cross-attention that favours the reference regions which match a query's region as a whole.

    It holds the four projections, and no residual or norm.

    Args:
        dim: Width of the queries and the output.
        heads: Number of heads.
        head_dim: Size of a head. The default is dim / heads.
        reference_dim: Width of the references. The default is dim.
        scale: Multiplies the scores. The default is head_dim ** -0.5; the paper has dim ** -0.5.
        max_query_regions: See `structure_attention`.
        max_key_regions: See `structure_attention`.
        structure: False makes it plain cross-attention with the same parameters.
        dropout: The share of attention weights to drop in training mode.
        backend: See `structure_attention`.
    """

    def __init__(
        self,
        dim: int,
        heads: int,
        *,
        head_dim: int | None = None,
        reference_dim: int | None = None,
        scale: float | None = None,
        max_query_regions: int | None = None,
        max_key_regions: int | None = None,
        structure: bool = True,
        dropout: float = 0.0,
        backend: Backend = "auto",
    ) -> None:
        super().__init__()
        if heads < 1 or (head_dim is None and dim % heads):
            raise ValueError(f"dim {dim} does not divide into {heads} heads: change one, or give head_dim")
        inner = dim if head_dim is None else heads * head_dim
        self.heads = heads
        self.scale = scale
        self.max_query_regions = max_query_regions
        self.max_key_regions = max_key_regions
        self.structure = structure
        self.dropout = dropout
        self.backend = backend
        self.to_q = nn.Linear(dim, inner)
        self.to_kv = nn.Linear(dim if reference_dim is None else reference_dim, 2 * inner)
        self.to_out = nn.Linear(inner, dim)

    def forward(
        self,
        queries: Tensor,
        references: Tensor,
        query_regions: Tensor,
        key_regions: Tensor,
        key_mask: Tensor | None = None,
        *,
        query_mask: Tensor | None = None,
        causal: bool = False,
    ) -> Tensor:
        """(b n dim), (b m reference_dim), integer labels (b n) and (b m) -> (b n dim).

        The masks, (b m) and (b n), are true for real tokens. With `causal`, no output depends on later queries.
        """
        memory = self.remember(references)
        return self.attend(queries, memory, query_regions, key_regions, key_mask, query_mask=query_mask, causal=causal)

    def remember(self, references: Tensor) -> Tensor:
        """(b m reference_dim) -> keys and values (b m 2·h·d), token by token, so they can be cached and joined."""
        _check_tokens("references", references, self.to_kv.in_features)
        return self.to_kv(references)

    def attend(
        self,
        queries: Tensor,
        memory: Tensor,
        query_regions: Tensor,
        key_regions: Tensor,
        key_mask: Tensor | None = None,
        *,
        query_mask: Tensor | None = None,
        causal: bool = False,
    ) -> Tensor:
        """`forward`, given what `remember` made of the references."""
        q, k, v = self._heads(queries, memory)
        dropout = self.dropout if self.training else 0.0
        if self.structure:
            out = structure_attention(
                q,
                k,
                v,
                query_regions,
                key_regions,
                self.scale,
                key_mask=key_mask,
                query_mask=query_mask,
                causal=causal,
                dropout=dropout,
                max_query_regions=self.max_query_regions,
                max_key_regions=self.max_key_regions,
                backend=self.backend,
            )
        else:
            key_mask, query_mask = check_inputs(q, k, v, query_regions, key_regions, self.scale, key_mask, query_mask)
            out = plain_attention(blank(q, query_mask), k, v, self.scale, key_mask=key_mask, dropout=dropout)
            out = blank(out, query_mask)
        return self.to_out(rearrange(out, "b h n d -> b n (h d)"))

    def attention_maps(
        self,
        queries: Tensor,
        references: Tensor,
        query_regions: Tensor,
        key_regions: Tensor,
        key_mask: Tensor | None = None,
        *,
        query_mask: Tensor | None = None,
        causal: bool = False,
        structure: bool | None = None,
    ) -> Tensor:
        """The weights (b h n m) that `forward` applies. `structure` overrides the module's setting, as in Fig. 8."""
        q, k, _ = self._heads(queries, self.remember(references))
        structure = self.structure if structure is None else structure
        return attention_maps(
            q,
            k,
            query_regions,
            key_regions,
            self.scale,
            key_mask=key_mask,
            query_mask=query_mask,
            causal=causal,
            structure=structure,
        )

    def _heads(self, queries: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        _check_tokens("queries", queries, self.to_q.in_features)
        _check_tokens("memory", memory, self.to_kv.out_features)
        q = rearrange(self.to_q(queries), "b n (h d) -> b h n d", h=self.heads)
        k, v = rearrange(memory, "b m (two h d) -> two b h m d", two=2, h=self.heads).unbind()
        return q, k, v


def _check_tokens(name: str, tokens: Tensor, width: int) -> None:
    if tokens.ndim != 3 or tokens.shape[-1] != width:
        raise ValueError(f"{name} must be (batch, tokens, {width}), got {tuple(tokens.shape)}")
