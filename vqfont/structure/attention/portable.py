"""Structure attention as stock flash attention on wider heads, for any device.

One side of q·k gains the one-hot of its region and the other the matching biases, so plain attention on the widened
heads is Eq. 10. The side with fewer regions gets the one-hots.

Axes: b batch, h heads, n queries, m keys, d head size, e value size.
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from vqfont.structure.attention.bias import Regions, bias_table

_DROPOUT_ROWS = 256


def flash_attention(
    q: Tensor, k: Tensor, v: Tensor, queries: Regions, keys: Regions, scale: float, *, padded: bool, dropout: float
) -> Tensor:
    """Eq. 10, (b h n e). If `padded`, the keys of the last region are zeros that get no weight."""
    table = bias_table(queries.mean(q), keys.mean(k), scale, padded=padded)
    width = _width(q, max(q.shape[-1] + min(queries.count, keys.count), v.shape[-1]))
    if queries.count <= keys.count:
        q, k = _widen(q, k, queries, keys, table.mT, width)
    else:
        k, q = _widen(k, q, keys, queries, table, width)
    return stock_attention(q, k, v, None, scale, dropout)


def stock_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float | None, dropout: float
) -> Tensor:
    """torch's attention, kept on paths whose memory is linear. `mask` is (b 1 1 m)."""
    attend = partial(F.scaled_dot_product_attention, attn_mask=mask, dropout_p=dropout, scale=scale)
    size, v = v.shape[-1], _pad(v, q.shape[-1]) if v.shape[-1] < q.shape[-1] else v
    if not dropout or q.is_cuda or q.shape[2] <= _DROPOUT_ROWS:
        return attend(q, k, v)[..., :size]
    # Only CUDA's kernels drop out without the score matrix. Elsewhere a few of its rows exist at a time.
    rows = [checkpoint(attend, part, k, v, use_reentrant=False) for part in q.split(_DROPOUT_ROWS, 2)]
    return torch.cat(rows, 2)[..., :size]


def _widen(x: Tensor, y: Tensor, few: Regions, many: Regions, biases: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """x with the one-hots of its `few` regions, and y with its regions' rows of `biases`."""
    gained = width - x.shape[-1]
    one_hots = _pad(few.one_hot(x.dtype), gained)[:, None].expand(-1, x.shape[1], -1, -1)
    return torch.cat([x, one_hots], -1), torch.cat([y, many.spread(_pad(biases, gained))], -1)


def _width(q: Tensor, least: int) -> int:
    """The size of a widened head, in whole 16-byte words. Flash kernels want one size for q, k and v."""
    width = least + -least % (4 if q.is_cpu and q.dtype.itemsize > 2 else 8)
    return width + 4 * (width % 16 == 12)  # matrix products take longer over 12 columns than over 16


def _pad(x: Tensor, width: int) -> Tensor:
    return F.pad(x, (0, width - x.shape[-1]))
