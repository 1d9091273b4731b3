"""The commands' options on tuning, with a model so poor that a few steps improve it."""

from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from tests.paths import SAMPLE
from vqfont.cli import app
from vqfont.pipelines import VQFontPipeline, build_generator, tuning


@pytest.fixture(autouse=True)
def poor_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MAX_REFERENCES": 12, "MAX_PASSES": 6, "LEARNING_RATE": 5e-3, "VGG_STAGES": 1}.items():
        monkeypatch.setattr(tuning, name, value)
    torch.manual_seed(0)
    VQFontPipeline(build_generator("tiny")).save_pretrained("poor")


def run(model, *options, command="generate"):
    arguments = [command, str(SAMPLE), "--chars", "永和", "--family", "Made", "-o", "made.ttf", "--model", model]
    return CliRunner().invoke(app, [*arguments, *options])


def font(model, *options):
    assert run(model, *options).exit_code == 0
    return Path("made.ttf").read_bytes()


def folders():
    return {path.name for path in Path().iterdir() if path.is_dir()} - {"poor"}


@pytest.mark.parametrize(
    ("option", "folder"),
    [("--tune", "made.tuned"), ("--tune-seconds=900", "made.tuned"), ("--save-model=kept", "kept")],
)
def test_each_option_tunes_and_the_saved_model_makes_the_same_font(option, folder):
    tuned = font("poor", option)
    assert folders() == {folder}
    assert font("poor") != tuned == font(folder)


def test_steps_repeat_exactly_and_nothing_is_replaced():
    Path("made.tuned").write_text("notes")
    first, again, longer = (font("poor", f"--tune-steps={steps}") for steps in (8, 8, 9))
    assert first == again != longer
    assert folders() == {"made.tuned-2", "made.tuned-3", "made.tuned-4"}
    assert Path("made.tuned").read_text() == "notes" and font("made.tuned-2") == first


@pytest.mark.parametrize("command", ["generate", "extend"])
def test_the_tuned_model_outlives_a_run_that_fails(command, monkeypatch):
    def fail(*arguments, **options):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(VQFontPipeline, "__call__", fail)
        result = run("poor", "--tune-steps=8", command=command)
    assert isinstance(result.exception, MemoryError) and not Path("made.ttf").exists()
    assert f"Saved the model in {Path('made.tuned').resolve()}." in result.stdout
    assert font("made.tuned") != font("poor")


def test_without_a_gain_only_a_folder_that_was_asked_for_is_written(monkeypatch):
    monkeypatch.setattr(tuning, "LEARNING_RATE", 0.0)
    assert "did not improve" in run("poor", "--tune-steps=1").stderr and not folders()
    assert font("poor", "--tune-steps=1", "--save-model=kept") == font("kept")
