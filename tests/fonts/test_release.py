"""Fonts that are fit to release: names, rights, code pages, and punctuation as HarfBuzz sets it."""

import cv2
import numpy as np
import pytest
import uharfbuzz
from fontTools import subset
from fontTools.ttLib import TTFont

from tests.paths import SAMPLE
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, FontJob, load_references, rasterize
from vqfont.fonts.extend import Extension
from vqfont.fonts.face import built_in_face
from vqfont.fonts.outline import ON
from vqfont.fonts.write.naming import Naming
from vqfont.fonts.write.sfnt import code_pages


def make(references=SAMPLE, text="沐"):
    with FontJob(text, load_references(references, forms="cn")) as job:
        job.add(job.wanted, job.draw_content(job.wanted))
        return job.finish()


def shaped(path, text, direction="ltr"):
    """The glyph and the ink's box, along the line, of each piece of shaped text."""
    buffer, font = uharfbuzz.Buffer(), uharfbuzz.Font(uharfbuzz.Face(path.read_bytes()))
    buffer.add_str(text)
    buffer.guess_segment_properties()
    buffer.direction = direction
    uharfbuzz.shape(font, buffer)
    pieces = zip(buffer.glyph_infos, buffer.glyph_positions)
    return [(info.codepoint, place.x_advance, font.get_glyph_extents(info.codepoint)) for info, place in pieces]


@pytest.fixture(scope="module")
def glyphs():
    return make(text="沐⼈")


@pytest.fixture
def source(tmp_path):
    def source(change, text="永和九年国人 abcimw"):
        font, cutter = (
            TTFont(built_in_face().path),
            subset.Subsetter(subset.Options(layout_features=[], name_IDs=[1, 2])),
        )
        cutter.populate(text=text)
        cutter.subset(font)
        change(font)
        font.save(tmp_path / "in.otf")
        return tmp_path / "in.otf"

    return source


@pytest.mark.parametrize("suffix", ["ttf", "otf"])
def test_punctuation_turns_in_vertical_text_and_two_dashes_are_one_line(glyphs, suffix, tmp_path):
    path = glyphs.save(tmp_path / f"a.{suffix}")
    for (_, _, across), (_, _, down) in zip(*(shaped(path, "（《「…", direction) for direction in ("ltr", "ttb"))):
        assert (down.width, down.height) == pytest.approx((-across.height, -across.width), abs=2)
    assert all(box.x_bearing > 500 and box.y_bearing > 600 for _, _, box in shaped(path, "，。", "ttb"))
    assert all(
        advance == 1000 and box.x_bearing <= 0 <= box.x_bearing + box.width - 1000
        for _, advance, box in shaped(path, "——")
    )


def test_a_radical_shares_its_hanzis_glyph(glyphs, tmp_path):
    first, second = shaped(glyphs.save(tmp_path / "a.ttf"), "⼈人")
    assert first[0] == second[0] != 0


def test_code_pages_cover_every_character():
    assert code_pages("書國語爱") >= {18, 20} and code_pages("这们的駅") >= {18, 17}


def test_the_space_and_a_fixed_pitch_are_kept(source, tmp_path):
    def monospace(font):
        for char in " abcimw":
            font["hmtx"][font.getBestCmap()[ord(char)]] = 500, 0

    job = Extension(path := source(monospace), "éǎŒ", family="Trial")
    job.save(make(path, job.missing), tmp_path / "more.otf")
    assert {advance for _, advance, _ in shaped(tmp_path / "more.otf", "éǎŒ")} <= {500, 1000}
    assert shaped(make(path, "永").save(tmp_path / "new.ttf"), " ")[0][1] == 500


@pytest.mark.parametrize(
    ("style", "weight", "names", "flags"),
    [
        (None, 400, ("Trial", "Regular", None), 0x40),
        ("bold", 700, ("Trial", "Bold", None), 0x20),
        ("Light Italic", 300, ("Trial Light", "Italic", "Light Italic"), 0x01),
        ("Semi Bold", 600, ("Trial Semi Bold", "Regular", "Semi Bold"), 0x40),
    ],
)
def test_styles_link_into_a_family(glyphs, style, weight, names, flags, tmp_path):
    font = TTFont(glyphs.save(tmp_path / "a.ttf", family="Trial", style=style, version="1.25", designer="张三"))
    assert (font["OS/2"].usWeightClass, font["OS/2"].fsSelection) == (weight, flags)
    assert tuple(map(font["name"].getDebugName, (1, 2, 17, 5, 9))) == (*names, "Version 1.250", "张三")
    assert font["head"].macStyle == (flags >> 5 & 1) | (flags & 1) << 1 and font["head"].fontRevision == 1.25


def test_different_families_never_share_a_postscript_name_and_odd_styles_are_refused():
    families = ["My Font", "MyFont", "My-Font", "my font", "My_Font", "My Font 2", "MyFont2", "My 字", "My 宇", "字"]
    families += ["My SC", "My S C", "MySC", "SC Font", "S C Font", "SCFont"]
    assert [Naming(family).postscript for family in ("My SC", "SC Font")] == ["MySC-Regular", "SCFont-Regular"]
    assert len({Naming(family).postscript for family in families}) == len(families)
    for options in {"style": "Fancy"}, {"version": "1.2.3"}:
        with pytest.raises(InputError, match="is not a"):
            Naming.checked("Trial", **options)


def test_line_metrics_agree_and_dropouts_are_controlled(glyphs, tmp_path):
    font = TTFont(glyphs.save(tmp_path / "a.ttf"))
    os2, hhea = font["OS/2"], font["hhea"]
    assert (os2.sTypoAscender, os2.sTypoDescender, os2.sTypoLineGap) == (hhea.ascent, hhea.descent, hhea.lineGap)
    assert "SCANCTRL" in "".join(font["prep"].program.getAssembly())


def test_a_references_rights_carry_over(source, glyphs, tmp_path):
    def restrict(font):
        font["OS/2"].fsType = 2
        font["name"].setName('© Pebble Type, with Reserved Font Name "Pebble".', 0, 1, 0, 0)

    made = make(source(restrict), "永")
    font = TTFont(made.save(tmp_path / "a.ttf"))
    assert font["OS/2"].fsType == 2 and "© Pebble Type" in font["name"].getDebugName(0)
    assert "in.otf, which doesn't name that licence" in made.terms and "Don't share" not in glyphs.terms
    with pytest.raises(InputError, match="reserves the name 'Pebble'"):
        made.save(tmp_path / "b.ttf", family="Pebble Two")


def test_letters_get_a_round_faces_ends_and_stay_notos_in_a_plain_one(source):
    square = [
        cv2.dilate(ink, np.ones((7, 7), np.uint8))
        for ink in built_in_face().draw("永和九年国人十工王田", CONTENT_FRAME, 256)
    ]
    rounded = {
        char: 255 * (cv2.GaussianBlur(ink, (0, 0), 6.5) < 128).astype(np.uint8)
        for char, ink in zip("永和九年国人十工王田", square)
    }
    soft, sharp = (make(one, "永").outlines["H"] for one in (rounded, source(lambda _: None, "永和九年国人十工王田")))
    assert (sharp.tags == ON).all() and (soft.tags != ON).sum() >= 8
    inks = rasterize([soft, sharp], CONTENT_FRAME)
    assert np.minimum(*inks).sum() > 0.75 * inks.max(0).sum()
