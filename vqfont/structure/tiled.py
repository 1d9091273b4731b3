"""Attention for inference on the CPU: two matrix products around an exponential, on tiles that stay in the cache.

Unlike torch's flash kernel it leaves the values at their own size, multiplies bfloat16 natively, and looks for no
query's maximum unless the exponentials leave their range.

Axes: b batch, h heads, n queries, m keys, d head size, e value size.
"""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from vqfont.structure.bias import is_eager_cpu, needs_gradient
from vqfont.structure.widening import Widening, slice_size, token_major

_TILE = 2**21  # scores in a tile, at most
_SHARE = 2**19  # small items share a tile, up to this many scores for each thread
_SLICE = 2**20  # elements of widened q and k at a time
_LEAST_SCORES = 2**16  # for one item. With fewer, Python's share is too large
_QUERIES = 64  # a tile's queries come in multiples of this, or the products slow down
_LEAST_TOTAL, _MOST_TOTAL = 2.0**-60, 2.0**80  # a softmax's denominator between these has lost nothing to the range


def suits(q: Tensor, k: Tensor, v: Tensor) -> bool:
    """Whether tiles can take this call, and beat the flash kernel at it."""
    if not is_eager_cpu(q) or needs_gradient(q, k, v) or not q.dtype == k.dtype == v.dtype != torch.float16:
        return False
    (_, h, m, _), (items, queries) = k.shape, _tile(q, k)
    even = items * h % torch.get_num_threads() == 0  # the threads share a product out by whole heads
    return items > 0 and h * m * queries >= _LEAST_SCORES and (even or q.dtype == torch.bfloat16)


def plain(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """Eq. 7, (b h n e)."""
    return _attend(q, v, [(q, k)], scale)


def structured(q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
    """Eq. 10, (b h n e)."""
    extras, (items, _) = widening.extras(widening.means(q, k), widening.width(q)), _tile(q, k)
    slices = widening.slices((q, k), extras, items * max(1, slice_size(q, k, elements=_SLICE) // items))
    return _attend(q, v, (wide for _, wide in slices), widening.scale)


def _attend(q: Tensor, v: Tensor, slices: Iterable[Sequence[Tensor]], scale: float) -> Tensor:
    """`slices` gives q and k, perhaps widened, for a whole number of tiles' items at a time.

    Queries run along the last axis throughout, where the products are quick for any value size.
    """
    (_, h, m, e), n, (items, step), shift = v.shape, q.shape[2], _tile(q, v), False
    out, tile = token_major(q, e), q.new_empty(items * h * m * step)
    pairs = (pair for some_q, some_k in slices for pair in zip(some_q.split(items), some_k.split(items)))
    for (queries, keys), values, results in zip(pairs, v.split(items), out.mT.split(items)):
        queries, keys, values = queries.flatten(0, 1).mT, keys.flatten(0, 1), values.flatten(0, 1).mT
        for first in range(0, n, step):
            block, result = queries[..., first : first + step], results[..., first : first + step]
            scores = tile[: len(block) * m * block.shape[-1]].view(len(block), m, -1)
            totals = _exponentials(scores, keys, block, scale, shift)
            if not (shift or _in_range(totals)):
                shift = True  # for good: large scores seldom come alone
                totals = _exponentials(scores, keys, block, scale, shift)
            torch.div(torch.bmm(values, scores).view(result.shape), totals.unflatten(0, (-1, h)), out=result)
    return out


def _exponentials(scores: Tensor, keys: Tensor, queries: Tensor, scale: float, shift: bool) -> Tensor:
    """Fill `scores` (heads m n) with the softmax's numerators, and give its denominators (heads 1 n)."""
    scores.baddbmm_(keys, queries, beta=0, alpha=scale / math.log(2))
    if shift:
        scores -= scores.amax(1, keepdim=True)
    return scores.exp2_().sum(1, keepdim=True)


def _in_range(totals: Tensor) -> bool:
    least, most = totals.aminmax()
    return least.item() > _LEAST_TOTAL and most.item() < _MOST_TOTAL


def _tile(q: Tensor, k: Tensor) -> tuple[int, int]:
    """The items and queries in a tile. There are no queries if the keys are too many."""
    (b, h, n, _), m, threads = q.shape, k.shape[2], torch.get_num_threads()
    scores, even = max(1, h * m * n), threads // math.gcd(h, threads)
    items = even * max(1, _SHARE * threads // (even * scores))
    return min(b, max(1, min(items, _TILE // scores))), min(n, _TILE // max(1, h * m * _QUERIES) * _QUERIES)
