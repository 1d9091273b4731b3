"""Structure attention on stock flash attention, for any device.

Axes: b batch, h heads, n queries, e value size.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from vqfont.structure.bias import is_eager_cpu, token_major
from vqfont.structure.widening import Widening, pad, words

_SLICE = 3 * 2**20  # elements in one slice of the batch, which fit a last-level cache

# What scaled_dot_product_attention calls on the CPU. Called directly, they hand over the softmax's denominators.
_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
_flash_backward = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward


def flash_attention(q: Tensor, k: Tensor, v: Tensor, widening: Widening) -> Tensor:
    """Eq. 10, (b h n e)."""
    width = widening.width(q, v)
    if is_eager_cpu(q) and len(q) > _slice_size(q, k, v):
        return _SlicedFlash.apply(q, k, v, widening, width)
    wide = widening.whole(q, k, widening.extras(widening.means(q, k), width))
    return F.scaled_dot_product_attention(*wide, pad(v, width), scale=widening.scale)[..., : v.shape[-1]]


def _slice_size(*tensors: Tensor) -> int:
    """How many items of these tensors make a slice."""
    return max(1, _SLICE // max(1, sum(x.shape[1:].numel() for x in tensors)))


class _SlicedFlash(torch.autograd.Function):
    """Flash attention on each widened slice. Widening it again on the way back is cheaper than keeping it."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, widening: Widening, width: int) -> Tensor:
        out, log_totals, means = token_major(q, v.shape[-1]), [], widening.means(q, k)
        extras = widening.extras(means, width)
        for items, wide in widening.slices((q, k, v), extras, _slice_size(q, k, v)):
            wide_out, log_total = _flash(*wide, scale=widening.scale)
            out[items] = wide_out[..., : v.shape[-1]]
            log_totals.append(log_total)
        ctx.save_for_backward(q, k, v, out, torch.cat(log_totals), *means, *extras)
        ctx.widening = widening
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, out, log_totals, query_means, key_means, *extras = ctx.saved_tensors
        widening, d = ctx.widening, q.shape[-1]
        dq, dk, dv = (x.new_empty(x.shape) for x in (q, k, v))
        dbiases = q.new_empty(*widening.sides(q, k)[1].shape[:3], extras[0].shape[-1])
        for items, wide in widening.slices((q, k, v, out, dout), extras, _slice_size(q, k, v)):
            # With each head as an item of its own, the kernel writes its gradients in order.
            *inputs, wide_dout, log_total = (x.flatten(0, 1)[:, None] for x in (*wide, log_totals[items]))
            found = _flash_backward(wide_dout, *inputs, log_total, 0.0, False, scale=widening.scale)
            wide_dq, wide_dk, wide_dv = (x.view(like.shape) for x, like in zip(found, wide))
            dq[items], dk[items], dv[items] = wide_dq[..., :d], wide_dk[..., :d], wide_dv[..., : v.shape[-1]]
            words(dbiases, d)[items] = words(widening.sides(wide_dq, wide_dk)[1][..., d:], d)
        widening.add_gradients((query_means, key_means), dbiases, dq, dk)
        return dq, dk, dv, None, None
