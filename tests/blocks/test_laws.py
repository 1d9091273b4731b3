"""Each block's own laws. Those of attention, layouts and losses are in their own test files."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from tests.blocks.cases import CASES, Sizes, small_paper_preset
from vqfont.layers import CodeLookup, LookupTransformer, StyleAttention, StylePool, coverage, warp
from vqfont.layers.convolution import Upsample
from vqfont.pipelines import build_generator
from vqfont.quant import CodebookQuantizer

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 999).map(lambda seed: torch.manual_seed(seed).initial_seed())
sizes = st.integers(2, 9)
QUANTIZERS = [{}, {"ema": True}, {"ema": True, "normalize": True}]


@quick
@given(seeds, sizes, sizes, st.sampled_from(QUANTIZERS), st.booleans())
def test_the_quantizer_picks_the_nearest_code(seed, dim, size, options, training):
    quantizer = CodebookQuantizer(dim, 3 * size, **options).train(training)
    codebook, features = quantizer.codebook.detach().clone(), torch.randn(2, dim, 3, 5) / 3
    vectors = (F.normalize(features, dim=1) if quantizer.normalize else features).movedim(1, -1)
    distances = (vectors[..., None, :] - codebook).square().sum(-1)
    found = quantizer(features)
    assert_close(distances.gather(-1, found.indices[..., None])[..., 0], distances.amin(-1))
    assert_close(found.codes.movedim(1, -1), codebook[found.indices])
    assert_close(found.commitment_loss, distances.amin(-1).mean() / dim)


@quick
@given(seeds, sizes)
def test_each_quantizer_loss_moves_only_its_own_side(seed, dim):
    quantizer, features = CodebookQuantizer(dim, 7), torch.randn(2, dim, 3, 3, requires_grad=True)
    found, sides = quantizer(features), [features, *quantizer.parameters()]

    def moved(loss):
        gradients = torch.autograd.grad(loss, sides, retain_graph=True, materialize_grads=True)
        return [bool(gradient.any()) for gradient in gradients]

    assert moved(found.codebook_loss) == [False, True]
    assert moved(found.commitment_loss) == moved(found.codes.sum()) == [True, False]
    pull = torch.randn_like(features)
    assert_close(torch.autograd.grad(found.codes, features, pull)[0], pull)


@pytest.mark.parametrize("options", QUANTIZERS)
@pytest.mark.parametrize("state", ["free", "frozen", "no_grad"])
def test_a_codebook_moves_only_when_free(options, state):
    torch.manual_seed(0)
    quantizer = CodebookQuantizer(4, 8, **options)
    parent = nn.Sequential(nn.Conv2d(1, 4, 1), quantizer.freeze() if state == "frozen" else quantizer).eval().train()
    before, optimizer = quantizer.codebook.detach().clone(), torch.optim.AdamW(parent.parameters(), 0.1)
    for _ in range(3):
        with torch.set_grad_enabled(state != "no_grad"):
            found = parent(torch.randn(4, 1, 5, 5))
        if state != "no_grad":
            (found.codebook_loss + found.commitment_loss).backward()
        optimizer.step()
    assert torch.equal(quantizer.codebook, before) == (state != "free")


@quick
@given(seeds, st.booleans())
def test_indices_hold_all_that_the_tokenizer_reconstructs(seed, option):
    case = CASES["VQGANTokenizer"](Sizes(option=option)).eval()
    field, *_, decoded = case(*case.inputs)
    assert_close(decoded, field.sigmoid())


@quick
@given(seeds, sizes, sizes)
def test_a_sure_soft_lookup_is_the_hard_one(seed, size, dim):
    lookup, indices = CodeLookup(size, dim), torch.randint(size, (2, 5))
    logits = torch.randn(2, 5, size) + 50 * F.one_hot(indices, size)
    assert_close(lookup(logits), lookup.table[indices])
    lookup.soft = True
    assert_close(lookup(logits), lookup.table[indices])


@quick
@given(seeds, sizes, sizes, st.booleans())
def test_folded_upsampling_is_doubling_then_convolving(seed, height, width, norm):
    layer, features = Upsample(3, 2, norm=norm).double(), torch.randn(2, 3, height, width).double()
    assert_close(layer(features), layer.conv(F.interpolate(layer.activation(features), scale_factor=2)))


@quick
@given(seeds, sizes)
def test_positions_steer_attention_but_are_not_its_values(seed, n):
    transformer = LookupTransformer(8, 5, length=9, depth=2, heads=2, hidden=8).double()
    tokens = torch.randn(1, n, 8).double()
    alike = transformer(tokens[:, :1].expand(1, n, 8))[0]
    assert_close(alike, alike[:, :1].expand_as(alike))
    assert not torch.allclose(transformer(tokens.flip(1))[0].flip(1), transformer(tokens)[0])


@quick
@given(seeds, sizes, sizes)
def test_style_attention_ignores_the_order_and_padding_of_references(seed, n, m):
    attention = StyleAttention(6, 2, depth=2, hidden=5).double()
    tokens, references = torch.randn(2, n, 6).double(), torch.randn(2, m + 3, 6).double()
    rows, columns, order = torch.randint(3, (2, n)), torch.randint(3, (2, m + 3)), torch.randperm(m + 3)
    padded = attention(
        tokens, attention.remember(references[:, order]), rows, columns[:, order], key_mask=(order < m).expand(2, -1)
    )
    assert_close(padded, attention(tokens, attention.remember(references[:, :m]), rows, columns[:, :m]))


@quick
@given(seeds, sizes)
def test_a_style_summary_depends_on_neither_order_nor_repetition(seed, m):
    pool, tokens = StylePool(4, 3), torch.randn(2, m, 4)
    assert_close(pool(tokens.flip(1).repeat(1, 2, 1)), pool(tokens))


@quick
@given(seeds, st.integers(-3, 3), st.integers(-3, 3), sizes)
def test_an_even_flow_shifts_the_picture(seed, x, y, grid):
    picture = F.pad(torch.rand(1, 1, 10, 10).double(), (3, 3, 3, 3))
    flow = torch.tensor([x, y]).double().view(1, 2, 1, 1).expand(1, 2, grid, grid)
    assert_close(warp(picture, flow, unit=16), picture.roll((-y, -x), (2, 3)))


@quick
@given(st.floats(2, 6), st.floats(2, 30))
def test_coverage_is_the_area_inside_an_edge_however_steep(edge, steepness):
    field = (steepness * (edge - 0.5 - torch.arange(8))).expand(1, 1, 3, 8)
    assert_close(coverage(field).sum(-1), torch.full((1, 1, 3), edge), atol=1e-3, rtol=0)


@pytest.mark.parametrize("preset", ["tiny", small_paper_preset()], ids=["tiny", "paper"])
def test_the_generator_sees_its_picks_and_not_their_order(preset):
    torch.manual_seed(0)
    generator = build_generator(preset).double().eval().requires_grad_(False)
    styled, drawn, content = torch.rand(3, 4, 1, 128, 128, dtype=torch.float64)
    regions, style = torch.randint(3, (4, 256)), torch.randn(1, generator.style_dim).double()

    def logits(rows, picks):
        encoded = generator.encode(styled[rows], drawn[rows], regions[rows])
        return generator(content[:1], regions[:1], encoded, torch.tensor([picks]), style).logits

    wanted = logits([0, 1, 2], [0, 1, 2])
    assert_close(logits([3, 2, 0, 1], [2, 3, 1]), wanted, atol=1e-9, rtol=0)
    assert_close(logits([0, 1, 2], [1, 0, 2]), wanted, atol=1e-9, rtol=0)
    assert not torch.allclose(logits([0, 3, 2], [0, 1, 2]), wanted)


def test_the_generator_keeps_each_references_regions_apart():
    generator, seen = build_generator(small_paper_preset()), []
    generator.attention.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[3]))
    glyphs, regions = torch.rand(3, 1, 16, 16), torch.tensor([[0, 1, 2, 2]] * 3)
    generator(
        glyphs[:1], regions[:1], generator.encode(glyphs, glyphs, regions), torch.tensor([[0, 1, 2]]), torch.zeros(1, 0)
    )
    assert len(seen[0].unique()) == 9
