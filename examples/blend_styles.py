"""Encode two styles once, and paint the way from one to the other: python examples/blend_styles.py [OUT.png]"""

import sys
from importlib.resources import files

import torch
from einops import rearrange
from PIL import Image

from vqfont import VQFontPipeline
from vqfont.fonts import CONTENT_FRAME
from vqfont.fonts.face import built_in_face


def main(out="blend.png", text="永和九年"):
    pipe, known = VQFontPipeline.from_pretrained("base"), "沐拓伐芯吐肋柏宋"
    light = pipe.encode(dict(zip(known, 255 - built_in_face(serif=True).draw(known, CONTENT_FRAME))), forms="cn")
    heavy = pipe.encode(str(files("vqfont.fonts") / "data" / "sample.ttf"), forms="cn")
    pictures = torch.stack([pipe.paint(text, light.blend(heavy, weight)) for weight in (0, 0.33, 0.67, 1)])
    Image.fromarray(rearrange(255 - 255 * pictures, "k b 1 h w -> (k h) (b w)").byte().cpu().numpy()).save(out)
    return pictures


if __name__ == "__main__":
    main(*sys.argv[1:])
