import numpy as np
import pylopdf_fonts_zh_cn
import pypdfium2
import pytest
from PIL import Image, ImageDraw

from tests.paths import STORED
from tests.sheets import fill, likeness, photograph, print_page, scan
from vqfont.errors import InputError
from vqfont.fonts import Face
from vqfont.fonts.sheets import geometry
from vqfont.fonts.sheets.printing import LATIN, PUNCTUATION, sheet_pdf
from vqfont.fonts.sheets.reading import MAX_PAGES, read_page, read_pdf

CHARS = "一十口国永和九年岁在癸丑暮春之初会于稽山阴兰亭修事也群贤毕至少长咸集此地有崇峻岭茂林竹又清流激湍"
SKIPPED = "和此"
FIXTURE = STORED / "sheet.jpg"  # filled in with Long Cang (SIL OFL 1.1)


@pytest.fixture(scope="module")
def hand():
    return Face(pylopdf_fonts_zh_cn.serif_path())


@pytest.fixture(scope="module")
def pdf():
    return sheet_pdf(CHARS, latin=True)


@pytest.fixture(scope="module")
def filled(pdf, hand):
    return fill(print_page(pdf), CHARS, hand, jitter=2.5, skip=SKIPPED)


def assert_read(read, written, least=0.9):
    assert list(read) == list(written)
    assert min(likeness(read[char], written[char]) for char in written) > least
    assert np.median([read[char].sum() / written[char].sum() for char in written]) == pytest.approx(1, abs=0.25)


def covered(page, *boxes):
    """A scan of `page` with white over each box, given in millimetres from the corner of the paper."""
    picture = scan(page)
    for box in boxes:
        ImageDraw.Draw(picture).rectangle([12 * side for side in box], "white")
    return picture


@pytest.mark.parametrize(
    "capture",
    [
        pytest.param(scan, id="scan"),
        pytest.param(lambda page: scan(page).convert("1"), id="dithered"),
        pytest.param(lambda page: scan(page).convert("L").point(lambda v: 255 * (v > 190)), id="black-guides"),
        pytest.param(lambda page: photograph(page, 1, turn=180), id="upside-down"),
        pytest.param(lambda page: photograph(page, 2, turn=65, bend=4), id="askew-and-curled"),
        pytest.param(lambda page: photograph(page, 3, light=0.3), id="dim"),
        pytest.param(lambda page: photograph(page, 4, height=1280), id="sent-by-chat"),
        pytest.param(lambda page: covered(page, (0, 255, 30, 297)), id="thumb-on-a-corner"),
    ],
)
def test_every_written_cell_is_read_as_its_character(filled, capture):
    page, written = filled
    assert_read(read_page(capture(page), "page"), written)


def test_pencil_is_read(pdf, hand):
    page, written = fill(print_page(pdf), CHARS, hand, pen=(0.5, 0.5, 0.5), skip=SKIPPED)
    assert_read(read_page(photograph(page), "page"), written)


def test_guides_labels_and_dirt_are_not_ink(pdf):
    page = print_page(pdf)
    page[1000:1008, 300:308] = 0
    assert read_page(scan(page), "page") == read_page(photograph(page), "page") == {}


def test_a_stored_sheet_of_format_1_is_still_read():
    read = read_page(Image.open(FIXTURE), "page")
    assert "".join(read) == "".join(char for char in CHARS if char not in SKIPPED)
    rows, columns = np.nonzero(read["一"])
    assert np.ptp(columns) > 3 * np.ptp(rows)
    assert all(not ink[[0, -1]].any() and not ink[:, [0, -1]].any() for ink in read.values())


def test_a_scanned_pdf_is_read_in_any_order_with_blank_backs(pdf, hand, filled, tmp_path):
    marks = (LATIN + PUNCTUATION)[48:96]
    page, written = fill(print_page(pdf, 2), marks, hand)
    back = Image.new("RGB", (500, 700), "white")
    scan(page).save(tmp_path / "scan.pdf", save_all=True, append_images=[back, scan(filled[0]).rotate(90, expand=True)])
    assert_read(read_pdf(tmp_path / "scan.pdf"), written | filled[1])


def test_pages_and_bytes(pdf, hand):
    assert len(pypdfium2.PdfDocument(pdf)) == 4
    assert sheet_pdf(CHARS, latin=True) == pdf
    page, written = fill(print_page(sheet_pdf("好", paper="letter")), "好", hand)
    assert page.shape[1] / page.shape[0] == pytest.approx(8.5 / 11, abs=0.001)
    assert_read(read_page(scan(page), "page"), written)


def test_a_page_can_name_any_characters():
    chars = "好A𠮷"
    assert geometry.decode_page(geometry.encode_page(chars), "page") == chars


def test_other_pictures_are_no_sheets(hand):
    assert read_page(Image.fromarray(255 - hand.draw("回", hand.frame, 800)[0]), "回.png") is None


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda page: scan(page[: len(page) // 2]), "Only part"),
        (lambda page: covered(page, (140, 30, 182, 50)), "QR code .* covered"),
        (lambda page: covered(page, (0, 110, 210, 230)), "partly hidden"),
        (lambda page: scan(np.hstack([page, page])), "more than one"),
        (lambda page: scan(page).reduce(6), "too small"),
    ],
)
def test_an_unreadable_page_says_why(filled, spoil, cause):
    with pytest.raises(InputError, match=cause):
        read_page(spoil(filled[0]), "page")


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(geometry, "VERSION", 2)
        page = print_page(sheet_pdf("好"))
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        read_page(scan(page), "page")


def test_bad_pdfs_say_why(pdf, tmp_path):
    path, black = tmp_path / "scan.pdf", Image.new("L", (50, 70))
    for write, cause in [
        (lambda: path.write_bytes(pdf[:500]), "damaged"),
        (lambda: black.save(path), "no vqfont sheet on page 1"),
        (lambda: black.save(path, save_all=True, append_images=[black] * MAX_PAGES), "limit"),
    ]:
        write()
        with pytest.raises(InputError, match=cause):
            read_pdf(path)
