"""The proof sheet: every glyph of a font on one picture, with those to check first."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vqfont.fonts.characters import VERTICAL_FORMS, is_hanzi
from vqfont.fonts.face import built_in_face
from vqfont.fonts.write.typeface import Typeface

_MARGIN, _HEADING = 16, 44
_MAX_MISSING = 200  # shown by code
# A pixel's high bits choose the colour of its ink, and its low four how much there is.
_BLACK, _RED, _GREY = 0, 16, 32
_PALETTE = [
    round(255 + (c - 255) * level / 15)
    for ink in ((0, 0, 0), (208, 0, 0), (140,) * 3)
    for level in range(16)
    for c in ink
]


def proof_sheet(glyphs: Typeface) -> Image.Image:
    """Doubtful glyphs in red, each before the content font's in grey; then the generated, the user's and the rest."""
    content = glyphs.references.content
    count = len(glyphs.outlines) + len(glyphs.doubtful)
    cell = 96 if count <= 600 else 64 if count <= 2000 else 48 if count <= 10_000 else 32
    columns = 2 * max(8, round(0.4 * math.sqrt(count)))
    own, doubtful = set(glyphs.own), set(glyphs.doubtful)
    inked = [char for char, outline in glyphs.outlines.items() if outline and char not in VERTICAL_FORMS.values()]
    generated = [char for char in inked if is_hanzi(char) and char not in own]
    font = ImageFont.truetype(built_in_face().path, 20, layout_engine=ImageFont.Layout.BASIC)

    def tiles(chars: list[str]) -> np.ndarray:
        colours = np.array([_RED if char in doubtful else _BLACK for char in chars], np.uint8)
        return glyphs.draw(chars, cell) >> 4 | colours[:, None, None]

    def text(line: str, colour: int = _BLACK) -> np.ndarray:
        strip = Image.new("L", (columns * cell, _HEADING))
        ImageDraw.Draw(strip).text((4, _HEADING - 10), line, 255, font, anchor="ls")
        return np.asarray(strip) >> 4 | colour

    models = content.draw(glyphs.doubtful, content.frame, cell) >> 4 | _GREY
    sections = {
        "Doubtful, each before its model 待检查": np.stack([tiles(list(glyphs.doubtful)), models], 1),
        "Generated 生成": tiles(generated),
        "Your own 原有": tiles([char for char in inked if char in own]),
        "Matched from the content font 配套": tiles([char for char in inked if not is_hanzi(char) and char not in own]),
    }
    strips = []
    for title, pictures in sections.items():
        if len(pictures):
            strips += [text(f"{title} ({len(pictures):,})"), _grid(pictures.reshape(-1, cell, cell), columns)]
    if missing := glyphs.missing:
        codes, per_line = [f"U+{ord(char):04X}" for char in missing[:_MAX_MISSING]], columns * cell // 110
        strips.append(text(f"Missing 缺字 ({len(missing):,})"))
        strips += [text("  ".join(codes[i : i + per_line]), _RED) for i in range(0, len(codes), per_line)]
    sheet = Image.fromarray(np.pad(np.concatenate(strips), _MARGIN))
    sheet.putpalette(_PALETTE)
    return sheet


def _grid(tiles: np.ndarray, columns: int) -> np.ndarray:
    cell = tiles.shape[1]
    padded = np.pad(tiles, ((0, -len(tiles) % columns), (0, 0), (0, 0)))
    return padded.reshape(-1, columns, cell, cell).swapaxes(1, 2).reshape(-1, columns * cell)
