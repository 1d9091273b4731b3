"""No query's output depends on later or padded ones, in the function, the module and torch's decoder."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from tests.blocks.test_attention import Operators, assert_exact, problem, problems, quick, with_gradients
from vqfont.structure import SSEM, SSEMDecoderLayer, explicit_structure_attention, structure_attention


def masks(inputs):
    q, k = inputs[:2]
    return {
        "query_mask": torch.rand(len(q), q.shape[2]) < 0.7,
        "key_mask": (torch.rand(len(k), k.shape[2]) < 0.7).long(),
    }


@quick
@given(problems, st.booleans(), st.booleans(), st.booleans())
def test_every_option_matches_the_explicit_form(inputs, causal, padded, bounded):
    options = {"causal": causal} | (masks(inputs) if padded else {})
    bounds = {"max_query_regions": 6, "max_key_regions": 6} if bounded else {}
    found = with_gradients(structure_attention, inputs, **options, **bounds)
    assert_exact(found, with_gradients(explicit_structure_attention, inputs, **options))


@quick
@given(problems, st.integers(0, 19))
def test_a_causal_query_is_answered_as_the_last_of_its_prefix_whatever_follows(inputs, last):
    q, k, v, rows, columns = inputs
    last %= q.shape[2]
    whole = structure_attention(*inputs, causal=True)
    prefix = structure_attention(q[:, :, : last + 1], k, v, rows[:, : last + 1], columns)
    assert_exact(whole[:, :, last], prefix[:, :, last])
    later = torch.arange(q.shape[2]) > last
    changed = structure_attention(
        q.masked_fill(later[:, None], torch.nan), k, v, rows + 7 * later, columns, causal=True
    )
    assert torch.equal(changed[:, :, ~later], whole[:, :, ~later])


@quick
@given(problems, st.booleans(), st.booleans())
def test_padded_queries_may_hold_anything(inputs, causal, structure):
    q, k, _, rows, columns = inputs
    ssem, real = SSEM(q.shape[3], 1, structure=structure).double(), masks(inputs)["query_mask"]
    clean = ssem(q[:, 0], k[:, 0], rows, columns, query_mask=real.int(), causal=causal)
    soiled = q[:, 0].masked_fill(~real[..., None], torch.nan), k[:, 0], rows.masked_fill(~real, -99), columns
    assert torch.equal(ssem(*soiled, query_mask=real, causal=causal), clean)


@pytest.mark.parametrize("options", [{"causal": True}, {"dropout": 0.1}, {"causal": True, "dropout": 0.1}])
def test_memory_stays_linear(options):
    largest = []
    for length in 1024, 2048:
        inputs = problem(b=1, n=length, m=length, d=8, e=8, r=length // 4, s=3, dtype=torch.float32)
        with Operators() as ran:
            with_gradients(structure_attention, inputs, **options, **masks(inputs))
        largest.append(ran.largest)
    assert largest[1] < 2.1 * largest[0]


@pytest.mark.parametrize("causal", [False, True])
def test_dropout_is_unbiased_and_only_for_training(causal):
    q, k, _, rows, columns = problem(b=1, n=300)
    ssem, inputs = SSEM(4, 1, dropout=0.3).double(), (q[:, 0], k[:, 0], rows, columns)
    draws = torch.stack([ssem(*inputs, causal=causal) for _ in range(200)])
    wanted = ssem.eval()(*inputs, causal=causal)
    assert (draws.mean(0) - wanted).abs().mean() < 0.2 * (draws[0] - wanted).abs().mean()
    assert torch.equal(ssem(*inputs, causal=causal), wanted)


@pytest.mark.parametrize("causal", [False, True])
def test_the_meta_device(causal):
    with torch.device("meta"):
        tokens, labels = torch.empty(2, 5, 8), torch.zeros(2, 5, dtype=torch.long)
        assert SSEM(8, 2)(tokens, tokens, labels, labels, labels, query_mask=labels, causal=causal).shape == (2, 5, 8)


def decoder(**options):
    def threes(tokens):
        return (torch.arange(tokens.shape[1]) // 3).expand(len(tokens), -1)

    torch.manual_seed(0)
    return nn.TransformerDecoder(SSEMDecoderLayer(8, 2, threes, dim_feedforward=16, **options), 2).double().eval()


@pytest.mark.parametrize("options", [{"batch_first": True, "norm_first": True}, {"batch_first": False}])
def test_the_decoder_honours_its_own_masks(options):
    def run(tokens, memory, **hidden):
        turn = (lambda x: x) if options["batch_first"] else (lambda x: x.transpose(0, 1))
        return turn(decoder(**options)(turn(tokens), turn(memory), **hidden))

    tokens, memory = torch.randn(2, 2, 8, 8, dtype=torch.float64)
    late = (torch.arange(8) >= 4).expand(2, -1)
    other_tokens, other_memory = (x + late[..., None] * torch.randn_like(x) for x in (tokens, memory))
    future = nn.Transformer.generate_square_subsequent_mask(8, dtype=torch.float64)
    for hidden in (
        {"tgt_mask": future},
        {"tgt_mask": future.isinf(), "tgt_is_causal": False},
        {"tgt_key_padding_mask": late},
    ):
        assert_exact(run(other_tokens, memory, **hidden)[:, :4], run(tokens, memory, **hidden)[:, :4])
    assert_exact(*(run(tokens, one, memory_key_padding_mask=late) for one in (memory, other_memory)))
    assert not torch.allclose(run(other_tokens, memory)[:, :4], run(tokens, memory)[:, :4])


@pytest.mark.parametrize("name", ["tgt_mask", "memory_mask"])
def test_a_mask_that_cannot_be_honoured_is_refused(name):
    tokens = torch.randn(4, 1, 8, dtype=torch.float64)
    with pytest.raises(ValueError, match=name):
        decoder()(tokens, tokens, **{name: torch.ones(4, 4, dtype=torch.bool).triu(2)})
