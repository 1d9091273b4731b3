import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from fontTools.ttLib import TTFont
from safetensors.torch import load_file

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.errors import InputError, TrainingError
from vqfont.fonts import Face
from vqfont.muon import Muon
from vqfont.pipelines import PRESETS, build_generator, build_tokenizer, load_model
from vqfont.training import loop
from vqfont.training.checkpoint import slim_checkpoint
from vqfont.training.data.corpus import pack_fonts
from vqfont.training.data.episodes import Episodes
from vqfont.training.data.pack import draw_polygons, read_pack
from vqfont.training.data.splits import REFERENCE, SEEN, UNSEEN
from vqfont.training.recipe import make_recipe
from vqfont.training.stages import GeneratorStage, TokenizerStage, start_from
from vqfont.training.train import train


@pytest.fixture(scope="module")
def fonts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fonts")
    (folder / "sample.ttf").write_bytes(SAMPLE.read_bytes())
    return folder


@pytest.fixture(scope="module")
def pack(fonts, tmp_path_factory):
    path = tmp_path_factory.mktemp("pack") / "glyphs.pack"
    pack_fonts(fonts, path, glyphs_per_face=24)
    return path


def tiny(**settings):
    return make_recipe(**{"preset": "tiny", "steps": 6, "tokenizer_share": 0.5, "episode_size": 4} | settings)


def assert_same_weights(first, second):
    for name in ("model.safetensors", "tokenizer/model.safetensors"):
        torch.testing.assert_close(load_file(first / name), load_file(second / name), rtol=0, atol=0)


def test_the_split_has_the_papers_sizes_and_no_overlap():
    assert [len(part) for part in (REFERENCE, UNSEEN, SEEN)] == [158, 500, 2841]
    assert len(set(REFERENCE + UNSEEN + SEEN)) == 3499


def test_a_pack_draws_what_the_font_draws(pack):
    face, packed = Face(SAMPLE), read_pack(pack)[1]
    drawn = np.stack([draw_polygons(packed.polygons(glyph), 128) for glyph in range(len(packed.chars))])
    assert np.abs(drawn / 255 - face.draw(packed.chars, face.frame) / 255).mean() < 0.006


def test_excluded_characters_are_never_packed_or_trained_on(fonts, pack, tmp_path):
    excluded = read_pack(pack)[1].chars[:12]
    pack_fonts(fonts, tmp_path / "less.pack", exclude=excluded, glyphs_per_face=24)
    assert not any(set(face.chars) & set(excluded) for face in read_pack(tmp_path / "less.pack"))
    faces = read_pack(pack)
    data = Episodes(faces, tiny(exclude=excluded), picks=2)
    assert not {faces[0].chars[char] for n in range(20) for char in data[n][0].batch.labels[:, 1]} & set(excluded)


def test_a_glyph_is_painted_from_others_of_its_own_episode(pack):
    batch = Episodes(read_pack(pack), tiny(episodes=3, few=0.0), picks=3)[0][0].batch
    rows = torch.arange(12)[:, None]
    assert (batch.picks != rows).all() and (batch.picks // 4 == rows // 4).all()
    assert not batch.mix.diagonal(dim1=1, dim2=2).any()


def test_made_up_styles_repeat_differ_and_keep_their_ink(pack):
    data = Episodes(read_pack(pack), tiny(episodes=12, episode_size=2, made_up=1.0), picks=1)

    def draw(made_up):
        drawn, seed = data[3]
        torch.manual_seed(seed)
        return drawn.finish(tiny(made_up=made_up)).styled

    styled, plain = draw(1.0), draw(0.0)
    assert torch.equal(styled, draw(1.0))
    assert ((styled - plain).abs().mean((1, 2, 3)) > 0.005).all()
    assert styled.min() >= 0 and styled.max() <= 1 and (styled.mean((1, 2, 3)) > 0.02).all()


def test_scanned_references_differ_from_glyph_to_glyph_and_the_targets_stay_clean(pack):
    drawn, _ = Episodes(read_pack(pack), tiny(episodes=8, episode_size=6, made_up=0.0), picks=1)[0]
    clean, scanned = (drawn.finish(tiny(made_up=0.0, scanned=share)) for share in (0.0, 1.0))
    assert torch.equal(clean.seen, clean.styled) and torch.equal(scanned.styled, clean.styled)
    weights = (scanned.seen.sum((1, 2, 3)) / clean.styled.sum((1, 2, 3))).log().view(8, 6)
    assert 0.03 < weights.std(1).median() < 0.4 and abs(weights.median()) < 0.1


def test_sigterm_saves_and_the_slim_checkpoint_goes_on_from_there(pack, tmp_path, monkeypatch):
    recipe, steps, rate = tiny(steps=6, tokenizer_share=0.0), [], loop.learning_rate

    def lent(step, *rest):
        steps.append(step)
        if step == 1:
            signal.raise_signal(signal.SIGTERM)
        return rate(step, *rest)

    monkeypatch.setattr(loop, "learning_rate", lent)
    assert not train(pack, tmp_path, recipe)
    stopped, checkpoint = load_model(tmp_path).state_dict(), tmp_path / "checkpoints" / "generator.safetensors"
    whole = checkpoint.stat().st_size
    checkpoint.write_bytes(slim_checkpoint(checkpoint))
    assert checkpoint.stat().st_size < whole / 3
    assert train(pack, tmp_path, replace(recipe, lr=0.0), ready=lambda: steps.append("ready"))
    assert steps == [0, 1, 2, "ready", 3, 4, 5]
    torch.testing.assert_close(load_model(tmp_path).state_dict(), stopped, atol=2e-3, rtol=1e-3)


def test_muon_steps_as_torchs_own_does():
    torch.manual_seed(0)
    start = torch.randn(24, 40)
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    options = {"lr": 0.01, "weight_decay": 0.1, "momentum": 0.9}
    ours.grad = theirs.grad = torch.randn(24, 40)
    Muon([ours], **options).step()
    torch.optim.Muon([theirs], adjust_lr_fn="match_rms_adamw", **options).step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def fit(stage, batch, steps):
    """Adam with the paper's betas, on one batch. Returns the terms before and after."""
    optimizer = torch.optim.Adam([p for p in stage.parameters() if p.requires_grad], 3e-3, betas=(0.0, 0.9))
    history = []
    for _ in range(steps):
        terms, _ = stage(batch)
        optimizer.zero_grad()
        stage.total(terms).backward()
        optimizer.step()
        history.append({name: term.item() for name, term in terms.items()})
    return history[0], history[-1]


def test_both_stages_of_the_papers_recipe_learn_and_only_its_named_parts_change(pack):
    """The paper's topology and every one of its terms, at a fraction of its width and picture size."""
    torch.manual_seed(0)
    narrow = {"widths": (8, 16, 16, 32), "decoder_widths": (32, 16, 16, 8), "code_dim": 32, "codes": 64}
    preset = replace(PRESETS["paper"], **narrow, depth=2, hidden=64, heads=2)
    recipe = make_recipe(preset="paper", episodes=1, episode_size=3, vgg_stages=1)
    batch = Episodes(read_pack(pack), recipe, picks=3)[0][0].finish(recipe)
    small = {name: torch.nn.functional.avg_pool2d(getattr(batch, name), 4) for name in ("styled", "seen", "content")}
    batch = batch._replace(**small, regions=batch.regions.view(-1, 16, 16)[:, ::4, ::4].flatten(1))

    tokenizer, generator = build_tokenizer(preset), build_generator(preset)
    first, last = fit(TokenizerStage(tokenizer, recipe), batch, 120)
    assert first.keys() >= recipe.tokenizer_losses.keys()
    assert last["l1"] < 0.3 * first["l1"]

    start_from(generator, tokenizer)
    stage = GeneratorStage(generator, tokenizer, recipe, classes=(1, 24))
    before = {name: tensor.clone() for name, tensor in stage.state_dict().items()}
    first, last = fit(stage, batch, 60)
    assert first.keys() >= recipe.losses.keys()
    assert last["index"] < 0.1 * first["index"] and last["self_index"] < 0.1 * first["self_index"]
    assert last["l1"] < 0.6 * first["l1"]

    changed = [name for name, tensor in stage.state_dict().items() if not torch.equal(tensor, before[name])]
    parts = ["content_encoder", "style_encoder", "attention", "predictor", *(f"decoder.layers.{n}" for n in range(4))]
    trained = ("discriminator.", *(f"generator.{part}." for part in parts))
    assert all(name.startswith(trained) for name in changed)
    assert all(any(name.startswith(part) for name in changed) for part in trained)


def test_a_run_stopped_after_every_step_ends_as_an_unbroken_one(pack, tmp_path):
    assert train(pack, tmp_path / "whole", tiny())
    pieces = 1
    while not train(pack, tmp_path / "pieces", tiny(), stop_after=0):
        pieces += 1
    assert pieces >= 5
    assert_same_weights(tmp_path / "whole", tmp_path / "pieces")


def test_the_command_survives_a_kill_and_writes_a_model_with_samples_and_logs(fonts, tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text('preset = "tiny"\nglyphs_per_face = 24\nepisode_size = 4\nsteps = 20\n', encoding="utf-8-sig")
    out = tmp_path / "killed"
    command = [sys.executable, "-m", "vqfont.cli", "train", fonts, "--config", config, "-o", out]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        while not (out / "checkpoints" / "tokenizer.safetensors").exists() and run.poll() is None:
            time.sleep(0.02)
        run.kill()
    assert not (out / "config.json").exists()
    subprocess.run(command, check=True, capture_output=True)

    train(fonts, tmp_path / "whole", make_recipe(config))
    assert_same_weights(out, tmp_path / "whole")
    assert VQFontPipeline.from_pretrained(out).generator.layout is not None
    assert list(out.glob("samples/generator-*.png")) and list(out.glob("logs/events.*"))


def test_a_time_budget_ends_the_run(pack, tmp_path):
    assert train(pack, tmp_path, tiny(steps=0, minutes=1e-5))
    assert (tmp_path / "model.safetensors").exists()


def test_nan_stops_the_run_before_it_is_saved(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "learning_rate", lambda *_: float("nan"))
    with pytest.raises(TrainingError, match="NaN"):
        train(pack, tmp_path, tiny())
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_folder_keeps_to_one_run_and_init_starts_from_another(pack, tmp_path):
    first = tmp_path / "first"
    train(pack, first, tiny(steps=2))
    with pytest.raises(TrainingError, match="other seed"):
        train(pack, first, tiny(seed=1))
    train(pack, tmp_path / "second", tiny(steps=1, lr=0.0), init=first)
    assert_same_weights(first, tmp_path / "second")
    assert json.loads((first / "recipe.json").read_text(encoding="utf-8"))["seed"] == 0

    VQFontPipeline(build_generator("tiny")).save_pretrained(tmp_path / "mine")
    with pytest.raises(TrainingError, match="already holds a model"):
        train(pack, tmp_path / "mine", tiny())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("minuts = 3", "Use minutes"),
        ('minutes = "3"', "type float"),
        ("few = 2", "from 0 to 1"),
        ("[losses]\nlpip = 1", "Use lpips"),
        ("minutes: 3", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        make_recipe(tmp_path / "settings.toml")


def test_a_run_does_not_resume_on_edited_fonts_or_from_another_start(tmp_path):
    (fonts := tmp_path / "fonts").mkdir()
    font, recipe = TTFont(SAMPLE), tiny(steps=2, glyphs_per_face=8)
    font.save(fonts / "a.ttf")
    for out in "run", "other":
        train(fonts, tmp_path / out, replace(recipe, seed=len(out)))
    tokenizer = (tmp_path / "run" / "tokenizer" / "model.safetensors").read_bytes()
    with pytest.raises(TrainingError, match="other init"):
        train(fonts, tmp_path / "run", replace(recipe, seed=3), init=tmp_path / "other")
    assert train(fonts, tmp_path / "run", replace(recipe, seed=3, steps=6))
    assert (tmp_path / "run" / "tokenizer" / "model.safetensors").read_bytes() == tokenizer

    for name in font.getGlyphOrder()[1:]:
        font["glyf"][name].coordinates.scale((0.8, 1))
    font.save(fonts / "a.ttf")
    with pytest.raises(TrainingError, match="other glyphs"):
        train(fonts, tmp_path / "run", replace(recipe, seed=3, steps=8))


@pytest.mark.parametrize("text", ['{"flour": 500}', "[1]", "Pancakes"])
def test_someone_elses_recipe_is_left_alone(pack, text, tmp_path):
    (tmp_path / "recipe.json").write_text(text)
    with pytest.raises(TrainingError, match="not from a run"):
        train(pack, tmp_path, tiny())
    assert (tmp_path / "recipe.json").read_text() == text
