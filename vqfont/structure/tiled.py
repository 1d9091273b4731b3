"""Attention for inference on the CPU: two matrix products around an exponential, on tiles that stay in the cache.

Unlike torch's flash kernel it leaves the values at their own size, multiplies bfloat16 natively, and looks for no
row's maximum unless the exponentials leave their range.

Axes: b batch, h heads, n queries, m keys, d head size, e value size.
"""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from vqfont.structure.bias import is_eager_cpu, needs_gradient
from vqfont.structure.widening import Widening, token_major

_TILE = 2**21  # scores in a tile, at most
_LEAST_TILE = 2**16  # with fewer, Python's share is too large
_ROWS = 64  # a tile's queries come in multiples of this, or the products slow down
_LEAST_TOTAL, _MOST_TOTAL = 2.0**-60, 2.0**80  # a softmax's denominator between these has lost nothing to the range


def suits(q: Tensor, k: Tensor, v: Tensor) -> bool:
    """Whether tiles can take this call, and beat the flash kernel at it."""
    if not is_eager_cpu(q) or needs_gradient(q, k, v) or not q.dtype == k.dtype == v.dtype != torch.float16:
        return False
    (b, h, m, _), rows = k.shape, _rows(q, k)
    if h % torch.get_num_threads() and q.dtype != torch.bfloat16:  # the threads share a product out by whole heads
        return False
    return b > 0 and h * rows * m >= _LEAST_TILE


def plain(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """Eq. 7, (b h n e)."""
    return _attend(q, k, v, zip(q, k), scale)


def structured(q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
    """Eq. 10, (b h n e)."""
    slices = widening.slices((q, k), widening.extras(widening.means(q, k), widening.width(q)))
    return _attend(q, k, v, (item for _, wide in slices for item in zip(*wide)), widening.scale)


def _attend(q: Tensor, k: Tensor, v: Tensor, items: Iterable[Sequence[Tensor]], scale: float) -> Tensor:
    """`items` gives each item's queries and keys, which may be wider than q and k."""
    (_, h, m, e), rows, shift = v.shape, _rows(q, k), False
    out, tile = token_major(q, e), q.new_empty(h * rows * m)
    for (queries, keys), values, results in zip(items, v, out):
        for block, result in zip(queries.split(rows, 1), results.split(rows, 1)):
            scores = tile[: h * block.shape[1] * m].view(h, m, -1)
            totals = _exponentials(scores, keys, block, scale, shift)
            if not (shift or _in_range(totals)):
                shift = True  # for good: large scores seldom come alone
                totals = _exponentials(scores, keys, block, scale, shift)
            result.copy_(torch.bmm(values.mT, scores).div_(totals).mT)
    return out


def _exponentials(scores: Tensor, keys: Tensor, queries: Tensor, scale: float, shift: bool) -> Tensor:
    """Fill `scores` (h m rows) with the softmax's numerators, and give its denominators (h 1 rows)."""
    scores.baddbmm_(keys, queries.mT, beta=0, alpha=scale / math.log(2))
    if shift:
        scores -= scores.amax(1, keepdim=True)
    return scores.exp2_().sum(1, keepdim=True)


def _in_range(totals: Tensor) -> bool:
    least, most = totals.aminmax()
    return least.item() > _LEAST_TOTAL and most.item() < _MOST_TOTAL


def _rows(q: Tensor, k: Tensor) -> int:
    """Queries in a tile, or 0 if there are too many keys."""
    (_, h, n, _), m = q.shape, k.shape[2]
    return min(n, _TILE // max(1, h * m * _ROWS) * _ROWS)
