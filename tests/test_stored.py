"""What users stored with version 1 of each format still opens whole. test_sheet.py reads the stored sheet."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.paths import SAMPLE, STORED
from vqfont import VQFontPipeline
from vqfont.fonts import Face
from vqfont.pipelines import load_model
from vqfont.structure import region_maps
from vqfont.training import loop
from vqfont.training.checkpoint import load_checkpoint, save_checkpoint
from vqfont.training.data.pack import draw_polygons, read_pack
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

FACE = Face(SAMPLE)


@torch.no_grad()
def test_a_model_and_its_tokenizer_paint_as_they_did():
    generator = VQFontPipeline.from_pretrained(STORED / "run", device="cpu").generator
    pictures, regions = torch.from_numpy(FACE.draw("沐拓", FACE.frame))[:, None] / 255, region_maps("沐拓", 16)
    encoded = generator.encode(pictures, pictures, regions)
    fields = {
        "generator": generator(pictures[:1], regions[:1], encoded, torch.tensor([[1, 0, 1]]), encoded.summary[:1]),
        "tokenizer": load_model(STORED / "run" / "tokenizer")(pictures[:1]),
    }
    sampled = {name: made.field[0, 0, ::4, ::4] for name, made in fields.items()}
    torch.testing.assert_close(sampled, load_file(STORED / "fields.safetensors"), atol=1e-4, rtol=1e-3)


def test_a_pack_draws_its_glyphs():
    content, packed = read_pack(STORED / "glyphs.pack")
    assert len(packed.chars) == 8 and set(content.chars) == set(packed.chars)
    drawn = np.stack([draw_polygons(packed.polygons(glyph), 128) for glyph in range(8)])
    assert np.abs(drawn / 255 - FACE.draw(packed.chars, FACE.frame) / 255).mean() < 0.006


@pytest.mark.parametrize(("stage", "step"), [("tokenizer", 2), ("generator", 3)])
def test_a_stopped_run_goes_on_with_all_its_state(stage, step, tmp_path, monkeypatch):
    run, steps = shutil.copytree(STORED / "run", tmp_path / "run"), []
    if stage == "tokenizer":
        (run / "checkpoints" / "generator.safetensors").unlink()

    def load_and_compare(path, stage, optimizers):
        position = load_checkpoint(path, stage, optimizers)
        save_checkpoint(tmp_path / "again", stage, optimizers, position)
        torch.testing.assert_close(load_file(tmp_path / "again"), load_file(path), rtol=0, atol=0)
        steps.append(position.step)
        return position

    monkeypatch.setattr(loop, "load_checkpoint", load_and_compare)
    assert train(STORED / "glyphs.pack", run, make_recipe(STORED / "settings.toml"))
    assert steps == [step] and (run / "samples" / "generator-0000006.png").exists()
