"""Reference pictures as people save, crop and name them all give the glyphs of the clean form."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from tests.paths import SAMPLE, STORED
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face, content_face, fit_frame, load_references
from vqfont.fonts.face import built_in_face
from vqfont.fonts.pictures import ruling
from vqfont.fonts.pictures.naming import character_named, name_characters

CHARS = "".join(sorted("沐拓伐芯吐肋四天"))


def pictures(face, chars, size=128):
    inks = face.draw(chars, face.frame, size)
    return {char: Image.fromarray(255 - ink) for char, ink in zip(chars, inks) if face.has(char)}


def overlap(a, b):
    return ((a > 127) & (b > 127)).sum((1, 2)) / ((a > 127) | (b > 127)).sum((1, 2))


def coloured(ink, paper):
    return lambda glyph: ImageOps.colorize(glyph, ink, paper)


def on_nothing(colour):
    def convert(glyph):
        picture = Image.new("RGBA", glyph.size, colour)
        picture.putalpha(ImageOps.invert(glyph))
        return picture

    return convert


def photo(light):
    def convert(glyph):
        pixels = np.asarray(glyph.resize((400, 400), Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(1)))
        lit = (40 + 0.8 * pixels) * light(*np.mgrid[0:1:400j, 0:1:400j])
        noisy = lit[..., None] * (1, 0.95, 0.8) + np.random.default_rng(0).normal(0, 4, (400, 400, 3))
        return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))

    return convert


def sideways(glyph):
    turned = glyph.transpose(Image.Transpose.ROTATE_90)
    exif = Image.Exif()
    exif[0x112] = 6
    turned.info["exif"] = exif.tobytes()
    return turned


def tight(glyph):
    return glyph.crop(ImageOps.invert(glyph).getbbox())


def paper_with_clear_margin(glyph):
    return ImageOps.expand(glyph.convert("RGBA"), 20, (0, 0, 0, 0))


def with_dust(glyph):
    dusty = ImageOps.expand(glyph, 60, 255)
    dusty.paste(0, (10, 200, 12, 202))
    return dusty


def with_speck_and_neighbour(glyph):
    marked = ImageOps.expand(glyph, 30, 255).resize((376, 376), Image.Resampling.BICUBIC)
    ImageDraw.Draw(marked).ellipse((8, 8, 13, 13), 0)
    ImageDraw.Draw(marked).ellipse((362, 290, 400, 306), 0)
    return marked


def under_a_worn_rule(glyph):
    marked = ImageOps.expand(glyph, 30, 255).resize((376, 376), Image.Resampling.BICUBIC)
    for left in (40, 130, 260):
        ImageDraw.Draw(marked).line((left, 24, left + 55, 23), 0, 2)
    return marked


def keyed(convert, colour):
    def with_key(glyph):
        picture = convert(glyph)
        picture.info["transparency"] = colour
        return picture

    return with_key


def ruled(colour, lines, pen="black"):
    """On paper with `lines`, which are in shares of the picture's side."""

    def convert(glyph):
        paper = Image.new("RGB", (600, 600), "ivory")
        for line in lines:
            ImageDraw.Draw(paper).line([599 * place for place in line], colour, 6)
        written = coloured(pen, "white")(ImageOps.expand(glyph.resize((500, 500), Image.Resampling.BICUBIC), 50, 255))
        return ImageChops.multiply(paper, written).reduce(2)

    return convert


def frame(inset):
    near, far = inset, 1 - inset
    return [(near, near, far, near, far, far, near, far, near, near)]


CROSS = [(0.5, 0.03, 0.5, 0.97), (0.03, 0.5, 0.97, 0.5)]
DIAGONALS = [(0.03, 0.03, 0.97, 0.97), (0.03, 0.97, 0.97, 0.03)]
NOTEBOOK = [(0, y, 1, y + 0.02) for y in (0.15, 0.5, 0.85)]
FORMS = {
    "practice-grid.png": ruled("#d33", frame(0.03) + CROSS + DIAGONALS),
    "cropped-on-its-frame.jpg": ruled("#295", frame(0.004) + CROSS),
    "notebook.jpg": ruled("#69d", NOTEBOOK, pen="#127"),
    "grey-cell.png": ruled("#777", frame(0.03)),
    "inverted.png": ImageOps.invert,
    "black-on-nothing.png": on_nothing("black"),
    "white-on-nothing.webp": on_nothing("white"),
    "clear-margin.png": paper_with_clear_margin,
    "palette.gif": lambda g: g.convert("P"),
    "one-bit.bmp": lambda g: g.resize((256, 256), Image.Resampling.BICUBIC).convert("1", dither=Image.Dither.NONE),
    "sixteen-bit.png": lambda g: Image.fromarray(np.asarray(g).astype(np.uint16) * 200 + 3000),
    "float.tiff": lambda g: Image.fromarray(np.asarray(g, np.float32) / 255),
    "cmyk.jpg": lambda g: g.convert("CMYK"),
    "yellow.png": coloured("yellow", "white"),
    "pencil.png": coloured("#aaa", "#eee"),
    "black-on-red.png": coloured("black", "#c00"),
    "gold-on-red.png": coloured("gold", "#c00"),
    "dim.JPG": photo(lambda y, x: 0.3 + 0.5 * x),
    "shadow.jpeg": photo(lambda y, x: 0.7 + 0.25 * np.tanh((x + 0.3 * y - 0.6) * 8)),
    "sideways.jpg": sideways,
    "large.png": lambda g: g.resize((1100, 1100), Image.Resampling.BICUBIC),
    "small.png": lambda g: g.resize((64, 64), Image.Resampling.LANCZOS),
    "wide-margins.png": lambda g: ImageOps.expand(g, (200, 30, 90, 100), 255),
    "dust.png": with_dust,
    "speck-and-neighbour.png": with_speck_and_neighbour,
    "worn-rule.png": under_a_worn_rule,
    "white-keyed-out.png": keyed(lambda glyph: glyph.convert("P"), 255),
    "white-keyed-out-in-colour.png": keyed(coloured("navy", "white"), (255, 255, 255)),
    "black-keyed-out.png": keyed(ImageOps.invert, 0),
}


@pytest.fixture(scope="module", params=["heavy", "thin"])
def face(request):
    return Face(SAMPLE) if request.param == "heavy" else built_in_face(serif=True)


@pytest.fixture(scope="module")
def clean(face):
    return pictures(face, CHARS)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_glyphs(form, clean, tmp_path):
    for char, glyph in clean.items():
        picture = FORMS[form](glyph)
        picture.save(tmp_path / f"{char}{Path(form).suffix}", exif=picture.info.get("exif", b""))
    expected, read = load_references(clean), load_references(tmp_path)
    assert read.chars == expected.chars
    assert overlap(read.draw(read.chars), expected.draw(read.chars)).min() > (0.8 if form == "small.png" else 0.88)


def test_pictures_come_back_as_drawn_and_keep_their_relative_sizes(clean, face):
    small = clean | {"四": ImageOps.expand(clean["四"].resize((96, 96)), 16, 255)}
    read = load_references(small)
    others = read.chars.replace("四", "")
    span = lambda references, char: np.ptp(references.outline(char).points[:, 0])  # noqa: E731
    whole = load_references(clean)
    assert span(read, "四") / span(whole, "四") == pytest.approx(0.75, abs=0.02)
    assert overlap(whole.draw(others), face.draw(others, fit_frame(face, content_face(), CHARS))).min() > 0.88


@pytest.mark.parametrize("polarity", [lambda g: g, ImageOps.invert], ids=["dark", "light"])
def test_tight_crops_are_laid_over_the_content_font(polarity):
    chars = "一口国永田"
    crops = {char: polarity(tight(glyph)) for char, glyph in pictures(content_face(), chars, 256).items()}
    read = load_references(crops)
    assert overlap(read.draw(read.chars), content_face().draw(read.chars, CONTENT_FRAME)).min() > 0.85


@pytest.mark.parametrize("polarity", [lambda g: g, ImageOps.invert], ids=["dark", "light"])
def test_a_crop_that_looks_like_its_negative_is_read_rightly_alone_and_among_others(polarity):
    heavy = {
        char: tight(glyph.filter(ImageFilter.MinFilter(23)))
        for char, glyph in pictures(content_face(), "国回圖因永人大", 256).items()
    }
    crops = {char: polarity(crop) for char, crop in heavy.items()}
    wanted = load_references({char: ImageOps.expand(crop, 30, 255) for char, crop in heavy.items()})
    alone = [load_references({char: crops[char]}).draw(char)[0] for char in wanted.chars]
    assert overlap(np.array(alone), wanted.draw(wanted.chars)).min() > 0.7
    assert overlap(load_references(crops).draw(wanted.chars), wanted.draw(wanted.chars)).min() > 0.75


def test_negatives_with_margins_stay_negatives_beside_tight_crops():
    face = content_face()
    glyphs = pictures(face, "永人大天回", 256)
    crops = {char: tight(glyphs[char]) for char in "永人大"}
    negatives = {
        "天": ImageOps.invert(glyphs["天"]),
        "回": ImageOps.invert(glyphs["回"].filter(ImageFilter.MinFilter(23))),
    }
    mixed, alone = (
        tight(load_references(given).image("回")).resize((64, 64)) for given in (crops | negatives, negatives)
    )
    assert np.abs(np.subtract(mixed, alone, dtype=float)).mean() < 20


@pytest.mark.parametrize("lines", [frame(0.03), NOTEBOOK, frame(0.03) + CROSS], ids=["frame", "notebook", "grid"])
def test_lines_as_dark_as_the_writing_are_refused(lines, clean):
    with pytest.raises(InputError, match="ruled lines or a frame"):
        load_references({char: ruled("black", lines)(glyph) for char, glyph in clean.items()})


@pytest.mark.parametrize("size", [64, 256])
def test_thin_outer_strokes_are_not_taken_for_lines(size, monkeypatch):
    glyphs = pictures(built_in_face(serif=True), "二三工王亘旦画国曰匡丰", size)
    crops = {char: coloured("#228", "#eed")(tight(glyph)) for char, glyph in glyphs.items()}
    read = load_references(crops)
    monkeypatch.setattr(ruling, "leaves_lines", lambda *_, **__: False)
    assert np.array_equal(read.draw(read.chars), load_references(crops).draw(read.chars))


def test_a_grid_is_removed_where_the_writing_comes_near_its_frame():
    near = pictures(content_face(), "人", 256)["人"].resize((200, 200))
    near = ImageOps.expand(near, 28, 255).rotate(0, translate=(-38, 40), fillcolor=255)
    paper = Image.new("RGB", near.size, "white")
    for line in frame(0.03) + CROSS:
        ImageDraw.Draw(paper).line([255 * place for place in line], "#e15a5a", 3)
    read, clean = (
        load_references({"人": one}).draw("人") for one in (ImageChops.darker(paper, near.convert("RGB")), near)
    )
    assert overlap(read, clean) > 0.9


def test_dark_lines_never_pass_as_ink(clean):
    for lines in frame(0.03), NOTEBOOK, frame(0.03) + CROSS:
        for char, glyph in clean.items():
            with pytest.raises(InputError):
                load_references({char: ruled("black", lines)(glyph)})


def test_a_phones_heic_is_read():
    read = load_references(STORED.parent / "U+6C38.heic")
    assert overlap(read.draw("永"), content_face().draw("永", CONTENT_FRAME)) > 0.95


def test_running_out_of_memory_is_not_blamed_on_the_file(clean, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(ImageOps, "exif_transpose", exhausted)
    with pytest.raises(MemoryError):
        load_references(clean)


def test_pictures_zoomed_each_its_own_way_are_brought_to_one_size():
    random, canvases = np.random.default_rng(0), {}
    for char, glyph in pictures(content_face(), CHARS, 256).items():
        side = int(random.integers(120, 300))
        canvases[char] = Image.new("L", (400, 400), 255)
        canvases[char].paste(glyph.resize((side, side)), tuple(random.integers(0, 400 - side, 2).tolist()))
    read = load_references(canvases)
    assert overlap(read.draw(CHARS), content_face().draw(CHARS, CONTENT_FRAME)).min() > 0.9


def test_letters_stand_on_the_baseline_and_take_their_own_width():
    read = load_references(pictures(content_face(), CHARS + "Hig，"))
    assert read.supplied == "".join(sorted(CHARS + "Hig，"))
    assert abs(read.outline("H").box[1]) < 0.01 and read.outline("g").box[1] < -0.15
    assert read.outline("i").advance < 0.4 < read.outline("H").advance < read.outline("，").advance


@pytest.mark.parametrize(
    "name",
    [
        "永",
        "U+6C38",
        "u6c38",
        "uni6C38",
        "0x6c38",
        "6C38",
        "27704",
        "#U6c38",
        "001_永",
        "永-2",
        "楷体_永",
        "楷体+永",
        "12_6c38",
    ],
)
def test_ways_to_name_a_character(name):
    assert character_named(name) == "永"


def test_names_in_a_folder():
    names = {"永 (1)": "永", "和 - 副本": "和", "%E4%B9%9D": "九", "年 copy 2": "年", "A_": "A", "a": "a"}
    names |= {"comma": ",", "upper_b": "B", "か\u3099": "が", "IMG_5929": None, "0041": None, "照片": None}
    assert name_characters([Path("in", f"{name}.png") for name in names]) == {
        Path("in", f"{name}.png"): char for name, char in names.items() if char
    }
    assert list(name_characters([Path("永/1.png"), Path("和/scan.png")]).values()) == ["永", "和"]
    assert list(name_characters([Path("字/永.png"), Path("字/1.png"), Path("字/cover.png")]).values()) == ["永", "1"]
    assert not name_characters([Path("字/001.png"), Path("字/002.png")])
    assert list(name_characters([Path("6c38.png"), Path("0041.png")]).values()) == ["永", "A"]


def test_litter_is_ignored_and_stray_pictures_are_reported(clean, tmp_path):
    for name in ("沐.png", "沐 (1).png", "cover.png", "font.proof.png", "沐.proof (2).png"):
        clean["沐"].save(tmp_path / name)
    for name in (".DS_Store", "Thumbs.db", "._沐.png", "notes.txt", "沐.svg"):
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    read = load_references(tmp_path)
    assert read.supplied == "沐"
    assert [Path(line.split(" was skipped")[0]).name for line in read.skipped] == ["cover.png", "沐.png"]
    assert "沐 (1).png won" in read.skipped[1]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(b""), "damaged, empty"),
        (
            lambda path: (pictures(content_face(), "永")["永"].save(path), path.write_bytes(path.read_bytes()[:300])),
            "damaged",
        ),
        (lambda path: Image.new("L", (99, 99), 255).save(path), "blank"),
        (lambda path: Image.new("L", (1, 1)).save(path), "blank"),
        (lambda path: Image.new("RGBA", (99, 99)).save(path), "blank"),
        (lambda path: photo(lambda y, x: 0.4 + 0.4 * x)(Image.new("L", (9, 9), 255)).save(path), "blank"),
        (lambda path: Image.new("1", (11_000, 11_000)).save(path), "megapixels"),
        (lambda path: path.with_suffix(".dng").write_bytes(b"x"), "PNG or JPEG"),
        (lambda path: None, "no pictures"),
    ],
)
def test_bad_pictures_name_their_cause(write, cause, tmp_path):
    write(tmp_path / "永.png")
    with pytest.raises(InputError, match=cause):
        load_references(tmp_path)


def test_every_page_of_a_tiff_is_read(tmp_path):
    with Image.open(STORED / "sheet.jpg") as sheet:
        Image.new("L", (99, 99), 255).save(tmp_path / "scan.tif", save_all=True, append_images=[sheet.convert("L")])
    assert len(load_references(tmp_path / "scan.tif").chars) > 40
