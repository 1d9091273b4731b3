import json
import math

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from vqfont.cli import app
from vqfont.errors import InputError
from vqfont.fonts import Glyphs
from vqfont.fonts.face import built_in_face
from vqfont.pipelines import build_generator, save_model
from vqfont.training.data.splits import REFERENCE, UNSEEN
from vqfont.training.evaluate import evaluate
from vqfont.training.evaluate.metrics import MAX_PSNR, Metrics

SERIF = built_in_face(serif=True)


@pytest.fixture(scope="module")
def metrics():
    return Metrics()


def test_pixel_measures_match_values_worked_out(metrics):
    real = np.zeros((2, 128, 128), np.uint8)
    made = real.copy()
    made[:, :32] = 255
    figures = metrics(made, real, "一二")
    assert [figures[name] for name in ("l1", "rmse", "psnr")] == pytest.approx([0.25, 0.5, 10 * math.log10(4)])
    assert 0.6 < figures["ssim"] < 0.75 and figures["lpips"] > 0 and figures["ocr_distance"] > 0


def test_a_glyph_is_read_only_as_its_own_character(metrics):
    inks = SERIF.draw("永和九年", SERIF.frame)
    assert metrics(inks, inks, "永和九年")["ocr_accuracy"] == 1
    assert metrics(inks, inks, "永和丸牛")["ocr_accuracy"] == 0.5


def test_the_protocol_hides_the_answers_and_counts_missing_glyphs(tmp_path):
    shown = []

    def oracle(text, references):
        """Knows the real glyphs, but makes none the second time."""
        shown.append((text, set(references.glyphs)))
        return Glyphs(text, {char: SERIF.outline(char) for char in text if len(shown) == 1}, references)

    report = evaluate(oracle, {"perfect": [SERIF], "blank": [SERIF]}, references=5, count=3)
    assert shown == [(UNSEEN[:3], set(REFERENCE[:5]))] * 2
    report.save(tmp_path / "report.json")
    perfect, blank = json.loads((tmp_path / "report.json").read_text(encoding="utf-8")).values()
    assert perfect["generated"]["l1"] < 1e-3 < 0.05 < perfect["unchanged"]["l1"]
    assert 40 < perfect["generated"]["psnr"] <= MAX_PSNR
    assert (perfect["generated"]["ocr_accuracy"], blank["generated"]["ocr_accuracy"]) == (1, 0)
    assert blank["unchanged"] == perfect["unchanged"] and blank["faces"][0]["characters"] == 3
    assert perfect["ratio"]["style"] < 0.02 and blank["ratio"]["style"] > 1
    assert blank["ratio"]["lpips"] == blank["generated"]["lpips"] / blank["unchanged"]["lpips"]
    assert len(report.table().splitlines()) == 8
    assert Image.open(tmp_path / "report.sheet.png").getextrema() == (0, 255)


@pytest.mark.parametrize("options", [{"references": 0}, {"references": 159}, {"count": 501}])
def test_counts_beyond_the_split_are_refused(options):
    with pytest.raises(InputError, match="Ask for 1 to"):
        evaluate(None, {"unseen": [SERIF]}, **options)


def test_the_command_checks_its_input_first(tmp_path):
    for arguments, message in (
        ([], "No fonts"),
        ([tmp_path / "missing.ttf"], "Can't read"),
        ([SERIF.path, "-o", tmp_path], "is a folder"),
    ):
        result = CliRunner().invoke(app, ["evaluate", "--model", "never-opened", *map(str, arguments)])
        assert isinstance(result.exception, InputError) and message in str(result.exception)


def test_the_command_reports_seen_and_unseen_fonts_apart(tmp_path):
    save_model(build_generator("tiny"), tmp_path / "model")
    options = ["--model", tmp_path / "model", "--references", 2, "--count", 2, "-o", tmp_path / "report.json"]
    result = CliRunner().invoke(app, ["evaluate", *map(str, [SERIF.path, "--seen", built_in_face().path, *options])])
    assert result.exit_code == 0 and "ocr_accuracy" in result.output
    report = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert report["seen"]["unchanged"]["l1"] < 1e-3 < report["unseen"]["unchanged"]["l1"]
    assert "Serif" in report["unseen"]["faces"][0]["name"] and (tmp_path / "report.sheet.png").exists()
