"""A designer's loop: generate, proof, correct and repeat, from and to the files that designers keep."""

import os
import shutil

import numpy as np
import pytest
import ufoLib2
from fontTools.ttLib import TTFont
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from tests.paths import SAMPLE
from vqfont.cli import app
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face, FontJob, Writing, is_hanzi, load_references
from vqfont.fonts.face import built_in_face
from vqfont.fonts.pictures.identity import likeness
from vqfont.fonts.provenance import DOUBTFUL, NEW
from vqfont.fonts.write.proof_page import proof_page

SERIF = built_in_face(serif=True)
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")


def vqfont(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def overlap(first, second):
    return np.minimum(first, second).sum() / np.maximum(first, second).sum()


def ink(path, char):
    return Face(path).draw(char, CONTENT_FRAME)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    path = tmp_path_factory.mktemp("first") / "first.ttf"
    vqfont("extend", SAMPLE, "--chars", "永和藏", "--family", "Trial", "-o", path)
    return path


@pytest.fixture(scope="module")
def glyphs():
    with FontJob("永和沐拓", load_references(SAMPLE)) as job:
        job.add("永和", job.draw_content("永和"), [False, True])
        return job.finish()


@pytest.fixture
def fixes(tmp_path):
    (folder := tmp_path / "fixes").mkdir()
    for char in "永沐":
        Image.fromarray(255 - SERIF.draw(char, SERIF.frame, 256)[0]).save(folder / f"{char}.png")
    return folder


def test_corrections_replace_their_glyphs_and_change_nothing_else(first, fixes, tmp_path):
    assert "Replaced 2" in vqfont("extend", first, fixes, "-o", tmp_path / "second.ttf")
    old, new = TTFont(first), TTFont(tmp_path / "second.ttf")
    changed = {name for name in old.getGlyphOrder() if old["glyf"][name] != new["glyf"][name]}
    assert old.getGlyphOrder() == new.getGlyphOrder() and changed == {old.getBestCmap()[ord(char)] for char in "永沐"}
    rewritten = {"head", "hhea", "hmtx", "vhea", "vmtx", "maxp", "glyf", "loca", "meta"}
    assert all(old.reader[tag] == new.reader[tag] for tag in set(old.reader.tables) - rewritten)
    assert overlap(ink(first, "永"), ink(tmp_path / "second.ttf", "永")) < 0.7
    assert (Face(first).generated, Face(tmp_path / "second.ttf").generated) == (set("永和藏"), set("和藏"))
    assert load_references(first).chars == load_references(SAMPLE).chars


def test_a_cff_glyph_is_corrected_by_a_font(glyphs, tmp_path):
    glyphs.save(tmp_path / "a.otf")
    vqfont("extend", tmp_path / "a.otf", SAMPLE, "-o", tmp_path / "b.otf")
    assert overlap(ink(tmp_path / "b.otf", "沐伐"), ink(SAMPLE, "沐伐")) > 0.995
    assert np.array_equal(ink(tmp_path / "b.otf", "永A"), ink(tmp_path / "a.otf", "永A"))


@pytest.mark.parametrize("suffix", [".ttf", ".ufo"])
def test_each_notice_is_carried_once_and_a_correcting_font_brings_its_rights(suffix, glyphs, fixes, tmp_path):
    def rights(path):
        face = load_references(path).face
        return face.name(0).splitlines(), face.embedding

    other = TTFont(SAMPLE)
    other["OS/2"].fsType = 4
    other["name"].setName("Copyright of the corrections", 0, 3, 1, 0x409)
    other.save(tmp_path / "other.ttf")
    a, b, c = (tmp_path / f"{name}{suffix}" for name in "abc")
    vqfont("extend", glyphs.save(a), fixes, "--chars", "é", "-o", b)
    vqfont("extend", b, tmp_path / "other.ttf", "-o", c)
    lines, embedding = rights(a)
    assert rights(b) == (lines, embedding) and rights(c) == ([*lines, "Copyright of the corrections"], 4)


def test_a_new_letter_comes_in_both_cases(tmp_path):
    for command in "generate", "extend":
        said = vqfont(command, SAMPLE, "--chars", "ǎÉß", "--family", "Trial", "-o", tmp_path / "a.ttf")
        font = Face(tmp_path / "a.ttf")
        assert "3 of 3" in said and all(map(font.has, "ǎǍéÉß")) and font.box("Ǎ")[3] > font.box("ǎ")[3]


def test_a_font_becomes_a_ufo_with_glyphs_drawn_again(first, tmp_path):
    vqfont("extend", first, "--redo", "藏沐", "-o", tmp_path / "out.ufo")
    made = load_references(tmp_path / "out.ufo").face
    assert set(made.chars) >= set(Face(first).chars)
    assert set(filter(is_hanzi, made.generated)) == set("永和藏沐") and "A" in made.generated
    assert overlap(made.draw("永伐", CONTENT_FRAME), ink(first, "永伐")) > 0.99
    assert overlap(made.draw("藏", CONTENT_FRAME), ink(first, "藏")) < 0.93


def test_a_redo_gives_another_drawing_and_the_same_for_the_same_seed(first, tmp_path):
    for name, seed in ("a", ["--seed", 2]), ("b", ["--seed", 2]), ("c", []):
        vqfont("extend", first, "--redo", "藏沐", *seed, "-o", tmp_path / f"{name}.ttf")
    before, a, b, c = (ink(path, "藏") for path in (first, *(tmp_path / f"{name}.ttf" for name in "abc")))
    assert np.array_equal(a, b) and max(overlap(before, a), overlap(before, c), overlap(a, c)) < 0.93
    assert "沐" in Face(tmp_path / "a.ttf").generated and np.array_equal(
        ink(first, "永"), ink(tmp_path / "a.ttf", "永")
    )


@pytest.mark.parametrize("format", ["ufo", "svg", "glyphs"])
def test_sources_are_read_with_their_outlines_as_they_are(glyphs, format, tmp_path):
    path = glyphs.save(tmp_path / "made", format=format.replace("glyphs", "ufo"))
    if format != "svg":
        path = path.rename(tmp_path / "made.ufo")
    if format == "glyphs":
        pytest.importorskip("glyphsLib").to_glyphs([ufoLib2.Font.open(str(path))]).save(
            str(path := tmp_path / "made.glyphs")
        )
    read = load_references(path)
    assert read.chars == "拓沐" and read.generated >= set("永和")
    assert all(read.outline(char).box == pytest.approx(glyphs.outlines[char].box, abs=0.002) for char in "永沐")
    assert overlap(read.face.draw("永沐", glyphs.references.frame), glyphs.draw("永沐")) > 0.98


def test_any_svg_of_shapes_and_strokes_is_a_reference(tmp_path):
    body = '<rect width="100" height="100" fill="#fff"/><path d="M10 50H90M50 8V92" stroke="#000" stroke-width="8"/>'
    (tmp_path / "十.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{body}</svg>')
    cross = load_references(tmp_path).outline("十")
    assert cross.tags.tolist() == [1] * 12
    (tmp_path / "永.svg").write_text("<svg><text>永</text>")
    with pytest.raises(InputError, match=r"永\.svg is damaged"):
        load_references(tmp_path)


@pytest.mark.parametrize(
    "sheet",
    [
        '<style type="text/css">.paper{fill:#FFFFFF;} .pen{fill:none;stroke:#231815;stroke-width:8;}</style>',
        "<defs><style>.pen,.paper{fill:#fff}/* a note */.pen{fill:none;stroke:#000;stroke-width:8px}</style></defs>",
        "<defs><style><![CDATA[#a{stroke-width:8} path.pen{stroke:#000;stroke-width:1} *{fill:#fff}]]></style></defs>",
    ],
    ids=["Illustrator's save", "Illustrator's export", "by specificity"],
)
def test_an_svgs_style_sheet_counts(sheet, tmp_path):
    def cross(body):
        (tmp_path / "十.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{body}</svg>')
        return load_references(tmp_path).draw("十")

    strokes = 'd="M10 50H90M50 8V92"'
    shapes = f'<rect class="paper" width="100" height="100"/><g data-name="1"><path id="a" class="pen" {strokes}/></g>'
    assert np.array_equal(cross(sheet + shapes), cross(f'<path {strokes} stroke="#000" stroke-width="8"/>'))
    with pytest.raises(InputError, match="selector g > path"):
        cross("<style>g > path{fill:#fff}</style>" + shapes)


def test_extending_a_ufo_keeps_all_that_was_in_it_and_marks_what_is_new(fixes, tmp_path):
    vqfont("extend", SAMPLE, "--chars", "永", "--family", "Trial", "-o", source := tmp_path / "in.ufo")
    ufo = ufoLib2.Font.open(source)
    ufo.kerning["uni6C90", "uni62D3"], ufo.data["notes.txt"] = -10, b"mine"
    ufo["uni6C90"].appendAnchor({"x": 1, "y": 2, "name": "top"})
    ufo.newLayer("sketch").newGlyph("uni6C90")
    ufo.save()
    assert ufo["uni6C38"].markColor in (NEW, DOUBTFUL) and ufo["uni6C90"].markColor is None

    vqfont("extend", source, fixes, "--chars", "和", "-o", out := tmp_path / "out.ufo")
    files = (path.relative_to(source) for path in source.rglob("*") if path.is_file())
    changed = {path.name for path in files if (source / path).read_bytes() != (out / path).read_bytes()}
    assert changed <= {"uni6C_90.glif", "uni6C_38.glif", "contents.plist", "lib.plist", "fontinfo.plist"}
    new = ufoLib2.Font.open(out)
    assert new["uni548C"].markColor in (NEW, DOUBTFUL) and new["uni6C38"].markColor is None and new["uni6C90"].anchors
    with pytest.raises(InputError, match=r"End .* in \.ufo"):
        vqfont("extend", source, "--chars", "和", "-o", tmp_path / "out.ttf")


def page_of(lines, down):
    rows = [np.concatenate(list(SERIF.draw(line.ljust(8), SERIF.frame, 96)), int(not down)) for line in lines]
    return Image.fromarray(255 - np.pad(np.concatenate(rows[::-1] if down else rows, int(down)), 30))


@pytest.mark.parametrize("down", [False, True], ids=["across", "down"])
@pytest.mark.parametrize("lines", [["川八儿一二三小林"], ["永和九年，岁在川", "八儿三明品"]], ids=["line", "page"])
def test_writing_is_cut_by_its_text(lines, down, tmp_path):
    page_of(lines, down).save(tmp_path / "scan.png")
    (tmp_path / "scan.txt").write_text(text := "".join(lines), "utf-8")
    read = load_references(tmp_path)
    assert set(read.supplied) == set(text)
    assert min(map(likeness, read.draw(read.chars), SERIF.draw(read.chars, SERIF.frame))) > 0.9


@pytest.mark.parametrize(
    ("text", "cause"), [("川八儿永和", "show 6 characters, and its text has 5"), ("川八儿永和九林", "林|九")]
)
def test_a_text_that_does_not_match_is_refused(text, cause, tmp_path):
    page_of(["川八儿永和林"], False).save(tmp_path / "scan.png")
    with pytest.raises(InputError, match=cause):
        load_references(Writing(tmp_path / "scan.png", text))


@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH, or its path in CHROMIUM")
def test_the_proof_shows_searches_and_marks(glyphs, tmp_path):
    family = "</script><b>/*FONTS*/"
    (tmp_path / "proof.html").write_text(proof_page(glyphs, family), "utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.goto((tmp_path / "proof.html").as_uri())
        expect(page.locator("h1")).to_have_text(family)
        assert page.evaluate("document.fonts.load('20px Proof', '永').then((faces) => faces.length)") == 1
        expect(page.locator("section").first).to_contain_text("和 marked by its network")
        expect(page.locator("section", has_text="水部").locator("span")).to_have_text(["永", "沐"])
        expect(page.locator("#text")).to_have_text("拓永沐和")
        page.locator("figure span").click()
        page.locator("#search").fill("U+6C38 天")
        page.locator("#found span").click()
        expect(page.locator("#redo")).to_have_value("--redo 和永")
        page.locator("#size").fill("200")
        expect(page.locator("#text")).to_have_css("font-size", "200px")
