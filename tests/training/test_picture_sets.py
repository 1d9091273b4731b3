"""Training and evaluating on folders of pictures, with the user's content and splits; and the paper's recipe."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from tests.paths import SAMPLE
from vqfont.cli import app
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face
from vqfont.fonts.face import built_in_face
from vqfont.losses import LPIPSLoss
from vqfont.pipelines import build_generator, build_tokenizer
from vqfont.training import loop
from vqfont.training.data.episodes import Episodes
from vqfont.training.data.pack import draw_polygons, read_pack
from vqfont.training.data.pictures import read_splits
from vqfont.training.evaluate.metrics import Metrics
from vqfont.training.recipe import make_recipe
from vqfont.training.stages import GeneratorStage, TokenizerStage

KNOWN, UNSEEN = "沐拓伐芯吐肋", "柏宋"


def vqfont(*arguments):
    assert CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).exit_code == 0


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    faces = {"train/heavy": Face(SAMPLE), "train/sans": built_in_face(), "content": built_in_face(serif=True)}
    for name, face in faces.items():
        (data / name).mkdir(parents=True)
        for char, ink in zip(KNOWN + UNSEEN, face.draw(KNOWN + UNSEEN, face.frame)):
            Image.fromarray(255 - ink).save(data / name / f"{char}.png")
    (data / "splits.json").write_text(json.dumps({"reference": list(KNOWN), "unseen": UNSEEN}))
    own = "--content", data / "content", "--splits", data / "splits.json"
    vqfont("train", data / "train", "-o", data / "model", "--preset", "tiny", "--steps", 4, *own)
    return data


def test_a_model_trains_on_the_users_pictures_content_and_split(data):
    content, heavy, _ = read_pack(next((data / "model").glob("*.pack")))
    assert set(content.chars) == set(heavy.chars) == set(KNOWN) and heavy.family == "heavy"
    serif = built_in_face(serif=True)
    assert (
        np.abs(
            draw_polygons(content.polygons(0), 128) / 255 - serif.draw(content.chars[0], serif.frame)[0] / 255
        ).mean()
        < 0.05
    )


def test_a_model_and_another_methods_results_are_scored_on_pictures(data, tmp_path):
    shutil.copytree(data / "train", tmp_path / "results")
    common = "evaluate", data / "train" / "heavy", "--content", data / "content", "--splits", data / "splits.json"
    scores = []
    for method in ("--model", "base"), ("--results", tmp_path / "results"):
        vqfont(*common, *method, "-o", tmp_path / "scores.json")
        scores += json.loads((tmp_path / "scores.json").read_text("utf-8"))["unseen"]["faces"]
    ours, perfect = scores
    assert (ours["references"], ours["characters"]) == (6, 2) and ours["unchanged"] == perfect["unchanged"]
    assert perfect["generated"]["l1"] == 0 < ours["generated"]["l1"] < ours["unchanged"]["l1"]


def test_splits_that_overlap_are_refused(tmp_path):
    (tmp_path / "splits.json").write_text('{"reference": "\\u6c38", "unseen": "\\u6c38"}')
    with pytest.raises(InputError, match="in both"):
        read_splits(tmp_path / "splits.json")


def test_float_pictures_score_as_bytes_do():
    metrics, (made, real) = Metrics(), built_in_face().draw("永水", CONTENT_FRAME)[:, None]
    assert metrics(made / 255, real.astype(np.float32) / 255, "永") == pytest.approx(
        metrics(made, real, "永"), rel=1e-4
    )
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        metrics(made.astype(float), real, "永")


def test_the_papers_recipe_is_the_authors(data):
    assert (make_recipe(preset="paper").steps, make_recipe(preset="paper", minutes=5).steps) == (500_000, 0)
    recipe = make_recipe(preset="paper", episodes=1, episode_size=2, vgg_stages=1, exclude="")
    batch = Episodes(read_pack(next((data / "model").glob("*.pack"))), recipe, picks=3)[0][0].finish(recipe)
    first = TokenizerStage(tokenizer := build_tokenizer("tiny"), recipe)
    terms, last = first(batch).terms, tokenizer.decoder.layers[-1][1].weight
    pulls = [
        torch.autograd.grad(term, last, retain_graph=True)[0].norm().item()
        for term in (terms["l1"] + terms["perceptual"], terms["adversarial"])
    ]
    assert isinstance(first.objective.perceptual_loss, LPIPSLoss) and pulls[0] == pytest.approx(pulls[1], rel=0.02)
    first.contested = False
    assert first(batch).terms["adversarial"] == first(batch).terms["discriminator"] == 0

    second = GeneratorStage(build_generator("tiny"), tokenizer, recipe, classes=(2, 6))
    second.generator.decoder.layers[-1][1].bias.data -= 3  # all paper, where coverage would be flat
    second(batch).terms["l1"].backward()
    assert second.generator.decoder.layers[0].conv.weight.grad.any()
    assert [one.defaults["lr"] for one in loop._optimizers(second, recipe.lr, recipe, recipe.discriminator_lr)] == [
        2e-4,
        8e-4,
    ]
