import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch

from tests.blocks.cases import small_paper_preset
from tests.paths import ROOT, SAMPLE
from vqfont.fonts.face import CONTENT_FRAME, Face, built_in_face
from vqfont.pipelines import PRESETS, build_generator
from vqfont.pipelines.export import export_generator, save_onnx


def draw(chars, *, serif=False):
    return torch.from_numpy(built_in_face(serif=serif).draw(chars, CONTENT_FRAME))[:, None] / 255


def check(generator, encode, paint):
    """Neither the number of references nor that of characters is the one traced."""
    for written, wanted in ("沐拓国芯宋", "永和街问"), ("沐", "和"):
        references = draw(written, serif=True), draw(written), generator.regions_of(written)
        picks = torch.randint(len(written), (len(wanted), generator.picks))
        characters = draw(wanted), generator.regions_of(wanted)
        with torch.no_grad():
            encoded = generator.encode(*references)
            style = encoded.summary.mean(0).repeat(len(wanted), 1)
            ink = generator(*characters, encoded, picks, style).ink
        *outputs, regions = encode(*references)
        memory = *encoded.memory, *encoded.layout_memory, regions
        for found, exact in zip(outputs, (encoded.summary, *memory[:-1]), strict=True):
            assert (found - exact).norm() <= 1e-3 * exact.norm()
        assert ink.std() > 0.1
        assert (paint(*characters, picks, style, references[2], *memory) - ink).abs().max() < 0.01


@pytest.fixture(
    scope="module", params=[replace(PRESETS["tiny"], true_regions=True), small_paper_preset()], ids=["tiny", "paper"]
)
def exported(request):
    torch.manual_seed(0)
    generator = build_generator(request.param).eval().requires_grad_(False)
    for weight in generator.attention.parameters():
        weight *= 3  # else an untrained model picks one code throughout, and instance norm amplifies only rounding
    return generator, export_generator(generator)


def test_torch_export_matches_eager(exported, tmp_path):
    generator, programs = exported
    torch.export.save(programs.paint, tmp_path / "paint.pt2")
    check(generator, programs.encode.module(), torch.export.load(tmp_path / "paint.pt2").module())


def test_onnx_matches_eager(exported, tmp_path):
    generator, programs = exported
    save_onnx(programs, tmp_path)

    def run(name, *tensors):
        session = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx")
        feed = {given.name: x.numpy() for given, x in zip(session.get_inputs(), tensors, strict=True)}
        return [torch.from_numpy(out) for out in session.run(None, feed)]

    with np.load(tmp_path / "regions.npz") as table:
        row = table["structures"][table["codes"] == ord("街")]
        assert (table["maps"][row] == generator.regions_of("街").numpy()).all()
    check(generator, lambda *inputs: run("encode", *inputs), lambda *inputs: run("paint", *inputs)[0])

    without_torch = (
        "import runpy, sys; sys.modules['torch'] = None; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    )
    arguments = ROOT / "examples" / "without_torch.py", tmp_path, SAMPLE, "永和沐", tmp_path / "made.ttf"
    subprocess.run([sys.executable, "-c", without_torch, *arguments], check=True)
    assert Face(tmp_path / "made.ttf").has("沐")
