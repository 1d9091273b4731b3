"""Attention for inference on the CPU: two matrix products around an exponential, on tiles that stay in the cache.

Unlike torch's flash kernel it leaves the values at their own size, multiplies bfloat16 natively, and looks for no
query's maximum unless the exponentials leave their range.

Axes: b batch, h heads, n queries, m keys, d head size, e value size, w widened size.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from vqfont.structure.bias import is_eager_cpu, needs_gradient
from vqfont.structure.widening import Widening, slice_size, token_major

_TILE = 2**21  # scores in a tile, at most
_SLICE = 2**20  # elements of widened q and k beside it
_LEAST_TILE = 2**16  # with fewer scores, Python's share is too large
_QUERIES = 64  # a tile's queries come in multiples of this, or the products slow down
_LEAST_TOTAL, _MOST_TOTAL = 2.0**-60, 2.0**80  # a softmax's denominator between these has lost nothing to the range


def suits(q: Tensor, k: Tensor, v: Tensor) -> bool:
    """Whether tiles can take this call, and beat the flash kernel at it."""
    if not is_eager_cpu(q) or needs_gradient(q, k, v) or not q.dtype == k.dtype == v.dtype != torch.float16:
        return False
    (b, h, m, _), queries = k.shape, _queries(q, k)
    if h % torch.get_num_threads() and q.dtype != torch.bfloat16:  # the threads share a product out by whole heads
        return False
    return b > 0 and h * m * queries >= _LEAST_TILE


def plain(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """Eq. 7, (b h n e)."""
    return _attend(q, v, zip(q.mT, k), scale)


def structured(q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
    """Eq. 10, (b h n e)."""
    extras = widening.extras(widening.means(q, k), widening.width(q))
    slices = widening.slices((q, k), extras, slice_size(q, k, elements=_SLICE))
    return _attend(q, v, (item for _, (wide_q, wide_k) in slices for item in zip(wide_q.mT, wide_k)), widening.scale)


def _attend(q: Tensor, v: Tensor, items: Iterable[tuple[Tensor, Tensor]], scale: float) -> Tensor:
    """`items` gives each item's queries (h w n) and keys (h m w).

    Queries run along the last axis throughout, where the products are quick for any value size.
    """
    (_, h, m, e), n, step, shift = v.shape, q.shape[2], _queries(q, v), False
    out, tile = token_major(q, e), q.new_empty(h * m * step)
    for (queries, keys), values, results in zip(items, v.mT, out.mT):
        for first in range(0, n, step):
            block = queries[..., first : first + step]
            scores = tile[: h * m * block.shape[-1]].view(h, m, -1)
            totals = _exponentials(scores, keys, block, scale, shift)
            if not (shift or _in_range(totals)):
                shift = True  # for good: large scores seldom come alone
                totals = _exponentials(scores, keys, block, scale, shift)
            torch.div(torch.bmm(values, scores), totals, out=results[..., first : first + step])
    return out


def _exponentials(scores: Tensor, keys: Tensor, queries: Tensor, scale: float, shift: bool) -> Tensor:
    """Fill `scores` (h m n) with the softmax's numerators, and give its denominators (h 1 n)."""
    scores.baddbmm_(keys, queries, beta=0, alpha=scale / math.log(2))
    if shift:
        scores -= scores.amax(1, keepdim=True)
    return scores.exp2_().sum(1, keepdim=True)


def _in_range(totals: Tensor) -> bool:
    least, most = totals.aminmax()
    return least.item() > _LEAST_TOTAL and most.item() < _MOST_TOTAL


def _queries(q: Tensor, k: Tensor) -> int:
    """Queries in a tile, or 0 if there are too many keys."""
    (_, h, n, _), m = q.shape, k.shape[2]
    return min(n, _TILE // max(1, h * m * _QUERIES) * _QUERIES)
