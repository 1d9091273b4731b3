"""The examples run, and do what they say."""

import runpy

import pytest
import torch
from fontTools.ttLib import TTFont
from PIL import Image

from tests.paths import ROOT
from vqfont.fonts.face import CONTENT_FRAME, built_in_face


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"]


def test_generate_font(tmp_path):
    example("generate_font")(tmp_path / "example.ttf")
    assert set(map(ord, "永和九年沐")) <= TTFont(tmp_path / "example.ttf").getBestCmap().keys()


def test_blend_styles(tmp_path):
    assert (example("blend_styles")(tmp_path / "blend.png", "永").flatten(1).sum(1).diff() > 0).all()


def test_foreign_autoencoder():
    before, after = example("foreign_autoencoder")(steps=25)
    assert after < 0.8 * before


def test_swap_parts(tmp_path, capsys):
    trained, loaded = example("swap_parts")(tmp_path / "model", steps=30)
    stages = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert len(stages) == 2 and all(float(last) < float(first) for *_, first, _, last in stages)
    assert type(loaded.generator.content_encoder).__name__ == "BackboneEncoder"
    assert loaded.generator.codebook.table.unique().tolist() == pytest.approx([-1, -0.5, 0, 0.5, 1])
    torch.testing.assert_close(loaded.generator.state_dict(), trained.generator.state_dict(), rtol=0, atol=0)
    references = {"沐": 255 - built_in_face(serif=True).draw("沐", CONTENT_FRAME)[0]}
    (first,), (second,) = (pipe("永", references=references).images for pipe in (trained, loaded))
    assert first == second and first.getextrema() == (0, 255)


def test_foreign_transformer():
    (plain,), (ssem,) = example("foreign_transformer")(seeds=1).values()
    assert ssem > plain + 0.02 > 0.8  # copying the input gives 0.76


def test_attention_maps(tmp_path):
    shares = example("attention_maps")(tmp_path / "maps.png")
    assert shares.shape == (4, 2) and ((shares > 0) & (shares < 1)).all()
    assert not torch.allclose(shares[:, 0], shares[:, 1])
    with Image.open(tmp_path / "maps.png") as picture:
        assert picture.convert("L").getextrema() == (0, 255)


def test_train_own_fonts(tmp_path):
    font = example("train_own_fonts")(out=tmp_path, steps=60)
    assert set(map(ord, "永和九年")) <= TTFont(font).getBestCmap().keys()
