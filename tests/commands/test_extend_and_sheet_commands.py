"""The font makers' two jobs from the command, with the shipped model."""

import subprocess
import sys

import ots
import pypdfium2
import pytest
from PIL import Image

from tests.paths import SAMPLE
from tests.sheets import fill, likeness, photograph, print_page
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face, charset
from vqfont.fonts.face import built_in_face
from vqfont.fonts.sheets.printing import LATIN
from vqfont.handwriting import write_sheet
from vqfont.structure import component_matrix


def run(folder, *arguments):
    command = [sys.executable, "-m", "vqfont.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=folder)


def test_extend(tmp_path):
    old = Face(SAMPLE)
    result = run(tmp_path, "extend", SAMPLE, "--chars", old.chars[-1] + "鲸鹤😀", "--family", "Fuller", "-o", "out.ttf")
    assert "1 of 4 (25.0%) before, 3 of 4 (75.0%) after" in result.stdout and "U+1F600" in result.stdout, result.stderr
    new = Face(tmp_path / "out.ttf")
    assert ots.sanitize(str(new.path)).returncode == 0 and (tmp_path / "out.proof.png").exists()
    assert set(new.chars) == set(old.chars + "鲸鹤") and new.has("鲸")
    assert (new.draw(old.chars, CONTENT_FRAME) == old.draw(old.chars, CONTENT_FRAME)).all()


def test_photos_of_a_sheet_become_a_font(tmp_path):
    chars, hand = "永和九年岁在癸丑", built_in_face(serif=True)
    assert run(tmp_path, "sheet", "--chars", chars, "--latin").returncode == 0
    (tmp_path / "photos").mkdir()
    for name, number, written in ("IMG_0002.JPG", 0, chars), ("1.jpg", 1, LATIN[:48]):
        page, _ = fill(print_page(tmp_path / "sheet.pdf", number), written, hand, jitter=1.5)
        exif = Image.Exif()
        exif[0x0112] = 6  # taken on its side
        photograph(page, number, turn=90).save(tmp_path / "photos" / name, exif=exif)
    result = run(tmp_path, "generate", "photos", "--chars", "永春", "-o", "mine.ttf")
    assert result.returncode == 0, result.stderr
    font = Face(tmp_path / "mine.ttf")
    assert font.has("春")
    for char in chars:
        assert likeness(font.draw(char, font.frame)[0], hand.draw(char, hand.frame)[0]) > 0.9
    for char in "Agx":
        assert font.box(char)[1::2] == pytest.approx(hand.box(char)[1::2], abs=0.04)


def test_the_sheet_has_characters_that_cover_many_components(tmp_path):
    chosen, common = write_sheet(tmp_path / "sheet.pdf", count=60), charset("common")
    assert len(set(chosen)) == 60 and len(pypdfium2.PdfDocument(tmp_path / "sheet.pdf")) == 2
    parts = component_matrix(common)
    picks = [chosen, *(common[start::58][:60] for start in range(10))]
    best, *others = (parts[:, parts[[common.index(char) for char in pick]].sum(0) > 0].sum() for pick in picks)
    assert best > max(others)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("sheet.png", {}, "End it in .pdf"),
        ("sheet.pdf", {"count": 10**6}, "Choose a count"),
        ("sheet.pdf", {"count": 0}, "1 to 100 pages"),
        ("sheet.pdf", {"chars": "永😀"}, "can't show '😀'"),
        ("sheet.pdf", {"chars": "永", "paper": "a3"}, "a4 or letter"),
    ],
)
def test_a_sheet_that_cannot_be_made_says_why(tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        write_sheet(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
