"""Train a model on a folder of fonts, then make a font with it: python examples/train_own_fonts.py [FONTS]

It trains the `tiny` preset for a moment, to show the calls. For real use take `base`, and hours or a GPU.
"""

import sys
from pathlib import Path

import vqfont
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

SAMPLE = Path(vqfont.__file__).parent / "fonts" / "data" / "sample.ttf"


def main(fonts: Path = SAMPLE.parent, out: Path = Path("my-model"), steps: int = 300) -> Path:
    train(fonts, out, make_recipe(preset="tiny", steps=steps, tokenizer_share=0.3, made_up=0, lr=5e-3))
    glyphs = vqfont.VQFontPipeline.from_pretrained(out)("永和九年", references=SAMPLE)
    glyphs.save(out / "example.ttf")
    return out / "example.ttf"


if __name__ == "__main__":
    print("Wrote", main(*map(Path, sys.argv[1:2])))
