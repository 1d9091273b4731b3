"""How truly, economically and fast real glyphs are traced: python benchmarks/tracing.py [FONT ...]

Each face's glyphs are drawn at 128 px and traced. The outlines are compared with the face's own at 512 px.
"""

import sys
import time

import numpy as np

from vqfont.fonts import Face, charset, rasterize, trace
from vqfont.fonts.face import built_in_face

if __name__ == "__main__":
    print("| Face | Edge error, px | Ink, traced over true | Bytes a glyph | CPU ms a glyph |\n|---|---|---|---|---|")
    for face in [*map(Face, sys.argv[1:])] or [built_in_face(), built_in_face(serif=True)]:
        chars = [char for char in charset("common")[::10] if face.has(char)][:128]
        inks = face.draw(chars, face.frame)
        trace(inks, face.frame)  # the first call also pays for its memory
        start = time.process_time()
        outlines = trace(inks, face.frame)
        size = np.mean([len(outline.glyf(1000)) for outline in outlines])
        milliseconds = 1000 * (time.process_time() - start) / len(chars)
        true, traced = (
            a / np.float32(255) for a in (face.draw(chars, face.frame, 512), rasterize(outlines, face.frame, 512))
        )
        perimeter = sum(np.hypot(*np.gradient(glyph)).sum() for glyph in true)
        error, weight = np.abs(true - traced).sum() / perimeter / 4, traced.sum() / true.sum()
        print(f"| {face.family} {face.style_name} | {error:.3f} | {weight:.3f} | {size:.0f} | {milliseconds:.2f} |")
