"""Building, reviewing and downloading."""

import re
import zipfile

import ots
import pytest
from fontTools.ttLib import TTFont
from playwright.sync_api import expect

from tests.app.driving import (
    CROSS,
    REFERENCES,
    SANS,
    SERIF,
    build,
    correct,
    download,
    draw,
    drawing,
    field,
    saved,
    select,
    specimen,
    start_build,
    upload,
    write_subset,
)
from vqfont.fonts import Face


def test_the_font_to_fill_is_shown_and_chosen(page, tmp_path):
    upload(page, write_subset(tmp_path / "a.otf", SERIF, REFERENCES))
    upload(page, write_subset(tmp_path / "b.otf", SANS, "明林春"))
    field(page, "making").select_option("fill")
    expect(field(page, "fill").locator(":checked")).to_have_text("b.otf")
    build(page, "明春风河")
    expect(page.locator("#built")).to_contain_text("b.otf drew 2 of these 4 characters. Now 4")
    font = Face(download(page, tmp_path))
    assert font.path.name == "My_Font.otf" and set(font.chars) == set("明林春风河")
    assert drawing(font, "明林春") == drawing(SANS, "明林春") and font.generated == set("风河")

    field(page, "fill").select_option(label="a.otf")
    expect(page.locator("#sources li").filter(has_text="b.otf")).to_contain_text("Not used")
    draw(page, "林")
    build(page, "明春")
    select(page, "湖")
    expect(page.locator("#large path")).to_have_attribute("d", re.compile("^M"))
    correct(page, "河")
    font = Face(download(page, tmp_path))
    assert set(font.chars) == set(REFERENCES + "春") and font.generated == {"春"}
    assert [char for char in REFERENCES if drawing(font, char) != drawing(SERIF, char)] == ["河", "林"]

    field(page, "making").select_option("companion")
    build(page, "明春")
    assert set(filter((font := Face(download(page, tmp_path))).has, font.chars)) == set("春河林")


def test_the_users_glyphs_outlive_another_character_set(page, pictures, tmp_path):
    upload(page, write_subset(tmp_path / "a.otf", SERIF, "山水"))
    upload(page, pictures[:2])
    draw(page, "十")
    build(page, "春风")
    correct(page, "春")
    select(page, "风")
    page.get_by_role("tab", name="Use a picture").click()
    page.locator("#by-picture input").set_input_files(pictures[2])
    expect(page.locator("#review .own[data-char=风]")).to_be_visible()
    before, own = Face(download(page, tmp_path)), "山水明河十春风"
    build(page, "雨")
    after = Face(download(page, tmp_path))
    assert all(map(after.has, own + "雨")) and drawing(after, own) == drawing(before, own)
    field(page, "keep_fonts").uncheck()
    build(page, "雨")
    assert "".join(filter(Face(download(page, tmp_path)).has, own)) == own[2:]


def test_with_seven_tabs_work_is_cancelled_and_the_last_font_stays(page, pictures, tmp_path):
    upload(page, pictures)
    build(page, "春")
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(page.url)
    start_build(page, charset="gbk")
    for tab in tabs:
        expect(tab.locator("#build")).to_contain_text("Building")
    field(page, "format").select_option("woff2")
    assert TTFont(download(page, tmp_path)).flavor == "woff2"
    tabs[-1].locator("#build").get_by_role("button", name="Cancel").click()
    expect(page.locator("#build")).to_contain_text("Cancelled")

    page.locator("#tune .start").click()
    tabs[0].locator("#tune").get_by_role("button", name="Cancel").click()
    expect(page.locator("#tune")).to_contain_text("Cancelled")
    expect(page.locator("#built")).to_contain_text("Built 7")
    build(page, "风")
    assert Face(download(page, tmp_path)).has("风")


def test_a_glyph_is_compared_chosen_redrawn_and_undone(page, pictures, tmp_path):
    upload(page, pictures)
    build(page, "§清风")
    expect(page.locator("#review .glyph").last).to_have_text("§")
    stages = [Face(download(page, tmp_path))]
    select(page, "清")
    expect(page.locator("#own [data-char=河], #own [data-char=湖]").first).to_be_visible()
    assert page.locator("#large").bounding_box()["width"] > 200
    expect(options := page.locator("#options path")).to_have_count(4)
    paths = [option.get_attribute("d") for option in options.all()]
    assert len(set(paths)) == 4
    page.get_by_role("button", name="Use drawing 2").click()
    expect(page.locator("#large path")).to_have_attribute("d", paths[1])
    stages.append(Face(download(page, tmp_path)))
    correct(page, "清", CROSS[:1])
    stages.append(Face(download(page, tmp_path)))
    assert len({drawing(font, "清") for font in stages}) == 3 and len({drawing(font, "风") for font in stages}) == 1
    assert ["清" in font.generated for font in stages] == [True, True, False]

    build(page, "清风雨")
    for earlier, mark in (stages[1], ".chosen"), (stages[0], ":not(.chosen)"):
        expect(page.locator("#large")).to_have_attribute("aria-busy", "false")
        page.get_by_role("button", name="Undo the last").click()
        expect(page.locator(f"#review {mark}[data-char=清]")).to_be_visible()
        assert Face(download(page, tmp_path)).box("清") == pytest.approx(earlier.box("清"), abs=0.01)
    expect(page.locator("#undo")).to_be_disabled()


def test_regional_forms_for_the_font_and_for_one_glyph(page, pictures, tmp_path):
    upload(page, pictures)
    build(page, "直")
    select(page, "直")
    expect(first := page.locator("#options path").first).to_be_attached()
    mainland = first.get_attribute("d")
    page.get_by_label("Forms of these drawings").select_option("jp")
    expect(first).not_to_have_attribute("d", mainland)
    page.get_by_role("button", name="Use drawing 1").click()
    expect(page.locator("#review .chosen")).to_have_count(1)

    field(page, "forms").select_option("tw")
    build(page, "直")
    expect(page.locator("#built")).to_contain_text("Regional forms: Taiwan")
    expect(page.locator("#built")).to_contain_text("set aside: 1")
    assert Face(download(page, tmp_path)).provenance.forms == "tw"


def test_every_format_and_a_paragraph(page, pictures, tmp_path):
    upload(page, pictures)
    build(page, "春")
    for name, value in ("family", "<b>我的/字"), ("style", "Bold"), ("paragraph", "春雨"):
        field(page, name).fill(value)
    saved(page)
    expect(specimen(page, "download").locator(".absent")).to_have_text(["雨"])
    for format in "ttf", "otf", "woff2", "woff":
        field(page, "format").select_option(format)
        font = Face(path := download(page, tmp_path))
        assert path.name == f"_b_我的_字.{format}" and ots.sanitize(str(path)).returncode == 0
        assert font.has("春") and (font.name(1), font.name(2)) == ("<b>我的/字", "Bold")
    for format, member in ("ufo", "fontinfo.plist"), ("svg", "U+6625.svg"), ("png", "U+6625.png"):
        field(page, "format").select_option(format)
        with zipfile.ZipFile(download(page, tmp_path)) as folder:
            assert f"_b_我的_字.{format}/{member}" in folder.namelist()
