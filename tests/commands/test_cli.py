"""The command as a user runs it: what needs no network never loads torch, and mistakes get one line."""

import subprocess
import sys

import ots
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont
from PIL import Image

from tests.paths import SAMPLE
from vqfont.cli.making import DEMO_TEXT
from vqfont.fonts import Face
from vqfont.fonts.face import built_in_face

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from vqfont.cli import main; main()"


def run(*arguments, cwd=None):
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "good.ttf").write_bytes(SAMPLE.read_bytes())
    (folder / "cut.ttf").write_bytes(SAMPLE.read_bytes()[:20_000])
    (folder / "empty.ttf").touch()
    (folder / "gbk.txt").write_bytes("永和".encode("gbk"))
    (folder / "none").mkdir()
    bare, subsetter = TTFont(SAMPLE), subset.Subsetter()
    subsetter.populate(text="A")
    subsetter.subset(bare)
    bare.save(folder / "bare.ttf")
    return folder


def test_help_needs_no_torch():
    assert "generate" in run("--help").stdout and "--charset" in run("generate", "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.ttf --chars 永 -o out.ttf", "No such file"),
        ("cut.ttf --chars 永 -o out.ttf", "cut short"),
        ("empty.ttf --chars 永 -o out.ttf", "empty"),
        ("bare.ttf --chars 永 -o out.ttf", "bare.ttf"),
        ("none --chars 永 -o out.ttf", "no pictures"),
        ("good.ttf -o out.ttf", "--chars"),
        ("good.ttf --chars GB2312 -o out.ttf", "--charset GB2312"),
        ("good.ttf --chars-file gbk.txt -o out.ttf", "--encoding gbk"),
        ("good.ttf --chars 😀 -o out.ttf", "--content-font"),
        ("good.ttf --chars 永 -o good.ttf", "never overwritten"),
        ("good.ttf --chars 永 -o gbk.txt/out.ttf", "Can't write"),
        ("good.ttf --chars 永 -o out.exe", "ttf, otf"),
        ("good.ttf --chars 永 -o out.ttf --family " + "x" * 40, "1 to 31"),
        ("good.ttf --chars 永 -o out.ttf --content-font cut.ttf", "cut short"),
        ("good.ttf --chars 永 -o out.ttf --save-model .", "not an empty folder"),
        ("good.ttf --chars 永 -o out.ttf --tune-steps 9 --tune-seconds 9", "Give one of them"),
    ],
)
def test_a_mistake_gets_one_line_before_torch_is_loaded(arguments, cause, folder):
    result = run("generate", *arguments.split(), cwd=folder)
    assert result.returncode == 1 and cause in result.stderr and len(result.stderr.splitlines()) == 1
    assert not list(folder.glob("out*"))


def test_a_font_is_rebuilt_with_a_new_glyph_without_the_network(tmp_path):
    sample = Face(SAMPLE)
    Image.fromarray(255 - built_in_face(serif=True).draw("沐", sample.frame)[0]).save(tmp_path / "沐.png")
    result = run("generate", SAMPLE, "沐.png", "--chars", "沐伐😀", "-o", "new/我的.otf", cwd=tmp_path)
    assert result.returncode == 0 and "U+1F600" in result.stdout
    made = Face(tmp_path / "new" / "我的.otf")
    assert made.box("伐") == pytest.approx(sample.box("伐"), abs=0.002)
    ink, drawn = made.draw("沐", sample.frame), built_in_face(serif=True).draw("沐", sample.frame)
    assert ink.sum() / drawn.sum() == pytest.approx(1, abs=0.1)
    assert (tmp_path / "new" / "我的.otf.proof.png").is_file()


def test_repeated_options_add_up_and_the_working_folder_can_be_the_output(tmp_path):
    for name, text in ("a.txt", "芯"), ("b.txt", "吐"):
        (tmp_path / name).write_text(text, "utf-8")
    (out := tmp_path / "out").mkdir()
    lists = "--chars", "沐", "--chars", "伐", "--chars-file", "../a.txt", "--chars-file", "../b.txt"
    assert run("generate", SAMPLE, *lists, "--format", "png", "-o", ".", cwd=out).returncode == 0
    assert {chr(int(path.stem[2:], 16)) for path in out.glob("U+*")} == set("沐伐芯吐")


def test_outputs_have_proofs_of_their_own_and_keep_their_permissions(tmp_path):
    (tmp_path / "a.ttf").touch(0o600)
    for name in "a.ttf", "a.otf", "a.v1", "a.v2":
        assert (
            run(
                "generate", SAMPLE, "--chars", "沐", "-o", name, *["--format", "png"] * ("v" in name), cwd=tmp_path
            ).returncode
            == 0
        )
    assert len(list(tmp_path.glob("*.proof.png"))) == 4 and (tmp_path / "a.ttf").stat().st_mode & 0o777 == 0o600


def test_a_blank_sheet_is_replaced_and_a_filled_one_is_not(tmp_path):
    for chars in "永", "和":
        assert run("sheet", "--chars", chars, cwd=tmp_path).returncode == 0
    annotated = (tmp_path / "sheet.pdf").read_bytes() + b"an update, as a PDF editor appends one"
    (tmp_path / "sheet.pdf").write_bytes(annotated)
    assert "filled-in" in run("sheet", "--chars", "永", cwd=tmp_path).stderr
    assert (tmp_path / "sheet.pdf").read_bytes() == annotated


def test_the_demo_writes_a_sane_font_with_the_shipped_model(tmp_path):
    demo = subprocess.run([sys.executable, "-m", "vqfont.cli", "demo"], cwd=tmp_path, check=True, capture_output=True)
    assert not demo.stderr
    assert ots.sanitize(str(tmp_path / "vqfont-demo.ttf"), capture_output=True).returncode == 0
    assert all(map(Face(tmp_path / "vqfont-demo.ttf").has, DEMO_TEXT + "Aa1，"))
