import pytest
import torch

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.pipelines import build_generator
from vqfont.pipelines.merging import with_blanks_merged


@pytest.fixture(scope="module")
def painters():
    pipe = VQFontPipeline.from_pretrained(device="cpu", dtype=torch.float32)
    painter = pipe.encode(SAMPLE, lazy=True).painter
    whole, merged = painter.ready_for("一永鬱"), painter.ready_for("一永鬱")
    merged.generator = with_blanks_merged(pipe.generator)
    return whole, merged


def test_merging_changes_little_and_no_glyph_depends_on_its_batch(painters):
    whole, merged = (painter.painting("一永鬱").ink for painter in painters)
    assert 0 < (merged - whole).abs().mean((1, 2, 3)).max() < 0.04
    torch.testing.assert_close(painters[1].painting("鬱").ink, merged[2:], atol=1e-2, rtol=0)


def test_keeping_every_token_changes_nothing():
    generator = build_generator("tiny", kept_tokens=255).eval()
    painter = VQFontPipeline(generator, device="cpu", dtype=torch.float32).encode(SAMPLE, lazy=True).painter
    painter = painter.ready_for("永和")
    wanted = painter.painting("永和").logits
    painter.generator = with_blanks_merged(generator)
    torch.testing.assert_close(painter.painting("永和").logits, wanted, atol=1e-3, rtol=0)


def test_the_model_and_its_custom_parts_stay_as_they_are():
    class Custom(torch.nn.Module):
        pass

    generator = build_generator("tiny", kept_tokens=100)
    generator.predictor = Custom()
    before = str(generator)
    merged = with_blanks_merged(generator)
    assert merged.predictor is generator.predictor and str(generator) == before != str(merged)
