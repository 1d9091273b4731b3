"""Make a font from eight pictures.

    python examples/generate_font.py [OUT.ttf]

The pictures are drawn from Noto Serif SC here. Yours can be scans, a folder or a font file.
"""

import sys

from PIL import Image

from vqfont import VQFontPipeline
from vqfont.fonts.face import built_in_face


def main(output: str = "example.ttf") -> None:
    serif, written = built_in_face(serif=True), "沐拓伐芯吐肋柏宋"
    pictures = {char: Image.fromarray(255 - ink) for char, ink in zip(written, serif.draw(written, serif.frame, 256))}

    pipe = VQFontPipeline.from_pretrained("base")
    glyphs = pipe("永和九年岁在癸丑", references=pictures)
    print(f"Wrote {glyphs.save(output, family='Example')}: {glyphs}")


if __name__ == "__main__":
    main(*sys.argv[1:])
