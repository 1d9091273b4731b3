"""Bringing references, and trying them."""

import re
import shutil

import pypdfium2
import pytest
from fontTools.ttLib import TTCollection, TTFont
from PIL import Image
from playwright.sync_api import expect

from tests.app.driving import (
    CROSS,
    MARKUP,
    REFERENCES,
    SANS,
    SERIF,
    SMALL_BOX,
    build,
    download,
    draw,
    drawing,
    field,
    in_use,
    saved,
    specimen,
    upload,
    write,
    write_pictures,
    write_subset,
)
from tests.fonts.test_extend import build as small_font
from tests.paths import SAMPLE, STORED
from tests.sheets import fill, print_page, scan
from vqfont.app.uploads import MAX_FILE_BYTES
from vqfont.fonts import Face, FontJob, load_references
from vqfont.fonts.sheets.printing import LATIN


def test_bad_files_are_named_and_the_good_ones_stay(page, tmp_path):
    good, (wrong,) = write_pictures(tmp_path, "明河"), write_pictures(tmp_path, "鬱")
    Image.new("L", (99, 99), 255).save(tmp_path / "白.png")
    for name in "永.png", "cut.ttf":
        (tmp_path / name).write_bytes(b"\0\1\0\0 and no more" if name == "cut.ttf" else b"no picture")
    (tmp_path / "all.zip").write_bytes(b"PK\3\4")
    with (tmp_path / "huge.ttf").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    bad = [tmp_path / name for name in ("永.png", "白.png", "cut.ttf", "all.zip", "huge.ttf")]
    upload(page, [*good, wrong.rename(tmp_path / "一.png"), *bad])
    expect(in_use(page)).to_have_text(["明", "河"])
    for cause in (
        *("永.png is damaged", "白.png is blank", "一.png was skipped: it has far more strokes"),
        *("cut.ttf is damaged", "all.zip is an archive", "huge.ttf is over the limit of 100 MB"),
    ):
        expect(page.locator("#step-references [role=alert] p").filter(has_text=re.compile(f"^{cause}"))).to_be_visible()


def test_sources_are_listed_and_removable_with_drawings_on_top(page, tmp_path):
    draw(page, "十", CROSS[:1])
    saved(page)
    page.get_by_role("tab", name="Upload").click()
    upload(page, write_subset(tmp_path / "a.otf", SERIF, "十明河"))
    upload(page, write_subset(tmp_path / "b.otf", SANS, "明林"))
    expect(page.locator("#sources b")).to_have_text(["Your drawings", "b.otf", "a.otf"])
    expect(page.locator("#sources li").last).to_contain_text("3. Under others: 2")
    expect(page.locator("#sources-note")).to_contain_text("2 fonts are mixed")
    page.locator("#sources li").filter(has_text="b.otf").get_by_role("button", name="Remove").click()
    expect(in_use(page)).to_have_text(["十", "明", "河"])
    expect(page.locator("#sources-note")).to_be_hidden()
    build(page, "春")
    font = Face(download(page, tmp_path))
    left, bottom, right, top = font.box("十")
    assert top - bottom > 8 * (right - left) and not font.has("林")
    assert font.box("明") == pytest.approx(SERIF.box("明"), abs=0.002)


def test_a_drawing_keeps_its_size_and_its_name(page, pictures, tmp_path):
    write(page, "by-drawing", SMALL_BOX)
    expect(name := page.get_by_label("Character to draw")).not_to_have_value("")
    name.fill("口")
    page.get_by_role("tab", name="Upload").click()
    upload(page, pictures)
    page.locator("#references [data-char=湖]").click()
    for language in "zh", "en":
        page.locator("#language").select_option(language)
    saved(page)
    page.reload()
    page.get_by_role("tab", name="Draw here").first.click()
    page.get_by_role("button", name="Save as 口").click()
    expect(page.locator("#references-note")).to_have_text(f"Added 口. Next, draw {name.input_value()}.")
    build(page, "春")
    left, bottom, right, top = Face(download(page, tmp_path)).box("口")
    side = (0.3 + 0.044) * 128 / 112  # the box and the pen, on a pad that is a little wider than the em
    assert (right - left, top - bottom, (left + right) / 2) == pytest.approx((side, side, 0.5), abs=0.015)


def test_quick_drops_all_count_and_outdate_the_font(page, pictures, tmp_path):
    upload(page, pictures)
    build(page, "春")
    expect(page.locator("#download")).to_have_text("Download the font")
    page.evaluate(
        "[...'明河妈字'].forEach((char) => document.querySelector(`#references [data-char=${char}]`).click())"
    )
    expect(page.locator("#references .about")).to_contain_text("2 in use")
    expect(page.locator("#outdated")).to_contain_text("have changed")
    expect(page.locator("#download")).to_have_text("Download the earlier build")
    page.locator("#references [data-char=明]").click()
    build(page, "春")
    expect(page.locator("#outdated")).to_be_hidden()
    assert "".join(filter(Face(download(page, tmp_path)).has, REFERENCES)) == "明林湖"


def test_a_sheet_is_made_and_its_latin_page_may_come_first(page, tmp_path):
    page.get_by_role("tab", name="Write on paper").click()
    page.get_by_label("Add letters").check()
    pdf = download(page, tmp_path, "#by-sheet button").read_bytes()
    assert len(pypdfium2.PdfDocument(pdf)) == 4
    scan(fill(print_page(pdf, 1), LATIN[:48], SERIF)[0]).save(tmp_path / "latin.jpg")
    page.get_by_role("tab", name="Upload").click()
    upload(page, tmp_path / "latin.jpg")
    expect(in_use(page)).to_have_count(48)
    expect(page.locator("#sources-note")).to_contain_text("at least one hanzi")
    upload(page, STORED / "sheet.jpg")
    expect(page.locator("#references .about")).to_contain_text("94 in use")
    build(page, "春")
    font = Face(download(page, tmp_path))
    assert font.has("A") and "A" not in font.generated


def test_a_reference_is_found_and_the_preview_has_a_narrow_space(page):
    upload(page, SAMPLE)
    last = Face(SAMPLE).chars[-1]
    expect(page.locator("#references .pager")).to_contain_text("1 of 3")
    for query in last, f"U+{ord(last):04X}":
        page.locator("#references input").fill("鬱")
        expect(page.locator("#references")).to_contain_text("None of these")
        page.locator("#references input").fill(query)
        expect(in_use(page)).to_have_text([last])

    field(page, "preview").fill("春 风😀" + MARKUP)
    saved(page)
    expect(line := specimen(page, "preview")).to_have_text("春 风😀" + MARKUP)
    expect(line.locator(".absent")).to_have_text(["😀"])
    width = """(line, at) => {
        const range = new Range();
        range.setStart(line.firstChild, at), range.setEnd(line.firstChild, at + 1);
        return range.getBoundingClientRect().width / parseFloat(getComputedStyle(line).fontSize);
    }"""
    assert [line.evaluate(width, at) for at in range(2)] == pytest.approx([1, 0.28], abs=0.03)


def test_the_face_of_a_collection_is_chosen_from_a_menu(page, tmp_path):
    collection = TTCollection()
    collection.fonts = [
        TTFont(write_subset(tmp_path / f"{n}.otf", *one)) for n, one in enumerate([(SANS, "明"), (SERIF, "河")])
    ]
    collection.save(tmp_path / "two.ttc")
    upload(page, tmp_path / "two.ttc")
    expect(in_use(page)).to_have_text(["明"])
    page.get_by_label("Face", exact=True).select_option(index=1)
    expect(in_use(page)).to_have_text(["河"])
    field(page, "making").select_option("fill")
    build(page, "春")
    assert drawing(Face(download(page, tmp_path)), "河") == drawing(SERIF, "河")


def test_the_style_of_a_variable_font_is_chosen_from_a_menu(page, tmp_path):
    small_font("cff2").save(tmp_path / "variable.otf")
    upload(page, tmp_path / "variable.otf")
    expect(menu := page.get_by_label("Style of the variable font")).to_have_value("Bold")
    bold = (path := page.locator("#references [data-char=永] path")).get_attribute("d")
    page.evaluate("() => { prompt = () => 'wght=350' }")
    menu.select_option(label="Other…")
    expect(menu).to_have_value("wght=350")
    expect(path).not_to_have_attribute("d", bold)


def test_a_designers_files_keep_their_outlines(page, tmp_path):
    glyphs = FontJob("明河林", load_references(SERIF)).finish()
    svgs = glyphs.save(tmp_path / "svgs", format="svg")
    shutil.make_archive(tmp_path / "Mine", "zip", tmp_path, glyphs.save(tmp_path / "Mine.ufo").name)
    for source in (
        glyphs.save(tmp_path / "web.woff2"),
        [*svgs.glob("*.svg")],
        (tmp_path / "Mine.zip").rename(tmp_path / "Mine.ufoz"),
    ):
        upload(page, source)
        build(page, "春")
        assert Face(download(page, tmp_path)).box("河") == pytest.approx(SERIF.box("河"), abs=0.002)
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#sources li")).to_have_count(0)
