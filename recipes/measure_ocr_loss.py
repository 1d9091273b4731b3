"""Measure what the OCR perceptual loss does for a tokenizer: python recipes/measure_ocr_loss.py FONTS CORPUS.pack

FONTS and the pack are those of fetch_fonts.py. The `tiny` tokenizer is trained for the same steps at each weight of
the loss, then reconstructs unseen characters of the validation faces.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from fetch_fonts import fetch_faces

from vqfont.pipelines import load_model
from vqfont.training.data.splits import UNSEEN
from vqfont.training.evaluate.metrics import Metrics
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

STEPS, GLYPHS_PER_FACE = 600, 50
RUNS = [(0.0, 0), (0.0, 1), (0.02, 0), (0.2, 0)]  # weight and seed. The second seed shows what chance alone changes


def main(fonts: str, pack: str) -> None:
    chars, pictures = "", []
    for face in fetch_faces(Path(fonts), "validation").values():
        own = "".join(filter(face.has, UNSEEN))[:GLYPHS_PER_FACE]
        chars += own
        pictures.append(face.draw(own, face.frame))
    real, metrics = np.concatenate(pictures), Metrics()

    for weight, seed in RUNS:
        recipe = make_recipe(preset="tiny", steps=STEPS, seed=seed, tokenizer_share=1, tokenizer_losses={"ocr": weight})
        with TemporaryDirectory() as out:
            train(pack, out, recipe)
            tokenizer = load_model(Path(out, "tokenizer"))
        with torch.inference_mode():
            made = tokenizer(torch.from_numpy(real)[:, None] / 255).field.sigmoid()
        figures = metrics((255 * made[:, 0]).round().byte().numpy(), real, chars)
        print(f"weight {weight}, seed {seed}:", *(f"{name} {value:.4f}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
