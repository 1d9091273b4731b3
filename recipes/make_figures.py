"""Draw the pictures in the README and the model card: python recipes/make_figures.py FONTS docs/images

FONTS is the folder of fetch_fonts.py. The characters are fixed here, and not picked for how they came out.
"""

import sys
from pathlib import Path

import numpy as np
from fetch_fonts import fetch_faces
from PIL import Image, ImageDraw, ImageFont

from vqfont import VQFontPipeline
from vqfont.fonts import Face, Outline, load_references, rasterize
from vqfont.fonts.face import built_in_face
from vqfont.training.data.splits import REFERENCE, UNSEEN

SHOWN = ["Ma Shan Zheng Regular", "ZCOOL XiaoWei Regular", "Smiley Sans Oblique", "Yusei Magic Regular"]
HARD = {  # the first two are training faces
    "M PLUS 1 Thin": "hairline",
    "Dela Gothic One Regular": "very heavy",
    "Smiley Sans Oblique": "slanted",
    "ZCOOL KuaiLe Regular": "simplified shapes",
    "RocknRoll One Regular": "round dots",
    "Un Gungseo": "brush",
}
DENSE = "龍嚢鬱乪僱魔麟籍"
CELL, POSTER, LABEL, HEADING = 96, 320, 110, 34


def rows_of(pipe: VQFontPipeline, face: Face, chars: str, size: int) -> dict[str, np.ndarray]:
    references = load_references(face)
    references = references.without(set(references.glyphs) - set(REFERENCE))
    outlines = pipe(chars, references=references).outlines
    return {
        "generated": rasterize([outlines.get(char, Outline()) for char in chars], references.frame, size),
        "real": face.draw(chars, references.frame, size),
    }


def save(blocks: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    columns, cell, _ = next(iter(blocks.values()))["real"].shape
    sheet = Image.new("L", (LABEL + cell * columns, (HEADING + 2 * cell) * len(blocks)), 255)
    draw, font, top = ImageDraw.Draw(sheet), ImageFont.truetype(built_in_face().path, 18), 0
    for title, rows in blocks.items():
        draw.line((0, top, sheet.width, top), 200)
        draw.text((6, top + 6), title, 0, font)
        top += HEADING
        for label, inks in rows.items():
            draw.text((6, top + cell // 2), label, 110, font, anchor="lm")
            sheet.paste(Image.fromarray(255 - np.hstack(list(inks))), (LABEL, top))
            top += cell
    sheet.quantize(16).save(path, optimize=True)


def main(fonts: Path, out: Path) -> None:
    pipe = VQFontPipeline.from_pretrained("base")
    faces = {name: face for role in ("train", "validation", "test") for name, face in fetch_faces(fonts, role).items()}
    common = "".join(char for char in UNSEEN if all(faces[name].has(char) for name in SHOWN))[:12]
    save({name: rows_of(pipe, faces[name], common[:6], POSTER) for name in SHOWN}, out / "poster.png")
    blocks = {f"{name}: {why}": rows_of(pipe, faces[name], DENSE + common[:4], CELL) for name, why in HARD.items()}
    save(blocks, out / "hard-cases.png")
    tested = {name: "".join(filter(faces[name].has, UNSEEN))[:12] for name in fetch_faces(fonts, "test")}
    save({name: rows_of(pipe, faces[name], chars, CELL) for name, chars in tested.items()}, out / "test-sheet.png")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
