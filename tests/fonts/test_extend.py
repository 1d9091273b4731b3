import subprocess

import ots
import pylopdf_fonts_zh_cn
import pytest
from fontTools import subset
from fontTools.fontBuilder import FontBuilder
from fontTools.misc.psCharStrings import T2CharString
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.ttLib import TTCollection, TTFont, newTable
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from fontTools.ttLib.tables.ttProgram import Program
from fontTools.ttLib.tables.TupleVariation import TupleVariation

from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face, Glyphs, References, content_face
from vqfont.fonts.extend import Extension
from vqfont.fonts.extend import tables as extend_tables
from vqfont.fonts.outline import Outline

OLD, BLANK, NEW = "永和九年fi", "岁", "在癸𫠆"
WANTED = OLD + BLANK + NEW
COPYRIGHT = "Copyright 2020 The Old Project, with Reserved Font Names 'Elder' and '古体'."
LICENCE = "This Font Software is licensed under the SIL Open Font License, Version 1.1."
OUTLINES = {char: content_face().outline(like) for char, like in zip(WANTED + "A", WANTED[:-1] + "丑A")}
GLYPHS = Glyphs(WANTED, OUTLINES, References({}, {}, content_face()), donors=(content_face(),), generated=WANTED)


def build(kind, style="Light"):
    """A small font with a blank glyph, a ligature, vertical metrics and, in TrueType, hinting and a signature."""
    serif, em = Face(pylopdf_fonts_zh_cn.serif_path()), 2048 if kind == "glyf" else 1000
    names = {char: f"uni{ord(char):04X}" for char in OLD + BLANK + " "}
    outlines = {".notdef": serif.outline("口"), "f_i": serif.outline("h")}
    outlines |= {name: serif.outline(char) if char in OLD else Outline() for char, name in names.items()}
    builder = FontBuilder(em, isTTF=kind == "glyf")
    builder.setupGlyphOrder(list(outlines))
    builder.setupCharacterMap({ord(char): name for char, name in names.items()})
    builder.setupNameTable(
        {
            "copyright": COPYRIGHT,
            "licenseDescription": LICENCE,
            "familyName": {"en": f"Elder {style}", "zh": f"古体 {style}"},
            "styleName": "Regular",
            "typographicFamily": {"en": "Elder", "zh": "古体"},
            "typographicSubfamily": style,
            "fullName": f"Elder {style}",
            "psName": f"Elder-{style}",
        }
    )
    if kind == "glyf":
        glyphs = {name: outline.tt_glyph(em) for name, outline in outlines.items()}
        for glyph in glyphs.values():
            glyph.expand(None)
        builder.setupGlyf(glyphs)
        builder.font["prep"], builder.font["glyf"]["uni6C38"].program = newTable("prep"), Program()
        builder.font["prep"].program = builder.font["glyf"]["uni6C38"].program
        builder.font["prep"].program.fromBytecode(b"\x00\x01")
        builder.setupDummyDSIG()
    elif kind == "cff":
        strings = {name: outline.charstring(em, width=em - 600) for name, outline in outlines.items()}
        builder.setupCFF(f"Elder-{style}", {"FamilyName": "Elder"}, strings, {"nominalWidthX": 600})
    else:
        builder.setupFvar([("wght", 300, 300, 700, "Weight")], [{"stylename": "Bold", "location": {"wght": 700}}])
        program = [100, 0, "rmoveto", 200, 400, 1, "blend", 700, -200, -400, 1, "blend", "hlineto"]
        strings = {name: T2CharString(program=list(program) if o else []) for name, o in outlines.items()}
        builder.setupCFF2(strings, regions=[{"wght": (0, 1, 1)}])
    boxes = {name: [round(side * em) for side in outline.box] for name, outline in outlines.items()}
    builder.setupHorizontalMetrics({name: (em, box[0]) for name, box in boxes.items()})
    builder.setupVerticalMetrics({name: (em, 900 - box[3]) for name, box in boxes.items()})
    builder.setupHorizontalHeader(ascent=em, descent=-em // 4)
    builder.setupVerticalHeader(ascent=em // 2, descent=-em // 2)
    builder.setupOS2(usWinAscent=em, usWinDescent=em // 4, fsSelection=64)
    builder.setupPost()
    builder.font.recalcTimestamp, builder.font["head"].modified = False, 3_700_000_000
    builder.addOpenTypeFeatures("feature liga { sub uni0066 uni0069 by f_i; } liga;")
    return builder


@pytest.fixture(scope="module")
def fonts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fonts")
    build("glyf").save(folder / "glyf.ttf")
    build("cff").save(folder / "cff.otf")
    build("cff2").save(folder / "variable.otf")

    noto, subsetter = TTFont(pylopdf_fonts_zh_cn.serif_path()), subset.Subsetter(subset.Options(name_IDs=["*"]))
    subsetter.populate(text=OLD + " ，")
    subsetter.subset(noto)
    noto.recalcTimestamp, noto["head"].modified = False, 3_700_000_000
    noto.save(folder / "cid.otf")

    for source, flavor in (("glyf.ttf", "woff2"), ("cff.otf", "woff")):
        font = TTFont(folder / source, recalcTimestamp=False)
        font.flavor = flavor
        font.save(folder / f"web.{flavor}")

    collection = TTCollection()
    collection.fonts = [build("glyf").font, build("glyf", "Black").font]
    collection.save(folder / "both.ttc")

    builder = build("glyf")
    builder.setupFvar([("wght", 300, 300, 700, "Weight")], [{"stylename": "Bold", "location": {"wght": 700}}])
    points = builder.font["glyf"]["uni6C38"].coordinates
    builder.setupGvar({"uni6C38": [TupleVariation({"wght": (0, 1, 1)}, [(200, 0)] * len(points) + [(0, 0)] * 4)]})
    builder.save(folder / "variable.ttf")
    return folder


def extend(source, folder, name=None, *, family="Younger", **options):
    job = Extension(source, WANTED, family=family, **options)
    path = folder / (name or f"out{job.suffix}")
    coverage = job.save(GLYPHS, path)
    sanitized = ots.sanitize(str(path), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert sanitized.returncode == 0, sanitized.stdout
    return path, coverage


def drawings(font):
    glyphs = font.getGlyphSet()
    for name in font.getGlyphOrder():
        glyphs[name].draw(pen := DecomposingRecordingPen(glyphs))
        yield pen.value, font["hmtx"][name], font["vmtx"][name]


def assert_drawn(path, chars):
    face = Face(path)
    for char in chars:
        assert face.box(char) == pytest.approx(OUTLINES[char].box, abs=0.002)
        assert face.advance(char) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("name", ["glyf.ttf", "cff.otf", "cid.otf", "web.woff", "web.woff2"])
def test_missing_and_blank_glyphs_are_added_and_the_old_stay(fonts, tmp_path, name):
    path, coverage = extend(fonts / name, tmp_path)
    old, new = TTFont(fonts / name), TTFont(path)
    assert (coverage.before, coverage.added, coverage.after, coverage.lacking) == (6, BLANK + NEW, 10, "")
    assert str(coverage).startswith("Coverage: 6 of 10 (60.0%) before, 10 of 10 (100.0%) after.")
    assert (new.sfntVersion, new.flavor, new["head"].modified) == (old.sfntVersion, None, 3_700_000_000)
    for tag in {"GSUB", "GPOS", "prep"} & set(old.keys()):
        assert new.reader[tag] == old.reader[tag]
    before, after = list(drawings(old)), list(drawings(new))
    assert after[: len(before)] == before and len(after) == len(before) + 4
    assert (Face(path).draw(OLD, CONTENT_FRAME) == Face(fonts / name).draw(OLD, CONTENT_FRAME)).all()
    assert_drawn(path, BLANK + NEW)
    assert not Face(path).has("A")
    assert (new["hhea"].ascent, new["OS/2"].usWinAscent) == (old["hhea"].ascent, old["OS/2"].usWinAscent)

    em, face = new["head"].unitsPerEm, Face(path)
    origins = [new["vmtx"][new.getBestCmap()[ord(char)]][1] + face.box(char)[3] * em for char in "永在"]
    assert origins[0] == pytest.approx(origins[1], abs=3)
    if "CFF " in new:
        string = new["CFF "].cff[0].CharStrings[new.getBestCmap()[ord("在")]]
        string.calcBounds(None)
        assert string.width == em


def test_hinting_stays_and_the_signature_goes(fonts, tmp_path):
    path, coverage = extend(fonts / "glyf.ttf", tmp_path)
    assert TTFont(path)["glyf"]["uni6C38"].program.getBytecode() == b"\x00\x01"
    assert coverage.dropped == ("DSIG",) and "DSIG" not in TTFont(path)


@pytest.mark.parametrize("name", ["glyf.ttf", "cff.otf"])
def test_the_family_is_renamed_and_the_notices_stay(fonts, tmp_path, name):
    font = TTFont(extend(fonts / name, tmp_path)[0])
    names = font["name"]
    assert [names.getDebugName(n) for n in (1, 2, 4, 6, 16, 17, 13)] == [
        *("Younger Light", "Regular", "Younger Light", "Younger-Light", "Younger", "Light", LICENCE)
    ]
    notices = [COPYRIGHT, content_face().name(0), content_face().name(13)]
    assert names.getName(0, 3, 1, 0x409).toUnicode().splitlines() == notices
    assert not [str(r) for r in names.names if r.nameID and ("Elder" in str(r) or "古体" in str(r))]
    assert "CFF " not in font or b"Elder" not in font.reader["CFF "]


def test_the_family_may_be_chinese(fonts, tmp_path):
    names = TTFont(extend(fonts / "cid.otf", tmp_path, family="新宋")[0])["name"]
    assert str(names.getName(1, 3, 1, 0x804)) == "新宋" and names.getDebugName(6).isascii()


@pytest.mark.parametrize(("family", "cause"), [("elder", "clash"), ("Elder Plus", "reserves"), ("新古体", "reserves")])
def test_the_old_and_reserved_names_are_refused(fonts, family, cause):
    with pytest.raises(InputError, match=cause):
        Extension(fonts / "glyf.ttf", WANTED, family=family)


def test_a_collection_lists_its_faces(fonts, tmp_path):
    with pytest.raises(InputError, match="0: Elder Light; 1: Elder Black"):
        extend(fonts / "both.ttc", tmp_path)
    for face in (1, "1", "elder black"):
        assert TTFont(extend(fonts / "both.ttc", tmp_path, face=face)[0])["name"].getDebugName(17) == "Black"


@pytest.mark.parametrize("name", ["variable.ttf", "variable.otf"])
@pytest.mark.parametrize(("instance", "weight", "style"), [("bold", 700, "Bold"), ("wght=500", 500, "wght500")])
def test_a_variable_font_becomes_the_chosen_instance(fonts, tmp_path, name, instance, weight, style):
    path, _ = extend(fonts / name, tmp_path, instance=instance)
    font, box = TTFont(path), Face(path).box("永")
    assert "fvar" not in font and ("CFF " in font) == name.endswith("otf")
    assert font["name"].getDebugName(4) == f"Younger {style}"
    assert (font["OS/2"].usWeightClass, bool(font["OS/2"].fsSelection & 32)) == (weight, style == "Bold")
    assert box == pytest.approx(Face(fonts / name, location={"wght": weight}).box("永"), abs=0.002)
    assert box != pytest.approx(Face(fonts / name).box("永"), abs=0.02)
    assert_drawn(path, NEW)


@pytest.mark.parametrize("instance", [None, "Heavy", "wght=900", "wdth=100", "wght=nan"])
def test_a_variable_font_lists_its_instances(fonts, instance):
    with pytest.raises(InputError, match=r"Bold; wght=300\.\.700"):
        Extension(fonts / "variable.ttf", WANTED, family="Younger", instance=instance)


@pytest.mark.parametrize("name", ["glyf.ttf", "cff.otf", "cid.otf"])
def test_a_companion_is_the_way_out_of_a_full_font(fonts, tmp_path, monkeypatch, name):
    monkeypatch.setattr(extend_tables, "MAX_GLYPHS", 8)
    with pytest.raises(InputError, match="--companion"):
        extend(fonts / name, tmp_path)
    path, _ = extend(fonts / name, tmp_path, companion=True)
    old, new = TTFont(fonts / name), TTFont(path)
    assert set(Face(path).chars) == set(" " + BLANK + NEW)
    assert_drawn(path, BLANK + NEW)
    assert (new.sfntVersion, new["hhea"].ascent) == (old.sfntVersion, old["hhea"].ascent)
    assert new["name"].getDebugName(13) == old["name"].getDebugName(13)


def test_saving_again_gives_the_same_bytes(fonts, tmp_path):
    job = Extension(fonts / "cid.otf", WANTED + "丑", family="Younger")
    assert [job.save(GLYPHS, tmp_path / f"{n}.woff2").lacking for n in "ab"] == ["丑", "丑"]
    assert (tmp_path / "a.woff2").read_bytes() == (tmp_path / "b.woff2").read_bytes()
    assert TTFont(tmp_path / "a.woff2").flavor == "woff2"


def test_mistakes_are_refused_and_nothing_is_written(fonts, tmp_path):
    source = fonts / "cff.otf"
    original = source.read_bytes()
    with pytest.raises(InputError, match="keeps its CFF outlines"):
        extend(source, tmp_path, "out.ttf")
    with pytest.raises(InputError, match="input"):
        extend(source, fonts, "cff.otf")
    with pytest.raises(InputError, match="already draws all 6"):
        Extension(source, OLD, family="Younger")
    with pytest.raises(InputError, match="not a variable font"):
        extend(source, tmp_path, instance="Bold")
    assert source.read_bytes() == original and not list(tmp_path.iterdir())


@pytest.mark.parametrize("version", [0, 1])
def test_a_colour_glyph_with_a_blank_base_is_not_missing(version, tmp_path):
    builder = build("glyf")
    builder.setupCPAL([[(1, 0, 0, 1)]])
    paint = {"Format": 10, "Glyph": "uni6C38", "Paint": {"Format": 2, "PaletteIndex": 0, "Alpha": 1}}
    builder.setupCOLR({"uni5C81": paint if version else [("uni6C38", 0)]}, version=version)
    builder.save(tmp_path / "colour.ttf")
    assert Extension(tmp_path / "colour.ttf", WANTED, family="Younger").missing == NEW


@pytest.mark.parametrize(("codec", "encoding"), [("gbk", 3), ("big5", 4), ("shift_jis", 2)])
def test_a_font_with_only_a_legacy_map_is_read_and_extended(codec, encoding, tmp_path):
    font, table = build("glyf").font, CmapSubtable.newSubtable(2)
    table.platformID, table.platEncID, table.language = 3, encoding, 0
    table.cmap = {int.from_bytes(char.encode(codec)): font.getBestCmap()[ord(char)] for char in OLD}
    font["cmap"].tables = [table]
    font.save(tmp_path / "old.ttf")
    job = Extension(tmp_path / "old.ttf", WANTED, family="Younger")
    job.save(GLYPHS, tmp_path / "new.ttf")
    assert job.missing == BLANK + NEW and all(map(Face(tmp_path / "new.ttf").has, WANTED))
