"""What users of diffusers and timm expect: tokenizers, `to`, tensors out, and styles that are encoded once."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.errors import InputError, ModelError
from vqfont.fonts import CONTENT_FRAME, load_references
from vqfont.fonts.face import built_in_face
from vqfont.parts import register_part
from vqfont.pipelines import build_generator, load_model, painter, save_model, tuning
from vqfont.quant import CodebookQuantizer, VQGANTokenizer


@register_part
class Scaled(nn.Module):
    def __init__(self, width, *sizes, **options):
        super().__init__()
        self.options, self.linear = options, nn.Linear(width, width)


@pytest.fixture(scope="module")
def pipe():
    return VQFontPipeline.from_pretrained("base")


@pytest.fixture(scope="module")
def style(pipe):
    return pipe.encode(SAMPLE, forms="cn")


def test_a_saved_pipeline_keeps_its_tokenizer(pipe, tmp_path):
    pipe.save_pretrained(str(tmp_path))
    assert torch.equal(
        VQGANTokenizer.from_pretrained(str(tmp_path)).codebook, VQGANTokenizer.from_pretrained().codebook
    )


def test_keyword_options_come_back_and_unnamed_ones_are_refused(tmp_path):
    save_model(Scaled(3, gain=2.5), str(tmp_path))
    assert load_model(str(tmp_path)).options == {"gain": 2.5}
    with pytest.raises(ModelError, match=r"\*sizes"):
        save_model(Scaled(3, 4), tmp_path)


def test_to_changes_the_type_and_refuses_what_is_not_there():
    pipe = VQFontPipeline(build_generator("tiny"))
    assert pipe.to(torch.float32).to("cpu") is pipe and pipe.dtype == torch.float32
    with pytest.raises(InputError, match="cuda:99"):
        pipe.to("cuda:99")


def test_a_style_is_encoded_once_and_makes_what_its_references_do(pipe, style, monkeypatch):
    made, direct = pipe("永和", style), pipe("永和", SAMPLE, forms="cn")
    assert np.abs(made.draw("永和") / 255 - direct.draw("永和") / 255).mean() < 0.003
    monkeypatch.setattr(painter.Painter, "_encode", None)
    pictures = pipe.paint("和永", style)
    assert (
        pictures.shape == (2, 1, 128, 128)
        and (pictures[:, 0] - torch.from_numpy(made.draw("和永")) / 255).abs().mean() < 0.06
    )


def test_a_blend_lies_between_its_styles(pipe, style):
    known = "沐拓伐芯吐肋柏宋"
    light = pipe.encode(dict(zip(known, 255 - built_in_face(serif=True).draw(known, CONTENT_FRAME))), forms="cn")
    inks = [pipe("沐永", light.blend(style, weight)).draw("沐永").sum() for weight in (0, 0.5, 1)]
    assert 1.15 * inks[0] < inks[1] < inks[2] / 1.15
    with pytest.raises(InputError, match="weight"):
        light.blend(style, 2)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_moving_codebook_moves_once_under_checkpointing(reentrant):
    torch.manual_seed(0)
    plain, features = CodebookQuantizer(4, 8, ema=True), torch.randn(2, 4, 5, 5, requires_grad=True)
    repeated, results = copy.deepcopy(plain), []
    for run in plain, lambda x: checkpoint(lambda x: tuple(repeated(x)), x, use_reentrant=reentrant):
        torch.manual_seed(1)
        features.grad = None
        codes, _, _, commitment = run(features)
        (codes.square().sum() + commitment).backward()
        results.append(features.grad)
    torch.testing.assert_close((repeated.codebook, results[1]), (plain.codebook, results[0]))


def test_tuning_takes_a_part_with_integer_buffers(monkeypatch):
    for name, value in {"MAX_REFERENCES": 8, "MAX_PASSES": 4, "LEARNING_RATE": 5e-3, "VGG_STAGES": 1}.items():
        monkeypatch.setattr(tuning, name, value)
    torch.manual_seed(0)
    poor = VQFontPipeline(
        build_generator("tiny", content_encoder=nn.Sequential(nn.Conv2d(1, 32, 8, 8), nn.BatchNorm2d(32)))
    )
    assert poor.tune(SAMPLE) is not poor


def test_a_sample_has_as_many_as_were_asked_for():
    references = load_references(SAMPLE)
    assert len(set(references.without(references.chars[25:]).sample(24))) == 24
