"""A picture that shows something other than its character never reaches the font."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from tests import sheets
from tests.paths import SAMPLE, STORED
from vqfont.errors import InputError
from vqfont.fonts import Face, FontJob, load_references
from vqfont.fonts.face import built_in_face
from vqfont.fonts.pictures.identity import Resemblance, faults
from vqfont.fonts.sheets.printing import sheet_pdf

SERIF, TEXT = built_in_face(serif=True), "天地玄黄宇宙洪荒日月盈辰"


def picture(char, face=SERIF):
    return Image.fromarray(255 - face.draw(char, face.frame, 192)[0])


@pytest.fixture
def folder(tmp_path):
    for char in TEXT:
        picture(char).save(tmp_path / f"{char}.png")
    return tmp_path


@pytest.mark.parametrize(
    "names",
    [
        range(5001, 5013),
        TEXT[1:] + TEXT[0],
        [f"id_{0xA5E1 - 0x3000 + n:x}" for n in range(12)],
        "鍦扮帋榛勫畤瀹欐椽鑽掓棩",
    ],
    ids=["serial numbers", "shifted", "ids", "garbled"],
)
def test_a_set_under_the_wrong_names_is_refused(names, tmp_path):
    for char, name in zip(TEXT, names):
        picture(char).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match=r"\.png can't be used: it .* more of the 12 pictures"):
        load_references(tmp_path)


@pytest.mark.parametrize("name", ["1", "图1", "A_", "comma", "永", "cafe5", "天 (1)"])
def test_one_wrong_picture_is_left_out_and_named(name, folder):
    clean = load_references(folder)
    picture("暮").save(folder / f"{name}.png")
    read = load_references(folder)
    assert read.supplied == clean.supplied and np.array_equal(read.draw(TEXT), clean.draw(TEXT))
    assert len(read.skipped) == 1 and f"{name}.png was skipped" in read.skipped[0]


@pytest.mark.parametrize(("name", "shown"), ["东東", "风風", "饮飲", "发髮", "語语", "門门"])
def test_a_traditional_form_under_a_simplified_name_is_left_out_and_so_is_the_reverse(name, shown, folder):
    for char in name, shown:
        picture(shown).save(folder / f"{char}.png")
    read = load_references(folder)
    assert read.has(shown) and not read.has(name)
    assert read.skipped == (f"{folder / name}.png was skipped: it looks like {shown}, not {name}.",)


def test_mirror_images_are_refused_and_symmetrical_hanzi_are_not():
    with pytest.raises(InputError, match="mirror image"):
        load_references({char: ImageOps.mirror(picture(char)) for char in TEXT})
    assert not load_references({char: picture(char) for char in "一二三十口日田山中王工土"}).skipped


def test_in_a_loose_hand_a_weak_picture_that_repeats_another_is_left_out():
    leads, shapes = (2.3, 0.7, 0.7, 2.5, 0.9, 3.0, 4.5), np.eye(4)[[0, 0, 1, 2, 2, 3, 3]]
    found = [Resemblance(lead, features=shape) for lead, shape in zip(leads, shapes)]
    assert faults("如止是之之己已", found) == ["", "it looks like 如, not 止", "", "", "", "", ""]


def test_an_unreadable_sheet_is_not_the_digit_that_it_is_named(folder):
    with Image.open(STORED / "sheet.jpg") as page:
        page.crop((0, page.height // 4, page.width, 3 * page.height // 4)).save(folder / "2.jpg")
    read = load_references(folder)
    assert not read.has("2") and "2.jpg was skipped" in read.skipped[0]


@pytest.mark.parametrize("face", [SERIF, Face(SAMPLE), built_in_face()], ids=["serif", "heavy", "sans"])
def test_true_pictures_all_stay(face):
    chars = [char for char in Face(SAMPLE).chars + "人入又大乂父义文交爻必少才Aag17,。永X/" if face.has(char)]
    read = load_references({char: picture(char, face) for char in chars})
    assert not read.skipped


def test_crossed_out_writing_is_left_out(folder):
    for char, strokes in ("天", [(20, 20, 172, 172), (172, 20, 20, 172)]), ("日", [(30, 175, 170, 20)]):
        struck = picture(char)
        for stroke in strokes:
            ImageDraw.Draw(struck).line(stroke, 0, 7)
        struck.save(folder / f"{char}.png")
    assert set(TEXT) - set(load_references(folder).chars) == set("天日")


def test_pages_win_in_natural_order_and_a_wrong_cell_is_named(tmp_path):
    blank = sheets.print_page(sheet_pdf(TEXT))
    pages = {"page9": (TEXT, SERIF), "page10": (TEXT[:11] + "暮", built_in_face())}
    for name, (written, face) in pages.items():
        sheets.scan(sheets.fill(blank.copy(), written, face)[0]).save(tmp_path / f"{name}.png")
    read, earlier, later = (load_references(tmp_path / name) for name in ("", "page9.png", "page10.png"))
    gaps = [
        np.abs(read.draw("天辰") / 255 - one.draw("天" + "辰" * one.has("辰")) / 255).mean((1, 2))
        for one in (earlier, later)
    ]
    assert gaps[1][0] < gaps[0][0] and gaps[0][1] < 0.03
    assert (
        "cell of 辰" in read.skipped[0] and "11 characters" in read.skipped[1] and "page10.png won" in read.skipped[1]
    )


def test_captions_beside_pictures_are_not_their_text(folder):
    for name, text in ("天", "楷书的天字"), ("地", ""), ("A_", "a capital"):
        (folder / f"{name}.txt").write_text(text, "utf-8")
    picture("A").save(folder / "A_.png")
    assert set(load_references(folder).supplied) == set(TEXT + "A")


def test_our_own_exports_among_the_references_are_not_read(folder):
    with FontJob("永", load_references(folder)) as job:
        job.add("永", job.draw_content("永"))
        glyphs = job.finish()
    for format in "png", "svg", "ufo":
        glyphs.save(folder / f"made.{format}", format=format)
    glyphs.proof().save(folder / "永.proof.png")
    assert load_references(folder).supplied == "".join(sorted(TEXT))
