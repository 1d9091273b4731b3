"""The Triton kernels against the explicit form: on the GPU if there is one, else in Triton's interpreter.

The interpreter must be chosen before Triton is imported, so test_triton.py runs this file in a process of its own.
"""

import os

import pytest
import torch

from vqfont.structure import SSEM, explicit_structure_attention, structure_attention
from vqfont.structure.attention import triton_op

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"

# The largest error, as a share of the largest exact value.
TOLERANCES = {"fp16": (torch.float16, 4e-3), "bf16": (torch.bfloat16, 3e-2), "fp32": (torch.float32, 2e-5)}
# Queries, keys, key size, value size, query regions, key regions, padded.
CASES = {
    "even": (128, 128, 32, 32, 3, 9, False),
    "padded": (131, 203, 40, 40, 4, 32, True),
    "odd": (37, 70, 20, 27, 17, 40, True),
    "wide": (64, 65, 64, 64, 4, 32, True),
    "long": (520, 40, 16, 16, 3, 4, False),  # the table takes a launch of its own
    "single": (1, 1, 128, 128, 1, 1, False),
}


@pytest.fixture(autouse=True)
def mended_interpreter(monkeypatch):
    """It would multiply bfloat16's raw bits as integers, and Triton 3.6's can't loop to an argument under NumPy 2.4."""
    if DEVICE != "cpu":
        return
    import triton.language as tl
    from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

    from vqfont.structure.attention import triton_kernels

    def widen(x):
        if x.dtype != tl.bfloat16:
            return x
        return TensorHandle((x.data.astype("uint32") << 16).view("float32"), tl.float32)

    def loop(start, stop, step):
        return range(start, stop.handle.data.item(), step)

    dot = InterpreterBuilder.create_dot
    monkeypatch.setattr(InterpreterBuilder, "create_dot", lambda s, a, b, *rest: dot(s, widen(a), widen(b), *rest))
    monkeypatch.setattr(triton_kernels, "range", loop, raising=False)


def problem(case, dtype):
    """Tokens that share a direction within their region, so that the bias counts. Padding holds NaN."""
    torch.manual_seed(0)
    n, m, d, e, r, s, padded = CASES[case]
    b, h = 3 if padded else 2, 2
    query_regions, key_regions = torch.randint(r, (b, n)), torch.randint(s, (b, m))
    q = (torch.randn(b, n, h, d) + torch.randn(r, h, d)[query_regions]).transpose(1, 2)
    k = (torch.randn(b, m, h, d) + torch.randn(s, h, d)[key_regions]).transpose(1, 2)
    v = torch.randn(b, h, m, e)
    options = {}
    if padded:
        mask = torch.rand(b, m) > 0.3
        mask[1] = torch.arange(m) >= 64  # a whole first tile of padding
        mask[2] = False
        k, v = (x.masked_fill(~mask[:, None, :, None], torch.nan) for x in (k, v))
        key_regions[~mask] = -1
        options["key_mask"] = mask.to(DEVICE)
    tensors = [x.to(DEVICE, dtype).requires_grad_() for x in (q, k, v)]
    bounds = {"max_query_regions": r, "max_key_regions": s}
    return tensors, (query_regions.to(DEVICE), key_regions.to(DEVICE)), options, bounds


@pytest.mark.parametrize("backend", ["triton", "portable"])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("precision", TOLERANCES)
def test_matches(precision, case, backend):
    dtype, tolerance = TOLERANCES[precision]
    tensors, regions, options, bounds = problem(case, dtype)
    exact_tensors = [x.detach().double().requires_grad_() for x in tensors]
    exact = explicit_structure_attention(*exact_tensors, *regions, **options)
    out = structure_attention(*tensors, *regions, **options, **bounds, backend=backend)
    dout = torch.randn_like(out)
    found = (out, *torch.autograd.grad(out, tensors, dout))
    wanted = (exact, *torch.autograd.grad(exact, exact_tensors, dout.double()))
    errors = [((x - y).abs().max() / y.abs().max().clamp(min=1)).item() for x, y in zip(found, wanted)]
    print(precision, case, backend, "errors of out, dq, dk, dv:", *(f"{error:.1e}" for error in errors))
    assert out.dtype == dtype
    assert all(error < tolerance for error in errors)


def test_labels_of_any_value():
    tensors, (query_regions, key_regions), _, bounds = problem("even", torch.float16)
    bounded = structure_attention(*tensors, query_regions, key_regions, **bounds, backend="triton")
    renamed = structure_attention(*tensors, query_regions * 2**40, key_regions - 7, backend="triton")
    torch.testing.assert_close(renamed, bounded)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("label", [-1, 9, 2**32])
def test_labels_out_of_bounds_give_nan(side, label):
    tensors, regions, _, bounds = problem("even", torch.float16)
    regions[side][1, 5] = label
    out = structure_attention(*tensors, *regions, **bounds, backend="triton")
    assert out[0].isfinite().all()
    assert out[1].isnan().all()


def test_operator_is_registered_correctly():
    tensors, regions, _, bounds = problem("even", torch.float16)
    arguments = (*tensors, *regions, None, *bounds.values(), 0.2)
    torch.library.opcheck(triton_op.forward, arguments, test_utils=("test_autograd_registration", "test_faketensor"))


def test_compiles_in_one_graph():
    torch.manual_seed(0)
    ssem = SSEM(64, 2, max_query_regions=4, max_key_regions=32, backend="triton").to(DEVICE)
    tokens = torch.randn(2, 80, 64, device=DEVICE)
    labels = torch.randint(4, (2, 80), device=DEVICE)

    def gradients(module):
        with torch.autocast(DEVICE, torch.bfloat16):
            out = module(tokens, tokens, labels, labels, labels > 0)
        return torch.autograd.grad(out.float().square().mean(), [ssem.to_q.weight, ssem.to_kv.weight])

    compiled = torch.compile(ssem, fullgraph=True, backend="inductor" if DEVICE == "cuda" else "aot_eager")
    for found, wanted in zip(gradients(compiled), gradients(ssem)):
        assert (found - wanted).abs().max() < 0.03 * wanted.abs().max()


@pytest.mark.parametrize("causal", [False, True])
def test_padded_and_later_queries_change_nothing(causal):
    tensors, regions, _, bounds = problem("even", torch.float32)
    options = {"query_mask": torch.rand(regions[0].shape, device=DEVICE) < 0.7, "causal": causal}
    out = structure_attention(*tensors, *regions, **options, **bounds, backend="triton")
    torch.testing.assert_close(out, explicit_structure_attention(*tensors, *regions, **options), atol=2e-3, rtol=0)
