"""Structure attention on stock operators.

One side of q·k gains the one-hot of its region and the other the matching biases, so plain attention on the widened
heads is Eq. 10. In eager mode on the CPU the batch goes through in slices, so the widened copies never leave the cache.

Axes: b batch, h heads, n queries, m keys, d head size, e value size, w widened size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from vqfont.structure.bias import Regions, bias_table, is_eager_cpu

T = TypeVar("T")

# Elements of q, k and v in one slice of the batch, and scores in one bfloat16 block. Both fit a last-level cache.
_SLICE = 2**21
_BLOCK = 2**21

# What scaled_dot_product_attention calls on the CPU. Called directly, they hand over the softmax's denominators.
_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
_flash_backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward


@dataclass(frozen=True)
class Widening:
    """All that the widening of q and k depends on besides themselves. Padded keys are zeros, in the last region."""

    queries: Regions
    keys: Regions
    padded: bool
    scale: float

    def sides(self, of_queries: T, of_keys: T) -> tuple[T, T]:
        """Put first what belongs to the side with fewer regions, which gets the one-hots. Done twice, it is undone."""
        return (of_queries, of_keys) if self.queries.count <= self.keys.count else (of_keys, of_queries)

    def width(self, q: Tensor, v: Tensor) -> int:
        """Flash kernels want one size for q, k and v, in whole 16-byte words."""
        width = max(q.shape[-1] + min(self.queries.count, self.keys.count), v.shape[-1])
        return width + -width % (4 if q.is_cpu and q.dtype.itemsize > 2 else 8)

    def extras(self, q: Tensor, k: Tensor, width: int) -> tuple[Tensor, Tensor]:
        """The channels to append to q and k, (b h n w-d) and (b h m w-d)."""
        _, h, _, d = q.shape
        few, many = self.sides(self.queries, self.keys)
        table = bias_table(q, k, self.queries, self.keys, self.scale, padded=self.padded)
        one_hots = Regions(few.index, width - d).one_hot(q.dtype)[:, None].expand(-1, h, -1, -1)
        return self.sides(one_hots, many.spread(_pad(self.sides(table, table.mT)[1], width - d)))

    def add_gradients(self, q: Tensor, k: Tensor, dbiases: Tensor, dq: Tensor, dk: Tensor) -> None:
        """Add to contiguous dq and dk what comes back through `extras`. Autograd does this more slowly."""
        (few, x, dx), (many, y, dy) = self.sides((self.queries, q, dq), (self.keys, k, dk))
        shares = many.spread(many.mean(dbiases[..., : few.count]))
        dy.flatten(0, 1).baddbmm_(shares.flatten(0, 1), few.mean(x).flatten(0, 1))
        dx += few.spread((shares.mT @ y / few.sizes(torch.float32)).to(x.dtype))


def widened_attention(q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
    """Eq. 10, (b h n e)."""
    sliced, width = is_eager_cpu(q) and len(q) > _slice_size(q, k, v), widening.width(q, v)
    if sliced and _needs_gradient(q, k, v):
        return _SlicedFlash.apply(q, k, v, widening)
    extras = widening.extras(q, k, width)
    if not sliced:
        wide_q, wide_k = (torch.cat(pair, dim=-1) for pair in zip((q, k), extras))
        return stock_attention(wide_q, wide_k, _pad(v, width), widening.scale)[..., : v.shape[-1]]
    out = _empty_output(q, v)
    for items, wide in _widened_slices(q, k, v, extras):
        out[items] = stock_attention(*wide, widening.scale)[..., : v.shape[-1]]
    return out


def stock_attention(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """Flash attention, except for bfloat16 inference on the CPU, where that runs no faster than in float32.

    There it is two matrix products around a softmax, on blocks of bounded size.
    """
    if not (is_eager_cpu(q) and q.dtype == k.dtype == v.dtype == torch.bfloat16) or _needs_gradient(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, scale=scale)
    b, h, n, _ = q.shape
    rows = max(1, _BLOCK // (h * k.shape[2]))
    step = max(1, rows // n)
    out = _empty_output(q, v)
    for first in range(0, b, step):
        items = slice(first, first + step)
        keys, values = k[items].flatten(0, 1).mT, v[items].flatten(0, 1)
        for start in range(0, n, rows):
            block = q[items, :, start : start + rows].flatten(0, 1)
            scores = torch.baddbmm(block.new_empty(()), block, keys, beta=0, alpha=scale)
            out[items, :, start : start + rows] = (scores.softmax(-1) @ values).unflatten(0, (-1, h))
    return out


class _SlicedFlash(torch.autograd.Function):
    """Flash attention on each widened slice. Widening it again on the way back is cheaper than keeping it."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
        out, log_totals, extras = _empty_output(q, v), [], widening.extras(q, k, widening.width(q, v))
        for items, wide in _widened_slices(q, k, v, extras):
            wide_out, log_total = _flash(*wide, scale=widening.scale)
            out[items] = wide_out[..., : v.shape[-1]]
            log_totals.append(log_total)
        ctx.save_for_backward(q, k, v, out, torch.cat(log_totals), *extras)
        ctx.widening = widening
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, out, log_totals, *extras = ctx.saved_tensors
        widening, d = ctx.widening, q.shape[-1]
        dq, dk, dv, dbiases = (x.new_empty(x.shape) for x in (q, k, v, widening.sides(*extras)[1]))
        for items, wide in _widened_slices(q, k, v, extras):
            wide_dout, wide_out = (_pad(x[items], widening.width(q, v)) for x in (dout, out))
            wide_dq, wide_dk, wide_dv = _flash_backward(
                wide_dout, *wide, wide_out, log_totals[items], 0.0, False, scale=widening.scale
            )
            dq[items], dk[items], dv[items] = wide_dq[..., :d], wide_dk[..., :d], wide_dv[..., : v.shape[-1]]
            dbiases[items] = widening.sides(wide_dq, wide_dk)[1][..., d:]
        widening.add_gradients(q, k, dbiases, dq, dk)
        return dq, dk, dv, None


def _widened_slices(
    q: Tensor, k: Tensor, v: Tensor, extras: Sequence[Tensor]
) -> Iterator[tuple[slice, tuple[Tensor, Tensor, Tensor]]]:
    """Each slice of the batch with its widened q, k and v, which overwrite those of the slice before."""
    step, d = _slice_size(q, k, v), q.shape[-1]
    buffers = [x.new_zeros(step, *x.shape[1:3], d + extras[0].shape[-1]) for x in (q, k, v)]
    for first in range(0, len(q), step):
        items = slice(first, first + step)
        wide_q, wide_k, wide_v = (buffer[: len(q) - first] for buffer in buffers)
        wide_q[..., :d], wide_q[..., d:] = q[items], extras[0][items]
        wide_k[..., :d], wide_k[..., d:] = k[items], extras[1][items]
        wide_v[..., : v.shape[-1]] = v[items]
        yield items, (wide_q, wide_k, wide_v)


def _slice_size(q: Tensor, k: Tensor, v: Tensor) -> int:
    return max(1, _SLICE // max(1, sum(x.shape[1:].numel() for x in (q, k, v))))


def _empty_output(q: Tensor, v: Tensor) -> Tensor:
    """Laid out as (b n h e), so that joining the heads copies nothing."""
    b, h, n, _ = q.shape
    return q.new_empty(b, n, h, v.shape[-1]).transpose(1, 2)


def _needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(x.requires_grad for x in tensors)


def _pad(x: Tensor, width: int) -> Tensor:
    return F.pad(x, (0, width - x.shape[-1]))
