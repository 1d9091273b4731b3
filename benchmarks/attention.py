"""Structure attention against its peers. Every peer but plain attention is first checked to give the same result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention.flex_attention import flex_attention

from benchmarks.timing import Call, against, compare, graphed, table
from vqfont.structure import explicit_structure_attention, structure_attention
from vqfont.structure.attention.bias import Regions, bias_table

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
PLAIN = "Plain attention, no SSEM"
_compile = partial(torch.compile, fullgraph=True, dynamic=False)


@dataclass(frozen=True)
class Shape:
    batch: int
    heads: int
    queries: int
    keys: int
    head_size: int
    query_regions: int
    key_regions: int

    def __str__(self) -> str:
        return f"batch {self.batch}, {self.heads} heads of {self.head_size}, {self.queries}×{self.keys}"


PAPER = Shape(32, 8, 256, 768, 32, 3, 9)
BASE = Shape(32, 3, 256, 480, 40, 3, 12)
OTHERS = Shape(1, 8, 256, 768, 32, 3, 9), Shape(2, 8, 2048, 2048, 64, 20, 20)


def eager(device: torch.device) -> None:
    """The attention of the paper and of the shipped model, then a single item and long sequences."""
    base = replace(BASE, batch=256) if device.type == "cuda" else BASE
    for shape in (PAPER, base, *OTHERS):
        tensors, peers = _problem(shape, device)
        del peers["FlexAttention"]
        _report(f"Attention, {shape}", tensors, peers)


def compiled(device: torch.device) -> None:
    """The paper's shape under torch.compile, which on the CPU needs a C++ compiler."""
    tensors, peers = _problem(PAPER, device)
    rivals = {name: _compile(peers[name]) for name in ("Portable", "Triton") if name in peers}
    _report(f"Compiled attention, {PAPER}", tensors, {PLAIN: peers[PLAIN], **rivals})


def flexible(device: torch.device) -> None:
    """FlexAttention, which is always compiled. It has no backward pass on the CPU."""
    tensors, peers = _problem(PAPER, device)
    names = (PLAIN, "Portable", "Triton", "FlexAttention")
    _report(f"FlexAttention, {PAPER}", tensors, {name: peers[name] for name in names if name in peers})


def _problem(shape: Shape, device: torch.device) -> tuple[list[Tensor], dict[str, Attention]]:
    torch.manual_seed(0)
    b, h, n, m = shape.batch, shape.heads, shape.queries, shape.keys
    dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
    tensors = [torch.randn(b, h, t, shape.head_size, device=device, dtype=dtype) for t in (n, m, m)]
    rows = torch.randint(shape.query_regions, (b, n), device=device)
    columns = torch.randint(shape.key_regions, (b, m), device=device)
    queries, keys = Regions(rows, shape.query_regions), Regions(columns, shape.key_regions)
    scale = shape.head_size**-0.5

    def key_bias(q: Tensor, k: Tensor) -> Tensor:
        return keys.spread(bias_table(queries.mean(q), keys.mean(k), scale, padded=False).mT * scale)

    def masked(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(q, k, v, queries.one_hot(dtype)[:, None] @ key_bias(q, k).mT)

    def flex(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
        return flex_attention(q, k, v, lambda score, item, head, x, y: score + bias[item, head, y, rows[item, x]])

    # Two graphs, because the CPU's FlexAttention can't read a tensor that its own graph computes.
    compiled_flex, compiled_bias = _compile(flex), _compile(key_bias)

    labels = {"query_regions": rows, "key_regions": columns}
    fused = partial(structure_attention, **labels, max_query_regions=queries.count, max_key_regions=keys.count)
    peers: dict[str, Attention] = {
        PLAIN: F.scaled_dot_product_attention,
        "Portable": partial(fused, backend="portable"),
    }
    if device.type == "cuda":
        peers["Triton"] = partial(fused, backend="triton")
    peers["Stock attention with a bias mask"] = masked
    peers["FlexAttention"] = lambda q, k, v: compiled_flex(q, k, v, compiled_bias(q, k))
    peers["Explicit"] = partial(explicit_structure_attention, **labels)
    return tensors, peers


def _report(title: str, tensors: list[Tensor], peers: dict[str, Attention]) -> None:
    device = tensors[0].device
    wanted = peers["Portable"](*tensors)
    dout = torch.randn_like(wanted)
    for name in peers.keys() - {PLAIN}:
        torch.testing.assert_close(
            peers[name](*tensors), wanted, atol=max(1e-4, 4 * torch.finfo(wanted.dtype).eps), rtol=0
        )

    def step(attention: Attention) -> None:
        leaves = [x.detach().requires_grad_() for x in tensors]
        torch.autograd.grad(attention(*leaves), leaves, dout)

    trainable = [name for name in peers if device.type == "cuda" or name != "FlexAttention"]
    calls: dict[str, dict[str, Call]] = {
        "Forward": {name: partial(attention, *tensors) for name, attention in peers.items()},
        "With backward": {name: partial(step, peers[name]) for name in trainable},
    }
    columns = {heading: compare(rivals, device) for heading, rivals in calls.items()}
    if device.type == "cuda":
        for heading, rivals in calls.items():
            # The explicit form waits for the GPU to count its regions, which a graph can't do.
            graphs = {name: graphed(call) for name, call in rivals.items() if name != "Explicit"}
            columns[f"{heading}, CUDA graph"] = compare(graphs, device)
    rows = ([name, *(against(seconds, name, PLAIN) for seconds in columns.values())] for name in peers)
    table(f"{title}, {str(wanted.dtype).removeprefix('torch.')}", ["", *columns], rows)
