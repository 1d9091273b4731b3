"""Structure attention for inference on a CPU, an item or two at a time, so that the scores stay in the cache.

A tile of scores starts out as the bias, and the product of q and k is added to it, so no head is widened.
Queries run along the last axis, where the products are quick for any head size. Scores are logarithms to base 2.

Axes: b batch, h heads, n queries, m keys, e value size, s key regions.
"""

import math

import torch
from torch import Tensor

from vqfont.structure.attention.bias import Regions, bias_table, is_eager_cpu

_SCORES = 2**16, 2**21  # in a tile. With fewer, Python's share is too large, and more would not stay in the cache
_TOTALS = 2.0**-60, 2.0**60  # a softmax's denominator between these has lost nothing to the range of float32
_BITS = 1 / math.log(2)


def suits(q: Tensor, k: Tensor, v: Tensor, keys: Regions) -> bool:
    """Whether tiles can take this call, and beat the flash kernel at it."""
    if not is_eager_cpu(q) or not q.dtype == k.dtype == v.dtype == torch.float32:
        return False
    if torch.is_grad_enabled() and (q.requires_grad or k.requires_grad or v.requires_grad):
        return False
    (b, h, n, _), m, items = q.shape, k.shape[2], _items(q)
    return b >= items and _SCORES[0] <= items * h * n * m <= _SCORES[1] and keys.count <= m // 8


def tiled_attention(
    q: Tensor, k: Tensor, v: Tensor, queries: Regions, keys: Regions, scale: float, *, padded: bool
) -> Tensor:
    """Eq. 10, (b h n e). If `padded`, the keys of the last region are zeros that get no weight."""
    (b, h, n, _), m, items = q.shape, k.shape[2], _items(q)
    table = bias_table(queries.mean(q), keys.mean(k), scale, padded=padded).mT * (scale * _BITS)
    biases = table.flatten(1, 2) @ queries.one_hot(q.dtype).mT  # (b h·s n)
    rows = keys.index[:, None] + keys.count * (torch.arange(b * h) % (items * h)).view(b, h, 1)
    room, out, totals = q.new_empty(items * h, m, n), q.new_empty(b, h, v.shape[-1], n), q.new_empty(b, h, 1, n)
    tiles = list(zip(*(whole.split(items) for whole in (q, k, v, biases, rows, out, totals))))

    def attend(tile: tuple[Tensor, ...], *, shift: bool) -> None:
        q, k, v, biases, rows, out, totals = (part.flatten(0, 1) for part in tile)
        scores = room[: len(q)]
        torch.index_select(biases, 0, rows.view(-1), out=scores.view(-1, n))
        scores.baddbmm_(k, q.mT, alpha=scale * _BITS)
        if shift:
            scores.sub_(scores.amax(1, keepdim=True))
        torch.sum(scores.exp2_(), 1, keepdim=True, out=totals)
        torch.bmm(v.mT, scores, out=out)

    for tile in tiles:
        attend(tile, shift=False)  # few scores are so large that their maximum is worth looking for
    if not _in_range(totals):
        for tile in tiles:
            if not _in_range(tile[-1]):
                attend(tile, shift=True)
    return out.div_(totals).mT


def _items(q: Tensor) -> int:
    """How many items make a tile. The threads share a product out by whole heads."""
    return torch.get_num_threads() // math.gcd(q.shape[1], torch.get_num_threads())


def _in_range(totals: Tensor) -> bool:
    return torch.equal(totals.clamp(*_TOTALS), totals)
