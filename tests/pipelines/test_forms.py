"""Regional forms, from the references and the options to the glyphs."""

import numpy as np
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont
from typer.testing import CliRunner

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.cli import app
from vqfont.fonts import CONTENT_FRAME, Face, FontJob, charset, content_face, is_hanzi, load_references, rasterize
from vqfont.fonts.face import built_in_face
from vqfont.fonts.forms import followed_forms, forms_of_charsets
from vqfont.fonts.likeness import describe

SHARED = "".join(sorted(set(charset("common")) & set(charset("big5")) & set(charset("jisx0208"))))


def pictures(forms, chars):
    """A slanted, bolder face with one region's forms."""
    outlines = [content_face(forms=forms).outline(char) for char in chars]
    changed = [one.emboldened(0.02, 0.005).transformed(0.95, slant=0.06) for one in outlines]
    return dict(zip(chars, 255 - rasterize(changed, CONTENT_FRAME)))


def generate(*arguments):
    return CliRunner().invoke(app, ["generate", *map(str, arguments)])


@pytest.mark.parametrize("forms", ["cn", "tw", "hk", "jp"])
def test_references_are_known_by_their_shapes(forms):
    references = load_references(pictures(forms, SHARED[::12]))
    assert references.followed == references.forms == forms


def test_few_references_say_nothing_and_a_repertoire_says_much():
    assert load_references(pictures("jp", "永和骨")).forms == "cn"
    for name, forms in ("gb2312", "cn"), ("jisx0208", "jp"), ("big5", "tw"):
        hanzi = "".join(filter(is_hanzi, charset(name)))
        assert followed_forms(hanzi, lambda chars: built_in_face().draw(chars, CONTENT_FRAME)) == forms
    assert [forms_of_charsets(names) for names in (["GB-2312", "common"], ["big5"], ["gbk", "jis"], [])] == [
        "cn",
        "tw",
        None,
        None,
    ]


@pytest.mark.parametrize(("given", "asked"), [("jp", "cn"), ("cn", "tw")])
def test_the_most_different_characters_come_out_as_asked_from_references_of_another_region(given, asked):
    pool = charset("common")[::3]
    looks = [describe(content_face(forms=forms).draw(pool, CONTENT_FRAME, 64)) for forms in (given, asked)]
    rows = (looks[0] * looks[1]).sum(1).argsort()[:20]
    chars = "".join(pool[row] for row in rows)
    references = pictures(given, [char for char in SHARED[::16] if char not in chars])
    made = describe(VQFontPipeline.from_pretrained("base")(chars, references, forms=asked).draw(chars))
    assert ((made * looks[1][rows]).sum(1) > (made * looks[0][rows]).sum(1)).sum() >= 19


def test_references_in_another_form_are_no_examples():
    references = load_references(pictures("jp", SHARED[::12] + "迂直骨"), forms="cn")
    assert set(references.examples) < set(references.chars) - set("迂直骨") and len(references.examples) > 80


@pytest.mark.parametrize("own", ["", "。"])
@pytest.mark.parametrize("serif", [False, True])
def test_punctuation_sits_where_the_region_puts_it(serif, own, tmp_path):
    font, cutter = TTFont(built_in_face(serif=serif).path), subset.Subsetter(subset.Options(layout_features=[]))
    cutter.populate(text="永和九年国" + own)
    cutter.subset(font)
    font.save(tmp_path / "in.otf")
    for forms, middle in ("cn", 0.2), ("tw", 0.5):
        left, _, right, _ = FontJob("。", load_references(tmp_path / "in.otf", forms=forms)).finish().outlines["。"].box
        assert (left + right) / 2 == pytest.approx(middle, abs=0.06)


def test_the_command_says_which_forms_and_makes_rare_name_characters(tmp_path):
    result = generate(SAMPLE, "--chars", "𠮷𨋢", "--forms", "HK", "-o", tmp_path / "a.ttf")
    assert "Hong Kong forms (--forms hk)" in result.output and all(map(Face(tmp_path / "a.ttf").has, "𠮷𨋢"))
    assert load_references(tmp_path / "a.ttf").forms == "hk"  # a later run goes on in them


def test_a_face_of_a_content_collection_must_be_chosen(tmp_path):
    common = SAMPLE, "--chars", "骨", "--content-font", content_face().path, "-o"
    assert "--content-face" in str(generate(*common, tmp_path / "a.ttf").exception)
    for name, face in ("jp", 0), ("cn", "Noto Sans CJK SC"):
        assert generate(*common, tmp_path / f"{name}.ttf", "--content-face", face).exit_code == 0
    made = describe(np.stack([Face(tmp_path / f"{name}.ttf").draw("骨", CONTENT_FRAME)[0] for name in ("jp", "cn")]))
    wanted = describe(np.stack([content_face(forms=name).draw("骨", CONTENT_FRAME)[0] for name in ("jp", "cn")]))
    assert (made @ wanted.T).argmax(1).tolist() == [0, 1]
    assert "either" in str(generate(*common, tmp_path / "a.ttf", "--content-face", 0, "--forms", "cn").exception)
    assert "cn, tw, hk, jp" in str(
        generate(SAMPLE, "--chars", "骨", "--forms", "kr", "-o", tmp_path / "a.ttf").exception
    )
