"""Structure attention on stock operators.

One side of q·k gains the one-hot of its region and the other the matching biases, so plain attention on the widened
heads is Eq. 10. In eager mode on the CPU the batch goes through in slices, so the widened copies never leave the cache.

Axes: b batch, h heads, n queries, m keys, d head size, e value size, w widened size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from vqfont.structure.bias import Regions, bias_table, blank, is_eager_cpu

# Elements of q, k and v in one slice of the batch, and scores in one bfloat16 block. Both fit a last-level cache.
_SLICE = 2**21
_BLOCK = 2**21

# What scaled_dot_product_attention calls on the CPU. Called directly, they hand over the softmax's denominators.
_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
_flash_backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward


@dataclass(frozen=True)
class Widening:
    """All that the widening of q, k and v depends on besides themselves."""

    queries: Regions
    keys: Regions
    key_mask: Tensor | None
    scale: float

    def __getitem__(self, items: slice) -> "Widening":
        mask = None if self.key_mask is None else self.key_mask[items]
        return replace(self, queries=self.queries[items], keys=self.keys[items], key_mask=mask)

    def width(self, q: Tensor, v: Tensor) -> int:
        """Flash kernels want one size for q, k and v, in whole 16-byte words."""
        width = max(q.shape[-1] + min(self.queries.count, self.keys.count), v.shape[-1])
        return width + -width % (4 if q.is_cpu and q.dtype.itemsize > 2 else 8)

    def extras(self, q: Tensor, k: Tensor, width: int) -> tuple[Tensor, Tensor]:
        """The channels to append to q and k, (b h n w-d) and (b h m w-d). Padded keys must be blank."""
        _, h, _, d = q.shape
        table = bias_table(q, k, self.queries, self.keys, self.scale, padded=self.key_mask is not None)

        def pair(few: Regions, many: Regions, rows: Tensor) -> tuple[Tensor, Tensor]:
            one_hot = Regions(few.index, width - d).one_hot(q.dtype)
            return one_hot[:, None].expand(-1, h, -1, -1), many.spread(_pad(rows, width - d))

        if self.queries.count <= self.keys.count:
            return pair(self.queries, self.keys, table.mT)
        k_extra, q_extra = pair(self.keys, self.queries, table)
        return q_extra, k_extra


def widened_attention(q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
    """Eq. 10, (b h n e)."""
    if is_eager_cpu(q) and len(q) > _slice_size(q, k, v):
        if _needs_gradient(q, k, v):
            return _SlicedFlash.apply(q, k, v, widening)
        out = _empty_output(q, v)
        for items, wide, _, _ in _widened_slices(q, k, v, widening):
            out[items] = stock_attention(*wide, widening.scale)[..., : v.shape[-1]]
        return out
    k, v, width = blank(k, widening.key_mask), blank(v, widening.key_mask), widening.width(q, v)
    wide_q, wide_k = (torch.cat(pair, dim=-1) for pair in zip((q, k), widening.extras(q, k, width)))
    return stock_attention(wide_q, wide_k, _pad(v, width), widening.scale)[..., : v.shape[-1]]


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
        out, log_totals = _empty_output(q, v), []
        for items, wide, _, _ in _widened_slices(q, k, v, widening):
            wide_out, log_total = _flash(*wide, scale=widening.scale)
            out[items] = wide_out[..., : v.shape[-1]]
            log_totals.append(log_total)
        ctx.save_for_backward(q, k, v, out, torch.cat(log_totals))
        ctx.widening = widening
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, out, log_totals = ctx.saved_tensors
        dq, dk, dv = (torch.empty_like(x) for x in (q, k, v))
        d, width, scale = q.shape[-1], ctx.widening.width(q, v), ctx.widening.scale
        for items, wide, leaves, extras in _widened_slices(q, k, v, ctx.widening, track=True):
            wide_dq, wide_dk, wide_dv = _flash_backward(
                _pad(dout[items], width), *wide, _pad(out[items], width), log_totals[items], 0.0, False, scale=scale
            )
            side = 0 if extras[0].requires_grad else 1  # the other is the one-hot
            pooled_dq, pooled_dk = torch.autograd.grad(extras[side], leaves, (wide_dq, wide_dk)[side][..., d:])
            torch.add(wide_dq[..., :d], pooled_dq, out=dq[items])
            torch.add(wide_dk[..., :d], pooled_dk, out=dk[items])
            dv[items] = blank(wide_dv[..., : v.shape[-1]], ctx.widening[items].key_mask)
        return dq, dk, dv, None


def _widened_slices(
    q: Tensor, k: Tensor, v: Tensor, widening: Widening, *, track: bool = False
) -> Iterator[tuple[slice, list[Tensor], list[Tensor], tuple[Tensor, Tensor]]]:
    """Each slice of the batch with its widened q, k and v, which overwrite those of the slice before.

    Then come its q and k, and the channels appended to them, which are differentiable if `track`.
    """
    step, width = _slice_size(q, k, v), widening.width(q, v)
    buffers = [x.new_zeros(step, *x.shape[1:3], width) for x in (q, k, v)]
    for first in range(0, len(q), step):
        items = slice(first, first + step)
        part = widening[items]
        narrow = q[items], blank(k[items], part.key_mask), blank(v[items], part.key_mask)
        wide = [buffer[: len(x)] for buffer, x in zip(buffers, narrow)]
        for buffer, x in zip(wide, narrow):
            buffer[..., : x.shape[-1]] = x
        leaves = [x.detach().requires_grad_(track) for x in narrow[:2]]
        with torch.set_grad_enabled(track):
            extras = part.extras(leaves[0], leaves[1], width)
        for buffer, extra in zip(wide, extras):
            buffer[..., q.shape[-1] :] = extra
        yield items, wide, leaves, extras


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
