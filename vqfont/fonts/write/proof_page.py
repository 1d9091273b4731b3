"""The proof as one self-contained page: running text, search, and glyphs to mark for another try."""

import base64
import io
import json
from bisect import bisect_right
from itertools import groupby, zip_longest
from pathlib import Path

from vqfont.fonts.characters import RADICALS, is_hanzi
from vqfont.fonts.face import Face
from vqfont.fonts.write.naming import Naming
from vqfont.fonts.write.sfnt import build_font
from vqfont.fonts.write.typeface import Typeface

_RADICALS = "".join(RADICALS.values())  # Unicode is in their order
_PROSE = (  # 兰亭集序, by Wang Xizhi
    "永和九年，岁在癸丑，暮春之初，会于会稽山阴之兰亭，修禊事也。群贤毕至，少长咸集。此地有崇山峻岭，茂林修竹，"
    "又有清流激湍，映带左右，引以为流觞曲水，列坐其次。虽无丝竹管弦之盛，一觞一咏，亦足以畅叙幽情。"
)
_MIXED = 60  # new glyphs that are set among the user's own


def proof_page(glyphs: Typeface, family: str, font: bytes | None = None, behind: Face | None = None) -> str:
    """`font` is the file of `glyphs`, if that is at hand. The face `behind` it shows the characters that it lacks."""
    if font is None:
        build_font(glyphs, Naming("Proof"), "ttf").save(built := io.BytesIO())
        font = built.getvalue()
    fonts, drawn = (
        [font, *([behind.data] if behind else [])],
        {*glyphs.outlines, *filter(behind.has, behind.chars)} if behind else set(glyphs.outlines),
    )
    hanzi, generated = sorted(filter(is_hanzi, drawn)), set(glyphs.generated)
    new = [char for char in glyphs.chars if char in generated and is_hanzi(char)][:_MIXED]
    own = sorted(set(hanzi) - generated - glyphs.references.generated)
    among = own[:: max(len(own) // _MIXED, 1)][: max(len(new), 12)]
    prose = "".join(filter(drawn.__contains__, _PROSE)) if len(set(_PROSE) & set(hanzi)) > 40 else ""
    data = {
        "family": family,
        "text": f"{prose}\n{''.join(map(''.join, zip_longest(among, new, fillvalue='')))}".strip(),
        "own": "".join(own),
        "reasons": {char: glyphs.reasons.get(char, "") for char in glyphs.doubtful},
        "groups": [(title, "".join(chars)) for title, chars in groupby(sorted(hanzi, key=_group), _title)],
    }
    faces = "".join(
        f"@font-face {{ font-family: {name}; src: url(data:font/ttf;base64,{base64.b64encode(font).decode()}); }}"
        for name, font in zip(("Proof", "Original"), fonts)
    )
    page = Path(__file__).with_name("proof.html").read_text("utf-8").replace("/*FONTS*/", faces)
    return page.replace("/*DATA*/", json.dumps(data, ensure_ascii=False).replace("<", "\\u003c"))


def _group(char: str) -> int:
    return bisect_right(_RADICALS, char) - 1 if "\u4e00" <= char <= "\u9fa5" else len(_RADICALS)


def _title(char: str) -> str:
    return f"{_RADICALS[group]}部" if (group := _group(char)) < len(_RADICALS) else "Other blocks 其他区块"
