"""Attention with the structure-level bias of VQ-Font (Yao et al., AAAI 2024, Eq. 6-10), fused and explicit.

Axes: b batch, h heads, n queries, m keys, d head size, e value size.
"""

from typing import Literal

import torch
from torch import Tensor

from vqfont.structure.attention import tiles, triton_op
from vqfont.structure.attention.bias import Regions, blank, is_eager_cpu, numbered
from vqfont.structure.attention.causal import causal_heads
from vqfont.structure.attention.portable import flash_attention, stock_attention

type Backend = Literal["auto", "portable", "triton"]


def structure_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    scale: float | None = None,
    *,
    key_mask: Tensor | None = None,
    query_mask: Tensor | None = None,
    causal: bool = False,
    dropout: float = 0.0,
    max_query_regions: int | None = None,
    max_key_regions: int | None = None,
    backend: Backend = "auto",
) -> Tensor:
    """Attention in which each score gains the mean score between its query's region and its key's region.

    It holds only a tile of the scores at a time.

    Args:
        q: (b h n d).
        k: (b h m d).
        v: (b h m e).
        query_regions: (b n) integer labels, of any values and in any arrangement.
        key_regions: (b m) likewise. They have nothing to do with the queries' labels.
        scale: Multiplies the scores. The default is d ** -0.5.
        key_mask: (b m) bool or integer, true for real keys. Others may hold anything. An item with none gives zeros.
        query_mask: (b n) likewise. Padded queries count in no region's mean, and give zeros.
        causal: A query's region counts only up to that query, so no output depends on later queries. All keys are seen.
        dropout: The share of attention weights to drop.
        max_query_regions: A promise that the labels lie in [0, bound). With both bounds, shapes are static and
            a GPU is never waited for. A broken promise is a ValueError in eager mode on the CPU, and NaN elsewhere.
        max_key_regions: The same for the real keys.
        backend: "portable" runs on stock operators, and "triton" on our CUDA kernels. "auto" takes the kernels
            for half precision on a CUDA GPU, and is otherwise portable. So is any call with `causal` or `dropout`.

    Returns:
        (b h n e).
    """
    key_mask, query_mask = check_inputs(q, k, v, query_regions, key_regions, scale, key_mask, query_mask)
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    q, k, v = _autocast(blank(q, query_mask)), _autocast(k), _autocast(v)
    query_index, query_count = numbered(
        query_regions if query_mask is None else query_regions * query_mask, max_query_regions
    )
    if query_mask is not None:  # the padding is one more region, and labels that were out of range stay so
        query_index = torch.where(query_mask, query_index + (query_index >= query_count), query_count)
        query_count += 1
    key_index, key_count = numbered(key_regions, max_key_regions)
    if _takes_triton(backend, q, k, v, query_count, key_count) and not (causal or dropout):
        out = triton_op.attend(q, k, v, query_index, key_index, key_mask, query_count, key_count, scale)
        return blank(out, query_mask)
    outside = _outside(query_index, query_count, None, "query") | _outside(key_index, key_count, key_mask, "key")
    key_mask = _unless_full(key_mask)
    queries, keys = Regions.of(query_index, query_count), Regions.of(key_index, key_count, key_mask)
    k, v = blank(k, key_mask), blank(v, key_mask)
    if causal:
        out = plain_attention(*causal_heads(q, k, query_index, keys), v, scale, key_mask=key_mask, dropout=dropout)
    elif not dropout and tiles.suits(q, k, v, keys):
        out = tiles.tiled_attention(q, k, v, queries, keys, scale, padded=key_mask is not None)
    else:
        out = flash_attention(q, k, v, queries, keys, scale, padded=key_mask is not None, dropout=dropout)
    out = blank(out, query_mask)
    return out if is_eager_cpu(q) else out.masked_fill(outside[:, None, None, None], torch.nan)


def plain_attention(
    q: Tensor, k: Tensor, v: Tensor, scale: float | None = None, *, key_mask: Tensor | None = None, dropout: float = 0.0
) -> Tensor:
    """Eq. 7, with the arguments of `structure_attention` and its treatment of padding."""
    key_mask = _unless_full(key_mask)
    if key_mask is None:
        return stock_attention(q, k, v, None, scale, dropout)
    mask = (key_mask | ~key_mask.any(1, keepdim=True))[:, None, None]
    return stock_attention(q, blank(k, key_mask), blank(v, key_mask), mask, scale, dropout)


def attention_maps(
    q: Tensor,
    k: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    scale: float | None = None,
    *,
    key_mask: Tensor | None = None,
    query_mask: Tensor | None = None,
    causal: bool = False,
    structure: bool = True,
) -> Tensor:
    """The attention weights (b h n m), computed as the paper writes them. `structure=False` leaves out Eq. 8-9.

    The arguments are those of `structure_attention`. Padded keys get no weight.
    """
    key_mask, query_mask = check_inputs(q, k, k, query_regions, key_regions, scale, key_mask, query_mask)
    real = torch.ones_like(key_regions, dtype=torch.bool) if key_mask is None else key_mask
    scores = blank(q, query_mask) @ blank(k, key_mask).mT * (q.shape[-1] ** -0.5 if scale is None else scale)  # Eq. 6
    if structure:
        wide = torch.promote_types(scores.dtype, torch.float32)
        peers = query_regions[:, :, None] == query_regions[:, None]  # (b n n): the queries that each one averages
        peers = peers if query_mask is None else peers & query_mask[:, None]
        rows = (peers.tril() if causal else peers).to(wide)[:, None]
        columns = (Regions.of(key_regions, None).one_hot(wide) * real[..., None])[:, None]
        row_shares, column_shares = rows / rows.sum(-1, True).clamp(min=1), columns / columns.sum(-2, True).clamp(min=1)
        means = row_shares @ (scores.to(wide) @ column_shares)  # Eq. 8
        scores = scores + (means @ columns.mT).to(scores.dtype)  # Eq. 9
    if key_mask is None:
        return blank(scores.softmax(-1), query_mask)
    padding = ~key_mask[:, None, None]
    weights = scores.masked_fill(padding, torch.finfo(scores.dtype).min).softmax(-1).masked_fill(padding, 0)
    return blank(weights, query_mask)


def explicit_structure_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    scale: float | None = None,
    *,
    key_mask: Tensor | None = None,
    query_mask: Tensor | None = None,
    causal: bool = False,
) -> Tensor:
    """Eq. 10 from the whole score matrix: the plain path that `structure_attention` is checked against."""
    key_mask, query_mask = check_inputs(q, k, v, query_regions, key_regions, scale, key_mask, query_mask)
    maps = attention_maps(
        q, k, query_regions, key_regions, scale, key_mask=key_mask, query_mask=query_mask, causal=causal
    )
    return maps @ blank(v, key_mask)


def check_inputs(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    scale: float | None,
    key_mask: Tensor | None,
    query_mask: Tensor | None,
) -> tuple[Tensor | None, Tensor | None]:
    """Raise ValueError unless the arguments fit `structure_attention`. Returns the two masks as booleans."""
    if not (q.ndim == k.ndim == v.ndim == 4) or (
        q.shape[:2] != k.shape[:2] or q.shape[3] != k.shape[3] or k.shape[:3] != v.shape[:3]
    ):
        shapes = f"{tuple(q.shape)}, {tuple(k.shape)} and {tuple(v.shape)}"
        raise ValueError(f"q, k and v must be (b h n d), (b h m d) and (b h m e), got {shapes}")
    b, n, m = q.shape[0], q.shape[2], k.shape[2]
    if n == 0 or m == 0:
        raise ValueError(f"attention needs at least one query and one key, got {n} and {m}")
    for name, labels, length in (("query_regions", query_regions, n), ("key_regions", key_regions, m)):
        if labels.shape != (b, length) or labels.is_floating_point():
            raise ValueError(f"{name} must be integers of shape {(b, length)}, got {_describe(labels)}")
    for name, mask, length in (("key_mask", key_mask, m), ("query_mask", query_mask, n)):
        if mask is not None and (mask.shape != (b, length) or mask.is_floating_point()):
            raise ValueError(f"{name} must be booleans or integers of shape {(b, length)}, got {_describe(mask)}")
    if scale is not None and not scale > 0:
        raise ValueError(f"scale must be positive, got {scale}")
    return None if key_mask is None else key_mask.bool(), None if query_mask is None else query_mask.bool()


def _takes_triton(backend: Backend, q: Tensor, k: Tensor, v: Tensor, query_count: int, key_count: int) -> bool:
    if backend == "triton":
        if reason := triton_op.obstacle(q, k, v, query_count, key_count):
            raise ValueError(f"the Triton back end can't run: {reason}. Use backend='portable'")
        return True
    if backend not in ("auto", "portable"):
        raise ValueError(f"backend must be 'auto', 'portable' or 'triton', got {backend!r}")
    return backend == "auto" and triton_op.preferred(q) and not triton_op.obstacle(q, k, v, query_count, key_count)


def _outside(labels: Tensor, bound: int, mask: Tensor | None, side: str) -> Tensor:
    """(b): the items with a label outside [0, bound). Where it costs nothing to look, they are an error."""
    outside = (labels < 0) | (labels >= bound)
    outside = outside if mask is None else outside & mask
    if is_eager_cpu(labels) and outside.any():
        label = int(labels[outside][0])
        raise ValueError(f"{side}_regions holds the label {label}, but max_{side}_regions allows 0 to {bound - 1}")
    return outside.any(1)


def _unless_full(key_mask: Tensor | None) -> Tensor | None:
    return None if key_mask is None or (is_eager_cpu(key_mask) and key_mask.all()) else key_mask


def _autocast(x: Tensor) -> Tensor:
    """Cast as autocast does for stock attention."""
    if x.dtype != torch.float64 and not x.is_meta and torch.is_autocast_enabled(x.device.type):
        return x.to(torch.get_autocast_dtype(x.device.type))
    return x


def _describe(x: Tensor) -> str:
    return f"{x.dtype} of shape {tuple(x.shape)}"
