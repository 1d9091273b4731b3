"""Attention on the CPU: stock matrix products around an exponential, on tiles of scores that stay in the cache.

A tile starts out as the bias, and the product of q and k is added to it. That costs hardly more than clearing it would,
so no head is widened. Unlike torch's flash kernel, tiles multiply bfloat16 natively, and look for no query's maximum
unless the exponentials leave their range.

Queries run along the last axis, where the products are quick for any head size. Scores are logarithms to base 2.
Tensors are cut into tiles before the loops, since each tile drives Python out of the cache.

Axes: b batch, h heads, n queries, m keys, d head size, e value size, s key regions, c channels of any kind,
g the heads of all items in a tile.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from vqfont.structure.bias import Regions, bias_table, is_eager_cpu, needs_gradient, token_major

_TILE = 2**21  # scores in a tile, at most
_SHARE = 2**19  # small items share a tile, up to this many scores for each thread
_LEAST_SCORES = 2**18  # in a tile. With fewer, Python's share is too large
_MOST_REGIONS = 128  # on either side. With more, the bias would near the size of the score matrix
_QUERIES = 64  # a tile's queries come in multiples of this, or the products slow down
_LEAST_TOTAL, _MOST_TOTAL = 2.0**-60, 2.0**80  # a softmax's denominator between these has lost nothing to the range
_BITS = 1 / math.log(2)


def suits(q: Tensor, k: Tensor, v: Tensor, regions: int = 0) -> bool:
    """Whether tiles can take this call, and beat the flash kernel at it. `regions` counts those of the fuller side."""
    if not is_eager_cpu(q) or not q.dtype == k.dtype == v.dtype != torch.float16 or regions > _MOST_REGIONS:
        return False
    (_, h, n, d), m, (items, queries, _) = q.shape, k.shape[2], _Tiling.of(q, k)
    if items * h * m * queries < _LEAST_SCORES or m * n < (m + n) * d:  # or q and k outweigh the scores
        return False
    if q.dtype == torch.bfloat16:
        return not needs_gradient(q, k, v)  # rounded scores are too coarse for gradients
    # Without a bias, flash is as quick. The threads share a product out by whole heads.
    return regions > 0 and items * h % torch.get_num_threads() == 0


def plain(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """Eq. 7, (b h n e), without gradients."""
    return _attend(_Tiling.of(q, k), q, k, v, scale, None)[0]


def structured(q: Tensor, k: Tensor, v: Tensor, queries: Regions, keys: Regions, padded: bool, scale: float) -> Tensor:
    """Eq. 10, (b h n e). If `padded`, the keys of the last region are zeros that get no weight."""
    table = bias_table(queries.mean(q), keys.mean(k), scale, padded=padded).mT * (scale * _BITS)
    rows = (table.flatten(1, 2) @ queries.one_hot(q.dtype).mT).unflatten(1, table.shape[1:3])
    return _BiasedAttention.apply(q, k, v, rows, keys.index, scale)


class _Bias(NamedTuple):
    rows: Tensor  # (b h s n)
    regions: Tensor  # (b m), each key's row


class _Tiling(NamedTuple):
    """A tile has so many `items`, with all their heads and keys, and one of their `blocks` of so many `queries`."""

    items: int
    queries: int
    blocks: int

    @classmethod
    def of(cls, q: Tensor, k: Tensor) -> "_Tiling":
        """There are no queries if the keys are too many."""
        (b, h, n, _), m, threads = q.shape, k.shape[2], torch.get_num_threads()
        scores, even = max(1, h * m * n), threads // math.gcd(h, threads)
        items = min(even * max(1, _SHARE * threads // (even * scores)), _TILE // scores)
        queries = min(n, _TILE // max(1, h * m * _QUERIES) * _QUERIES)
        return cls(min(b, max(1, items)), queries, math.ceil(n / max(1, queries)))

    def by_query(self, x: Tensor) -> Sequence[Tensor]:
        """(b h c n) -> a view of each tile's items and queries."""
        parts = x.split(self.items)
        return parts if self.blocks == 1 else [block for part in parts for block in part.split(self.queries, 3)]

    def by_item(self, x: Tensor) -> list[Tensor]:
        """(b h ...) -> (g ...) for each tile."""
        return [part for part in _joined(x.split(self.items)) for _ in range(self.blocks)]


class _Scores:
    """Indexed by tile, `scale * x @ y.mT` plus a bias, as (g m n). Each tile's result overwrites the one before.

    x is (b h m c) and y is (b h n c).
    """

    def __init__(self, tiling: _Tiling, x: Tensor, y: Tensor, scale: float, bias: _Bias | None) -> None:
        self.scale, self.xs, self.ys = scale, tiling.by_item(x), _joined(tiling.by_query(y.mT))
        shapes = [(len(part), x.shape[2], part.shape[2]) for part in self.ys]
        room = x.new_empty(math.prod(shapes[0]))
        rooms = {shape: room[: math.prod(shape)].view(shape) for shape in set(shapes)}
        self.rooms, self.fills = [rooms[shape] for shape in shapes], []
        if bias:
            b, h, s, _ = bias.rows.shape
            firsts = s * (torch.arange(b * h, dtype=torch.int32) % (tiling.items * h)).view(b, h, 1)
            rows, picks = _joined(tiling.by_query(bias.rows)), tiling.by_item(firsts + bias.regions.int()[:, None])
            self.fills = list(zip(_joined(rows), _joined(picks), _joined(self.rooms)))

    def __getitem__(self, tile: int) -> Tensor:
        if self.fills:
            rows, picks, room = self.fills[tile]
            torch.index_select(rows, 0, picks, out=room)
        return self.rooms[tile].baddbmm_(self.xs[tile], self.ys[tile], beta=bool(self.fills), alpha=self.scale)


def _attend(
    tiling: _Tiling, q: Tensor, k: Tensor, v: Tensor, scale: float, bias: _Bias | None
) -> tuple[Tensor, list[tuple[Tensor | float, Tensor]]]:
    """The result, and for each tile what was taken off its scores and the sum of their exponentials, (g 1 n)."""
    scores, out = _Scores(tiling, k, q, scale * _BITS, bias), token_major(q, v.shape[-1])
    shift, denominators = False, []
    for tile, (values, result) in enumerate(zip(tiling.by_item(v.mT), tiling.by_query(out.mT))):
        maxima: Tensor | float = 0
        if not shift:
            weights = scores[tile].exp2_()
            totals = weights.sum(1, keepdim=True)
            shift = not _in_range(totals)  # for good: large scores seldom come alone
        if shift:
            weights = scores[tile]
            maxima = weights.amax(1, keepdim=True)
            totals = weights.sub_(maxima).exp2_().sum(1, keepdim=True)
        result.copy_(torch.bmm(values, weights).div_(totals).view_as(result))
        denominators.append((maxima, totals))
    return out, denominators


class _BiasedAttention(torch.autograd.Function):
    """`_attend`, with a backward pass that works each tile's scores out again."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, rows: Tensor, regions: Tensor, scale: float) -> Tensor:
        ctx.tiling, ctx.scale = _Tiling.of(q, k), scale
        out, ctx.denominators = _attend(ctx.tiling, q, k, v, scale, _Bias(rows, regions))
        ctx.save_for_backward(q, k, v, rows, regions, out)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        (q, k, v, rows, regions, out), tiling, scale = ctx.saved_tensors, ctx.tiling, ctx.scale
        scores = _Scores(tiling, k, q, scale * _BITS, _Bias(rows, regions))
        # The softmax takes the same amount off the gradients of all a query's scores: a bias with one region.
        centring = _Bias((out * dout).sum(3)[:, :, None] * -scale, torch.zeros_like(regions))
        dweights = _Scores(tiling, v, dout, scale, centring)
        dq, (dk, dv, drows) = token_major(q, q.shape[-1]), (x.new_empty(x.shape) for x in (k, v, rows))
        by_query = zip(tiling.by_query(dq.mT), tiling.by_query(drows), ctx.denominators)
        by_item = zip(tiling.by_item(dk), tiling.by_item(dv), tiling.by_item(regions[:, None]))
        for tile, ((dqueries, dbias, (maxima, totals)), (dkeys, dvalues, index)) in enumerate(zip(by_query, by_item)):
            weights = scores[tile].sub_(maxima + totals.log2()).exp2_()
            dproducts, accumulate = dweights[tile].mul_(weights), tile % tiling.blocks > 0
            dvalues.baddbmm_(weights, dweights.ys[tile].mT, beta=accumulate)
            dkeys.baddbmm_(dproducts, scores.ys[tile].mT, beta=accumulate)
            dqueries.copy_(torch.bmm(scores.xs[tile].mT, dproducts).view_as(dqueries))
            dbias.copy_(Regions(index, rows.shape[2]).sum(dproducts.unflatten(0, dbias.shape[:2])))
        return dq, dk, dv, drows.div_(scale * _BITS), None, None


def _joined(parts: Sequence[Tensor]) -> list[Tensor]:
    """Each with its first two axes as one."""
    return [part.flatten(0, 1) for part in parts]


def _in_range(totals: Tensor) -> bool:
    least, most = totals.aminmax()
    return least.item() > _LEAST_TOTAL and most.item() < _MOST_TOTAL
