"""From a font's references to a written font, with real glyphs standing in for the network's."""

import errno
import pickle

import numpy as np
import ots
import pytest
from fontTools.pens.recordingPen import RecordingPen
from fontTools.ttLib import TTCollection, TTFont
from fontTools.ufoLib import UFOReader
from PIL import Image

from tests.paths import SAMPLE
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face, FontJob, charset, content_face, load_references, rasterize
from vqfont.fonts.face import built_in_face
from vqfont.fonts.files import atomic
from vqfont.fonts.making.companions import measure_pen
from vqfont.fonts.write.sfnt import code_pages

TEXT = "年永 沐あ😀九永"


def make(references=SAMPLE, text=TEXT):
    with FontJob(text, load_references(references)) as job:
        for char in reversed(job.wanted):
            job.add(char, job.draw_content(char), [char == "九"])
        return job.finish()


def restyled(chars, change):
    """The content font's glyphs, changed, as reference pictures."""
    inks = rasterize([change(content_face().outline(char)) for char in chars], CONTENT_FRAME, 256)
    return dict(zip(chars, 255 - inks))


def recording(font, char):
    pen = RecordingPen()
    font.getGlyphSet()[font.getBestCmap()[ord(char)]].draw(pen)
    return pen.value


@pytest.fixture(scope="module")
def glyphs():
    return make()


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """The sample at 0.8 of its width and 0.9 of its height, lowered."""
    font = TTFont(SAMPLE)
    for name in font.getGlyphOrder()[1:]:
        glyph = font["glyf"][name]
        glyph.coordinates.scale((0.8, 0.9))
        glyph.coordinates.translate((0, -50))
        glyph.coordinates.toInt()
        glyph.recalcBounds(font["glyf"])
        font["hmtx"][name] = 800, glyph.xMin
    font.save(path := tmp_path_factory.mktemp("narrow") / "narrow.ttf")
    return path


def test_a_frame_is_the_same_at_any_size_and_a_face_survives_pickling():
    face = pickle.loads(pickle.dumps(Face(SAMPLE)))
    small, large = face.draw("沐😀", face.frame), face.draw("沐😀", face.frame, 512)
    assert np.abs(large.reshape(2, 128, 4, 128, 4).mean((2, 4)) - small).mean() < 0.3
    assert small[0].any() and not small[1].any()


def test_only_what_the_user_lacks_is_painted_and_the_rest_is_accounted_for(glyphs):
    assert FontJob(TEXT, load_references(SAMPLE)).wanted == "年永九"
    assert (glyphs.chars, glyphs.missing, glyphs.doubtful, glyphs.own) == ("年永沐あ九", "😀", "九", "沐")
    given, made = glyphs.references.content.draw("永", CONTENT_FRAME)[0] > 200, np.asarray(glyphs.images[1]) < 128
    assert made[given].mean() > 0.97 and made.sum() < 2 * given.sum()  # the same strokes, at the sample's weight


def test_a_blank_picture_is_missing_and_unmapped(tmp_path):
    with FontJob("永", load_references(SAMPLE)) as job:
        job.add("永", np.zeros((1, 128, 128), np.uint8))
        glyphs = job.finish()
    assert glyphs.missing == "永" and ord("永") not in TTFont(glyphs.save(tmp_path / "a.ttf")).getBestCmap()


def test_painted_glyphs_take_the_size_place_and_advance_of_the_references(narrow, tmp_path):
    source, references = Face(narrow), load_references(narrow).without("沐")
    with FontJob("沐", references) as job:
        job.add("沐", source.draw("沐", references.frame))
        made = Face(job.finish().save(tmp_path / "made.ttf"))
    assert made.box("沐") == pytest.approx(source.box("沐"), abs=0.004)
    assert made.advance("沐") == made.advance("，") == made.advance("\u3000") == 0.8


@pytest.mark.parametrize("suffix", ["ttf", "otf", "woff2", "woff"])
def test_every_font_format_is_sane_reproducible_and_draws_the_same(glyphs, suffix, tmp_path):
    path = glyphs.save(tmp_path / f"a.{suffix}", family="我的字")
    assert ots.sanitize(str(path), capture_output=True).returncode == 0
    assert path.read_bytes() == make().save(tmp_path / f"b.{suffix}", family="我的字").read_bytes()
    frame, chars = glyphs.references.frame, glyphs.chars + "Ag，"
    expected = rasterize([glyphs.outlines[char] for char in chars], frame)
    assert np.abs(Face(path).draw(chars, frame).astype(int) - expected).mean((1, 2)).max() < 0.5


def test_names_notices_and_metrics(glyphs, tmp_path):
    font = TTFont(glyphs.save(tmp_path / "我的 字.ttf"))
    name, os2, head = font["name"], font["OS/2"], font["head"]
    assert all(name.getName(i, 3, 1, 0x409) for i in range(1, 7))
    assert [str(name.getName(1, 3, 1, language)) for language in (0x804, 0x404)] == ["我的 字"] * 2
    assert name.getDebugName(6).isascii() and " " not in name.getDebugName(6)
    assert "Adobe" in name.getDebugName(0) and "RocknRoll" in name.getDebugName(0)
    assert "Open Font License" in name.getDebugName(13)
    assert os2.fsType == 0 and os2.ulCodePageRange1 >> 18 & 1
    assert os2.usWinAscent >= head.yMax and os2.usWinDescent >= -head.yMin
    assert font["glyf"][".notdef"].numberOfContours == 2 and {0x20, 0xA0, 0x3000} <= font.getBestCmap().keys()
    assert recording(font, "沐") == recording(TTFont(SAMPLE), "沐")

    stored = {tag: dict(vars(font[tag])) for tag in ("hhea", "vhea", "maxp")}
    for tag, fields in stored.items():  # fontTools, measuring the outlines itself, finds the same
        font[tag].recalc(font)
        assert vars(font[tag]) == fields


@pytest.mark.parametrize(("name", "bits"), [("common", {18}), ("gb2312", {18}), ("big5", {20}), ("jisx0208", {17})])
def test_code_pages_follow_the_characters(name, bits):
    assert code_pages(charset(name)) == bits
    assert code_pages(charset(name) + charset("big5")) == bits | {20}


def test_scattered_code_points_overflow_into_format_12(tmp_path):
    glyphs = make(text="永")
    scattered = [*range(0x4E00, 0x9FFF, 2), *range(0xAC00, 0xD700, 7), 0x20000]
    glyphs.outlines |= dict.fromkeys(map(chr, scattered), glyphs.outlines["永"])
    path = glyphs.save(tmp_path / "a.ttf")
    assert ots.sanitize(str(path), capture_output=True).returncode == 0
    assert set(scattered) <= TTFont(path).getBestCmap().keys()


@pytest.mark.parametrize(("weight", "slant"), [(-0.035, 0), (0.05, 0), (0, 0.2)])
def test_companions_match_weight_and_slant(weight, slant):
    change = lambda o: o.emboldened(weight, weight).transformed(shift=(-0.4 * slant, 0), slant=slant)  # noqa: E731
    glyphs = make(restyled("中田林明国同", change), "中")
    hanzi, latin = measure_pen(glyphs.draw("中田林明国同")), measure_pen(glyphs.draw("HITLFE"))
    assert 1 < latin.upright / hanzi.upright < 1.6
    assert latin.slant == pytest.approx(slant, abs=0.03)


def test_a_ming_face_gets_serif_letters():
    serif = built_in_face(serif=True)
    references = load_references(serif).without(set(serif.chars) - set("中田林明国同"))
    assert make(references, "中").outlines["I"].box == pytest.approx(serif.box("I"), abs=0.02)


def test_a_glyph_is_replaced_in_place_or_by_a_later_reference(narrow, tmp_path):
    drawing = Image.fromarray(255 - built_in_face(serif=True).draw("九", CONTENT_FRAME, 300)[0])
    glyphs = make(narrow)
    before = glyphs.outlines["九"]
    glyphs.replace("九", drawing)
    assert "九" in glyphs.own and not glyphs.doubtful and glyphs.outlines["九"].advance == 0.8
    assert glyphs.outlines["九"].box == pytest.approx(before.box, abs=0.04)
    assert np.abs(glyphs.draw("九")[0] / 255 - rasterize([before], glyphs.references.frame)[0] / 255).mean() > 0.02

    drawing.save(tmp_path / "沐.png")
    mixed = load_references([narrow, tmp_path / "沐.png"])
    np.testing.assert_allclose(mixed.draw("拓"), load_references(narrow).draw("拓"))
    assert mixed.draw("沐").sum() < 0.5 * load_references(narrow).draw("沐").sum()


def test_folders_for_other_tools(glyphs, tmp_path):
    with UFOReader(glyphs.save(tmp_path / "a.ufo")) as ufo:
        assert ufo.getCharacterMapping().keys() == set(map(ord, glyphs.outlines))
    svgs = glyphs.save(tmp_path / "vectors", format="svg")
    assert len(list(svgs.glob("U+*.svg"))) == len(glyphs.chars) and "Adobe" in (svgs / "NOTICE.txt").read_text("utf-8")
    again = load_references(glyphs.save(tmp_path / "pictures", format="png"))
    assert set(again.supplied) == set(glyphs.chars)
    with pytest.raises(InputError, match="not an empty folder"):
        glyphs.save(tmp_path / "a.ufo")


def test_the_proof_marks_doubtful_glyphs_in_red():
    def red(glyphs):
        return (np.asarray(glyphs.proof().convert("RGB")) == (208, 0, 0)).all(2).sum()

    assert red(make(text="永")) == 0 and red(make(text="永九")) > 1000


def test_an_input_is_never_overwritten(narrow, tmp_path):
    (tmp_path / "link.ttf").symlink_to(narrow)
    for path in narrow, tmp_path / "link.ttf":
        with pytest.raises(InputError, match="never overwritten"):
            make(narrow).save(path)


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)]
)
def test_a_failed_write_leaves_the_earlier_file_whole(failure, raised, tmp_path):
    (path := tmp_path / "a.ttf").write_bytes(b"earlier")
    with pytest.raises(raised), atomic(path) as target:
        target.write_bytes(b"half")
        raise failure
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier"


def test_a_collection_lists_its_faces(tmp_path):
    collection = TTCollection()
    collection.fonts = [TTFont(SAMPLE), TTFont(SAMPLE)]
    collection.save(tmp_path / "two.ttc")
    with pytest.raises(InputError, match="1: VQFont Sample"):
        load_references(tmp_path / "two.ttc")
    assert load_references(Face(tmp_path / "two.ttc", 1)).chars == load_references(SAMPLE).chars
