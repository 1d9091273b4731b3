"""The int8 copy of a model against the float32 one."""

import numpy as np
import pytest
import torch
from torch import nn

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.devices import painting_dtype
from vqfont.errors import InputError
from vqfont.fonts import load_references
from vqfont.layers.convolution import ResidualBlock, Upsample
from vqfont.pipelines.cpu.int8 import in_int8

pytestmark = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs an x86 CPU with AVX2")

PICTURES, TOKENS = (3, 32, 9, 12), (3, 50, 32)
LAYERS = {
    "linear": (lambda: nn.Linear(32, 40), TOKENS),
    "no bias": (lambda: nn.Linear(32, 40, bias=False), (200, 32)),
    "mlp": (lambda: nn.Sequential(nn.Linear(32, 64), nn.SiLU(), nn.Linear(64, 32)), TOKENS),
    "strided": (lambda: nn.Conv2d(32, 48, 3, 2, 1), PICTURES),
    "dilated groups": (lambda: nn.Conv2d(32, 48, 3, padding=2, dilation=2, groups=2), PICTURES),
    "residual": (lambda: ResidualBlock(32), PICTURES),
    "residual with norm": (lambda: ResidualBlock(32, norm=True), PICTURES),
    "upsample": (lambda: Upsample(32, 40), PICTURES),
    "upsample with norm": (lambda: Upsample(32, 40, norm=True), PICTURES),
}


def error(found, wanted):
    return (found - wanted).norm() / wanted.norm()


@pytest.mark.parametrize("name", LAYERS)
@torch.inference_mode()
def test_a_layer_is_rounded_but_close_and_the_original_is_left_alone(name):
    torch.manual_seed(0)
    layer, (typical, inputs) = LAYERS[name][0](), 2 * torch.randn(2, *LAYERS[name][1])
    wanted = layer(inputs)
    fast = in_int8(layer, lambda copy: copy(typical))
    assert 1e-4 < error(fast(inputs), wanted) < 0.04
    torch.testing.assert_close(fast(inputs[1:2]), fast(inputs)[1:2])
    assert torch.equal(layer(inputs), wanted)


@torch.inference_mode()
def test_the_largest_products_do_not_overflow_and_larger_inputs_are_clipped():
    layer, ones = nn.Linear(64, 32, bias=False), torch.ones(64, 64)
    layer.weight.fill_(1)
    fast = in_int8(layer, lambda copy: copy(ones))
    for value, read_as in (1.25, 1.25), (1e6, 1.25), (-1e6, 0):
        torch.testing.assert_close(fast(value * ones), torch.full((64, 32), 64.0 * read_as))


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.TransformerEncoderLayer(32, 2, 64).eval(),
        lambda: nn.Linear(32, 4),
        lambda: nn.utils.spectral_norm(nn.Linear(32, 32)).eval(),
        lambda: nn.Sequential(nn.Unflatten(1, (25, 2)), nn.Conv2d(25, 32, 3, padding=1, padding_mode="reflect")),
    ],
)
@torch.inference_mode()
def test_what_it_does_not_know_stays_exact(layer):
    layer, tokens = layer(), torch.randn(TOKENS)
    assert torch.equal(in_int8(layer, lambda copy: copy(tokens))(tokens), layer(tokens))


@pytest.mark.parametrize("kept", [1, 1000])
def test_glyphs_come_out_as_in_float32(kept):
    references = load_references(SAMPLE)
    references = references.without(references.chars[kept:])
    pipes = (VQFontPipeline.from_pretrained(device="cpu", dtype=dtype) for dtype in (torch.int8, torch.float32))
    rounded, exact = (pipe("一川国齉", references).draw("一川国齉").astype(float) for pipe in pipes)
    differences = np.abs(rounded - exact).sum((1, 2)) / exact.sum((1, 2))
    assert differences.min() > 0 and differences.max() < 0.08


def test_int8_stands_in_for_float32_only_on_the_cpu(monkeypatch):
    cpu, other = torch.device("cpu"), torch.device("meta")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    assert (painting_dtype(cpu), painting_dtype(other)) == (torch.int8, torch.float32)
    assert painting_dtype(cpu, torch.float32) == torch.float32
    with pytest.raises(InputError, match="int8 needs an x86 CPU"):
        painting_dtype(other, torch.int8)
