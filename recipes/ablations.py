"""The paper's ablations at a small, equal budget: python recipes/ablations.py FONTS CORPUS.pack OUT

FONTS and the pack are those of fetch_fonts.py. Every variant trains for the same steps on the same batches, and is
scored on the validation faces. Running it again with the same OUT goes on where it stopped.
"""

import sys
from pathlib import Path

from fetch_fonts import fetch_faces

from vqfont import VQFontPipeline
from vqfont.training.evaluate import evaluate
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

TOKENIZER_STEPS, GENERATOR_STEPS, CHARACTERS = 400, 600, 32
SMALL = {
    "widths": (24, 64),
    "decoder_widths": (64, 32),
    "codes": 512,
    "code_dim": 12,
    "hidden": 128,
    "style_dim": 32,
    "references": 3,
    "hints": False,
    "layout_depth": 0,
    "true_regions": False,
}
LAYOUT = {"layout_depth": 1, "layout_dim": 64, "layout_width": 32}
VARIANTS = {  # changes to the model, and to the recipe
    "no codebook, no SSEM": ({"codebook": False, "structure": False}, {}),
    "codebook, no SSEM": ({"structure": False}, {}),
    "codebook and SSEM": ({}, {}),
    "the same, another seed": ({}, {"seed": 1}),
    "fixed decoder": ({}, {"tuned_decoder_layers": 0}),
    "128 codes": ({"codes": 128}, {}),
    "1,024 codes": ({"codes": 1024}, {}),
    "with the layout step": (LAYOUT, {}),
}
SHARED = {"preset": "tiny", "episodes": 2, "episode_size": 8, "made_up": 0, "lr": 3e-3, "losses": {"ink": 2}}
MEASURES = ("l1", "ssim", "lpips", "ocr_accuracy")


def main(fonts: Path, pack: Path, out: Path) -> None:
    faces = {"validation": list(fetch_faces(fonts, "validation").values())}
    print("| Variant |", " | ".join(MEASURES), "|\n|---" + "|---" * len(MEASURES) + "|")
    for number, (name, (changes, settings)) in enumerate(VARIANTS.items()):
        model = SMALL | changes
        start, folder = out / f"codes-{model['codes']}", out / f"variant-{number}"
        sizes = SMALL | {"codes": model["codes"]}
        train(pack, start, make_recipe(**SHARED, model=sizes, steps=TOKENIZER_STEPS, tokenizer_share=1))
        train(pack, folder, make_recipe(**SHARED, **settings, model=model, steps=GENERATOR_STEPS), init=start)
        means = evaluate(VQFontPipeline.from_pretrained(folder), faces, count=CHARACTERS).summary()["validation"]
        print(f"| {name} |", *(f"{means['generated'][measure]:.3f} |" for measure in MEASURES), flush=True)
    print("| Content font, unchanged |", *(f"{means['unchanged'][measure]:.3f} |" for measure in MEASURES))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
