"""The Triton kernels as the torch operator `vqfont::structure_attention`. Triton is imported on the first call."""

import os
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from vqfont.structure.attention.bias import padding_bias
from vqfont.torch_internals import is_transforming

DTYPES = (torch.float16, torch.bfloat16, torch.float32)
MAX_HEAD_SIZE = 128
MAX_QUERY_REGIONS = 32
MAX_KEY_REGIONS = 64

_INSTALLED = find_spec("triton") is not None
# Triton builds its launcher on first use, with a C compiler and Python's headers.
_CAN_LAUNCH = bool(os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"))
_CAN_LAUNCH &= Path(sysconfig.get_path("include"), "Python.h").exists()
_OPTIONS = {"num_warps": 4, "enable_fp_fusion": True}
_MOST_POOLING_TILES = 4  # more tiles of queries than this share one table, which takes a launch of its own


def preferred(q: Tensor) -> bool:
    """Whether to use the kernels unasked: in half precision, where they were timed, on Ampere cards and later."""
    if not (_CAN_LAUNCH and q.is_cuda and q.dtype != torch.float32) or torch.version.hip:
        return False
    return torch.cuda.get_device_properties(q.device).major >= 8


def obstacle(q: Tensor, k: Tensor, v: Tensor, query_count: int, key_count: int) -> str | None:
    """What keeps the kernels from taking this call, if anything."""
    if not _INSTALLED:
        return "Triton is not installed"
    if q.dtype not in DTYPES or not q.dtype == k.dtype == v.dtype:
        return f"it takes one of float16, bfloat16 and float32, got {q.dtype}, {k.dtype} and {v.dtype}"
    if max(q.shape[-1], v.shape[-1]) > MAX_HEAD_SIZE:
        return f"it takes heads of up to {MAX_HEAD_SIZE} channels, got {q.shape[-1]} and {v.shape[-1]}"
    if query_count > MAX_QUERY_REGIONS or key_count > MAX_KEY_REGIONS:
        return (
            f"it takes {MAX_QUERY_REGIONS} query and {MAX_KEY_REGIONS} key regions, got {query_count} and {key_count}"
        )
    return None


def attend(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> Tensor:
    """The output of `forward`. Eager calls go round the operator, whose dispatch takes longer than the kernels."""
    if torch.compiler.is_compiling() or is_transforming() or type(q) is not Tensor:
        return forward(q, k, v, *others)[0]
    if torch.is_grad_enabled() and (q.requires_grad or k.requires_grad or v.requires_grad):
        return _Eager.apply(q, k, v, *others)
    return _launch_forward(q, k, v, *others)[0]


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        output = _launch_forward(*inputs)
        _keep(ctx, inputs, output)
        return output[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        return *_launch_backward(dout, *ctx.saved_tensors, ctx.scale), *[None] * 6  # type: ignore[call-arg]


def _launch_forward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    key_mask: Tensor | None,
    query_count: int,
    key_count: int,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """The output (b h n e), then what the backward pass needs. Labels are int64, in [0, count)."""
    from vqfont.structure.attention import triton_kernels as kernels

    results = _forward_outputs(q, k, v, query_regions, key_regions, key_mask, query_count, key_count, scale)
    out, log_totals, table, means, sizes = results
    b, h, n, _ = q.shape
    problem = _problem(q, query_regions, key_regions, key_mask, table)
    pooling = (*_matrix(q), *_matrix(k), table, means, sizes, query_count, key_count, padding_bias(scale, q.dtype))
    tiles = _tiles(q, v, tall=n > 64)
    count = -(-n // tiles["QUERIES"])
    with torch.cuda.device_of(q):
        if not (pool := count <= _MOST_POOLING_TILES):
            kernels.table_forward[(b * h,)](*pooling, *problem, **_table_tiles(q))
        kernels.attention_forward[b * h, count](
            *pooling, *_matrix(v), *_matrix(out), log_totals, scale, *problem, POOL=pool, **tiles
        )
    return results


def _launch_backward(
    dout: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    key_mask: Tensor | None,
    out: Tensor,
    log_totals: Tensor,
    table: Tensor,
    means: Tensor,
    sizes: Tensor,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """dq, dk and dv. No kernel uses atomics, so they are the same in every run."""
    from vqfont.structure.attention import triton_kernels as kernels

    dq, dk, dv = _backward_outputs(dout, q, k, v)
    b, h, n, _ = q.shape
    m = k.shape[2]
    dbias = _matrix(q.new_empty(b, h, m, table.shape[-1]))
    problem = _problem(q, query_regions, key_regions, key_mask, table)
    inputs = (*_matrix(q), *_matrix(k), *_matrix(v), table, *_matrix(out), *_matrix(dout), log_totals, scale)
    dq_and_dk, tiles = (*_matrix(dq), *_matrix(dk)), _tiles(q, v, tall=False)
    count = -(-n // tiles["QUERIES"]) + -(-m // tiles["KEYS"])
    with torch.cuda.device_of(q):
        kernels.attention_backward[b * h, count](*inputs, *dq_and_dk, *_matrix(dv), *dbias, *problem, **tiles)
        kernels.table_backward[(b * h,)](*dq_and_dk, *dbias, means, sizes, *problem, **_table_tiles(q))
    return dq, dk, dv


def _forward_outputs(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    query_regions: Tensor,
    key_regions: Tensor,
    key_mask: Tensor | None,
    query_count: int,
    key_count: int,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    b, h, n, d = q.shape
    r, s = _padded(query_count), _padded(key_count)
    return (
        _token_major(q, v.shape[-1]),
        q.new_empty(b, h, n, dtype=torch.float32),
        q.new_empty(b, h, s + 1, r),
        q.new_empty(b, h, r + s, _padded(d), dtype=torch.float32),
        q.new_empty(b, h, r + s, dtype=torch.float32),
    )


def _backward_outputs(dout: Tensor, q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return _token_major(q, q.shape[-1]), _token_major(k, k.shape[-1]), _token_major(v, v.shape[-1])


def _keep(ctx: Any, inputs: tuple, output: tuple) -> None:
    ctx.save_for_backward(*inputs[:6], *output)
    ctx.scale = inputs[-1]


def _save(ctx: Any, inputs: tuple, output: tuple) -> None:
    _keep(ctx, inputs, output)
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)


def _gradients(ctx: Any, dout: Tensor, *_: Tensor | None) -> tuple[Tensor | None, ...]:
    return *backward(dout, *ctx.saved_tensors, ctx.scale), *[None] * 6


forward = torch.library.custom_op("vqfont::structure_attention", _launch_forward, mutates_args=())
backward = torch.library.custom_op("vqfont::structure_attention_backward", _launch_backward, mutates_args=())
forward.register_fake(_forward_outputs)
backward.register_fake(_backward_outputs)
forward.register_autograd(_gradients, setup_context=_save)


def _token_major(like: Tensor, width: int) -> Tensor:
    """An empty (b h t width) that is laid out as (b t h width), so that joining the heads copies nothing."""
    b, h, t, _ = like.shape
    return like.new_empty_strided((b, h, t, width), (t * h * width, width, h * width, 1))


def _matrix(x: Tensor) -> tuple[Tensor, tuple[int, ...]]:
    """A tensor and its strides as the kernels take them."""
    unit = 1 if x.shape[-1] % 8 else 8
    b, h, t, d = x.stride()
    if d != 1 or (b | h | t) % unit:
        x = x.clone(memory_format=torch.contiguous_format)
        b, h, t, _ = x.stride()
    return x, (b // unit, h // unit, t // unit)


def _padded(size: int) -> int:
    """The least size of tile that holds `size`."""
    padded = 16
    while padded < size:
        padded *= 2
    return padded


def _problem(q: Tensor, query_regions: Tensor, key_regions: Tensor, key_mask: Tensor | None, table: Tensor) -> tuple:
    """The arguments that all kernels share, from `query_regions` to `S`."""
    _, h, n, d = q.shape
    mask = None if key_mask is None else key_mask.contiguous().view(torch.uint8)
    sizes = (h, n, key_regions.shape[1], d, _padded(d), table.shape[-1], table.shape[-2] - 1)
    return query_regions.contiguous(), key_regions.contiguous(), mask, *sizes


def _tiles(q: Tensor, v: Tensor, *, tall: bool) -> dict[str, int]:
    """Fixed tiles, so that nothing is tuned at run time. They fit the 99 KB of shared memory of the smaller cards."""
    row_bytes = _padded(max(q.shape[-1], v.shape[-1])) * q.element_size()
    if q.dtype == torch.float32:
        queries, keys, stages = (32, 32, 1) if row_bytes > 128 else (64, 64, 1)
    elif row_bytes > 128:
        queries, keys, stages = 64, 64, 2
    else:
        queries, keys, stages = 128 if tall else 64, 64, 3
    e = v.shape[-1]
    return {"E": e, "E_PAD": _padded(e), "QUERIES": queries, "KEYS": keys, "num_stages": stages, **_OPTIONS}


def _table_tiles(q: Tensor) -> dict[str, int]:
    narrow = _padded(q.shape[-1]) * q.element_size() <= 128
    return {"BLOCK": 64 if narrow else 32, "num_stages": 3 if narrow else 1, **_OPTIONS}
