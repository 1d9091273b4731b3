import itertools

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

from vqfont.structure import SSEM, attention_maps, explicit_structure_attention, structure_attention
from vqfont.structure.attention.functions import plain_attention

quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)


def problem(b=2, h=2, n=7, m=11, d=4, e=4, r=3, s=4, dtype=torch.float64, token_major=False, seed=0):
    torch.manual_seed(seed)
    q, k, v = (torch.randn(b, t, h, width, dtype=dtype).transpose(1, 2) for t, width in ((n, d), (m, d), (m, e)))
    tensors = [(x if token_major else x.contiguous()).requires_grad_() for x in (q, k, v)]
    return *tensors, torch.randint(r, (b, n)), torch.randint(s, (b, m))


problems = st.builds(
    problem,
    **{name: st.integers(1, most) for name, most in {"b": 4, "h": 3, "n": 20, "m": 30, "d": 9, "e": 14}.items()},
    r=st.integers(1, 6),
    s=st.integers(1, 6),
    token_major=st.booleans(),
    seed=st.integers(0, 99),
)


def with_gradients(attention, inputs, **options):
    out = attention(*inputs, **options)
    dout = torch.arange(out.numel()).view(out.shape).cos().to(out.dtype)
    return out, *torch.autograd.grad(out, inputs[:3], dout)


def assert_exact(found, wanted):
    torch.testing.assert_close(found, wanted, atol=1e-9, rtol=0)


class Operators(TorchDispatchMode):
    """Records the operators that run, and the largest tensor that any of them returns."""

    def __init__(self):
        super().__init__()
        self.names, self.largest = set(), 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        self.names.add(operator.overloadpacket.__name__)
        for x in result if isinstance(result, tuple | list) else [result]:
            if isinstance(x, torch.Tensor):
                self.largest = max(self.largest, x.numel())
        return result


def test_explicit_form_is_the_papers():
    q, k, v, rows, columns = problem(b=1, h=1)
    patch = q[0, 0] @ k[0, 0].T / 2
    reweighted = patch.clone()
    for i, j in itertools.product(rows.unique(), columns.unique()):
        block = (rows[0] == i)[:, None] & (columns[0] == j)
        reweighted[block] += patch[block].mean()
    assert_exact(explicit_structure_attention(q, k, v, rows, columns)[0, 0], reweighted.softmax(-1) @ v[0, 0])
    assert_exact(attention_maps(q, k, rows, columns, structure=False)[0, 0], patch.softmax(-1))


@quick
@given(problems, st.booleans(), st.booleans(), st.sampled_from([None, 0.05, 2.0, 30.0]))
def test_fused_matches_explicit(inputs, padded, bounded, scale):
    options = {"scale": scale, "key_mask": torch.rand(inputs[4].shape) > 0.4 if padded else None}
    bounds = {"max_query_regions": 6, "max_key_regions": 7} if bounded else {}
    wanted = with_gradients(explicit_structure_attention, inputs, **options)
    assert_exact(with_gradients(structure_attention, inputs, **options, **bounds), wanted)
    with torch.inference_mode():
        assert_exact(structure_attention(*inputs, **options, **bounds), wanted[0])


@pytest.mark.parametrize(("r", "s"), [(3, 400), (400, 3), (400, 400)])
def test_hundreds_of_regions(r, s):
    inputs = problem(n=300, m=310, r=r, s=s)
    assert_exact(with_gradients(structure_attention, inputs), with_gradients(explicit_structure_attention, inputs))


@quick
@given(problems)
def test_order_of_keys_does_not_matter(inputs):
    q, k, v, rows, columns = inputs
    order = torch.randperm(k.shape[2])
    shuffled = structure_attention(q, k[:, :, order], v[:, :, order], rows, columns[:, order])
    assert_exact(shuffled, structure_attention(*inputs))


@quick
@given(problems, st.lists(st.integers(-(2**62), 2**62), min_size=6, max_size=6, unique=True))
def test_labels_can_be_renamed(inputs, names):
    q, k, v, rows, columns = inputs
    names = torch.tensor(names)
    assert_exact(structure_attention(q, k, v, names[rows], names.flip(0)[columns]), structure_attention(*inputs))


@quick
@given(problems)
def test_one_key_region_is_plain_attention(inputs):
    q, k, v, rows, columns = inputs
    assert_exact(structure_attention(q, k, v, rows, columns * 0), F.scaled_dot_product_attention(q, k, v))


def test_a_region_for_each_token_doubles_the_scores():
    q, k, v, _, _ = problem()
    out = structure_attention(q, k, v, torch.arange(7).expand(2, -1), torch.arange(11).expand(2, -1), 0.3)
    assert_exact(out, F.scaled_dot_product_attention(q, k, v, scale=0.6))


@pytest.mark.parametrize(
    "attention",
    [structure_attention, explicit_structure_attention, lambda *inputs, **mask: plain_attention(*inputs[:3], **mask)],
)
def test_padding_is_ignored_whatever_it_holds(attention):
    q, k, v, rows, columns = problem()
    mask = torch.arange(11) < torch.tensor([[6], [0]])
    dirty = [x.detach().masked_fill(~mask[:, None, :, None], torch.nan).requires_grad_() for x in (k, v)]
    out, dq, dk, dv = with_gradients(attention, (q, *dirty, rows, columns), key_mask=mask)
    short = with_gradients(attention, (q[:1], k[:1, :, :6], v[:1, :, :6], rows[:1], columns[:1, :6]))
    assert_exact((out[:1], dq[:1], dk[:1, :, :6], dv[:1, :, :6]), short)
    assert not any(x.any() for x in (out[1], dq[1], dk[1], dv[1], dk[0, :, 6:], dv[0, :, 6:]))


@pytest.mark.parametrize("batch", [1, 8])
@pytest.mark.parametrize("padded", [False, True])
def test_flash_runs_the_papers_shape_without_a_score_matrix(batch, padded):
    inputs = problem(batch, 8, 256, 768, 32, 32, 3, 9, torch.float32)
    mask = torch.rand(batch, 768) > 0.2 if padded else None
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION), Operators() as ran:
        with_gradients(structure_attention, inputs, key_mask=mask)
    flash = "_scaled_dot_product_flash_attention_for_cpu"
    assert {flash, flash + "_backward"} <= ran.names
    assert ran.largest < batch * 8 * 256 * 768 / 5
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION), torch.no_grad(), Operators() as ran:
        structure_attention(*inputs, key_mask=mask)
    assert ran.largest <= 2**21  # one tile, whatever the batch


def test_memory_is_linear_in_keys_even_as_their_regions_multiply():
    def largest(m):
        inputs = problem(b=1, n=256, m=m, s=m // 8, dtype=torch.float32)
        with Operators() as ran:
            with_gradients(structure_attention, inputs)
        return ran.largest

    assert largest(8000) <= 4 * largest(2000) < 256 * 8000 / 4


def test_the_papers_shape_matches_explicit():
    inputs, mask = problem(4, 8, 256, 768, 32, 32, 3, 9), torch.rand(4, 768) > torch.tensor([[0], [0.3], [1], [0]])
    found = with_gradients(structure_attention, inputs, key_mask=mask)
    assert_exact(found, with_gradients(explicit_structure_attention, inputs, key_mask=mask))


@torch.no_grad()
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("gain", [1, 12, -12])  # large scores leave the range of an exponential, either way
@pytest.mark.parametrize("padded", [False, True])
def test_inference_on_tiles_matches_explicit(threads, gain, padded):
    q, k, v, *regions = problem(b=3, h=3, n=130, m=200, d=16, e=12, s=9, token_major=padded)
    q, k = q.detach().clone(), k.detach().clone()
    q[1], k[1] = gain * (q[1] + abs(gain) // 4), k[1] + abs(gain) // 4
    mask = torch.rand(3, 200) < torch.tensor([[0.7], [1.0], [0.0]]) if padded else None
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.no_grad(), Operators() as seen:
            found = structure_attention(q.float(), k.float(), v.float(), *regions, key_mask=mask)
    finally:
        torch.set_num_threads(before)
    wanted = explicit_structure_attention(q, k, v, *regions, key_mask=mask)
    torch.testing.assert_close(found.double(), wanted, atol=1e-3 if abs(gain) > 1 else 1e-5, rtol=0)
    assert "exp2_" in seen.names and ("amax" in seen.names) == (abs(gain) > 1 or padded)


def test_bfloat16():
    q, k, v, *labels = problem(b=5, n=150, m=23, d=8, e=8, dtype=torch.bfloat16, token_major=True)
    mask, wide = torch.rand(5, 23) > torch.tensor([[0.3]] * 4 + [[1]]), (q.double(), k.double(), v.double())
    found = structure_attention(q, k, v, *labels, key_mask=mask), plain_attention(q, k, v)
    wanted = explicit_structure_attention(*wide, *labels, key_mask=mask), F.scaled_dot_product_attention(*wide)
    for mine, exact in zip(found, wanted):
        assert (mine - exact).norm() < 0.01 * exact.norm()


@pytest.mark.parametrize(
    ("n", "m", "r", "s"), [(256, 768, 3, 9), (2048, 2048, 3, 9), (64, 20_000, 3, 9), (512, 768, 3, 700)]
)
def test_no_tensor_outgrows_the_widened_heads(n, m, r, s):
    inputs = problem(b=2, h=8, n=n, m=m, d=8, r=r, s=s, dtype=torch.float32)
    with Operators() as ran:
        with_gradients(structure_attention, inputs)
    assert ran.largest <= 2 * inputs[1].numel()


@pytest.mark.filterwarnings("ignore")  # torch warns of tracing, and of operators that it loops over
def test_traces_and_transforms_follow_new_labels():
    def bounded(*inputs):
        return structure_attention(*inputs, max_query_regions=3, max_key_regions=4)

    seen, (q, *rest) = ([x.detach() for x in problem(seed=seed)] for seed in (0, 1))
    wanted = explicit_structure_attention(q.requires_grad_(), *rest)
    if hasattr(torch.jit, "trace"):
        assert_exact(torch.jit.trace(bounded, seen)(q, *rest), wanted)
    assert_exact(torch.vmap(bounded)(q[:, None], *(x[:, None] for x in rest))[:, 0], wanted)
    assert_exact(torch.func.grad(lambda q: bounded(q, *rest).sum())(q), torch.autograd.grad(wanted.sum(), q)[0])


def test_labels_out_of_bounds_never_pass_silently():
    q, k, v, rows, columns = problem()
    columns[1, 2] = 4

    def bounded(key_mask=None):
        return structure_attention(q, k, v, rows, columns, key_mask=key_mask, max_query_regions=3, max_key_regions=4)

    with pytest.raises(ValueError, match="key_regions holds the label 4"):
        bounded()
    assert bounded(columns < 4).isfinite().all()
    out = torch.compile(bounded, fullgraph=True, backend="eager")()
    assert out[0].isfinite().all()
    assert out[1].isnan().all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"q": torch.zeros(2, 7, 4)}, "q, k and v"),
        ({"v": torch.zeros(2, 2, 10, 4)}, "q, k and v"),
        ({"query_regions": torch.zeros(2, 7)}, "query_regions must be integers"),
        ({"key_regions": torch.zeros(2, 7, dtype=torch.long)}, "key_regions"),
        ({"key_mask": torch.ones(2, 11)}, "key_mask"),
        ({"scale": 0.0}, "scale"),
        ({"backend": "cuda"}, "backend"),
    ],
)
def test_wrong_arguments(change, message):
    arguments = dict(zip(["q", "k", "v", "query_regions", "key_regions"], problem()))
    with pytest.raises(ValueError, match=message):
        structure_attention(**arguments | change)


@pytest.mark.parametrize("structure", [True, False])
def test_ssem_applies_its_maps_to_references_encoded_apart(structure):
    torch.manual_seed(0)
    ssem = SSEM(10, 3, head_dim=4, reference_dim=6, scale=0.7, structure=structure).double()
    queries, references = torch.randn(2, 5, 10).double(), torch.randn(2, 8, 6).double()
    labels = torch.randint(2, (2, 5)), torch.randint(3, (2, 8)), torch.rand(2, 8) > 0.2
    memory = torch.cat([ssem.remember(part) for part in references.split(4, dim=1)], dim=1)
    out = ssem(queries, references, *labels)
    assert_exact(ssem.attend(queries, memory, *labels), out)
    maps = ssem.attention_maps(queries, references, *labels)
    values = memory[..., 12:].unflatten(-1, (3, 4))
    assert_exact(ssem.to_out(torch.einsum("bhnm,bmhd->bnhd", maps, values).flatten(2)), out)
    assert not torch.allclose(maps, ssem.attention_maps(queries, references, *labels, structure=not structure))


def test_ssem_without_structure_is_torchs_multi_head_attention():
    torch.manual_seed(0)
    ssem, stock = SSEM(8, 2, structure=False), torch.nn.MultiheadAttention(8, 2, batch_first=True)
    stock.in_proj_weight.data = torch.cat([ssem.to_q.weight, ssem.to_kv.weight]).detach()
    stock.in_proj_bias.data = torch.cat([ssem.to_q.bias, ssem.to_kv.bias]).detach()
    stock.out_proj.load_state_dict(ssem.to_out.state_dict())
    x, labels = torch.randn(2, 5, 8), torch.randint(3, (2, 5))
    torch.testing.assert_close(ssem(x, x, labels, labels), stock(x, x, x)[0])
