"""Does SSEM help, with the paper's boxes or with true regions? A half-width `base`, trained alike six times.

python recipes/ablate_regions.py train CORPUS.pack OUT NUMBER  # for each NUMBER from 0 to 5, best on a GPU
python recipes/ablate_regions.py score FONTS OUT               # on the validation faces
"""

import shutil
import sys
from itertools import product
from pathlib import Path

import torch
from fetch_fonts import fetch_faces

from vqfont import VQFontPipeline
from vqfont.pipelines import load_model, save_model
from vqfont.saving.hub import SHIPPED
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

STEPS, CHARACTERS = 1200, 96
HALF = {
    "widths": (24, 96),
    "heads": 2,
    "attention_depth": 2,
    "depth": 1,
    "hidden": 192,
    "style_dim": 64,
    "layout_depth": 2,
    "layout_dim": 96,
    "layout_heads": 2,
    "layout_width": 32,
}
VARIANTS = {
    "no SSEM": {"structure": False},
    "SSEM, the paper's boxes": {"true_regions": False},
    "SSEM, true regions": {"true_regions": True},
}
RUNS = list(product(VARIANTS, (0, 1)))
SHARED = {"episodes": 4, "episode_size": 20, "made_up": 0, "lr": 3e-3, "untrusted": 0.55, "trusted": 0.2}
MEASURES = ("l1", "ssim", "lpips")


def train_one(pack: Path, out: Path, number: int, steps: int = STEPS) -> None:
    (name, seed), work = RUNS[number], out / f"work-{number}"
    shutil.copytree(SHIPPED / "base" / "tokenizer", work / "start" / "tokenizer", dirs_exist_ok=True)
    vgg = str(SHIPPED / "vgg16-first-stages.safetensors")
    recipe = make_recipe(**SHARED, model=HALF | VARIANTS[name], seed=seed, steps=steps, replay=True, vgg_weights=vgg)
    train(pack, work / "run", recipe, init=work / "start")
    save_model(load_model(work / "run"), out / f"model-{number}", dtype=torch.float16)


def score(fonts: Path, out: Path) -> None:
    from vqfont.training.evaluate import evaluate  # needs the `ocr` extra, which a GPU machine may lack

    faces = {"validation": list(fetch_faces(fonts, "validation").values())}
    print("| Variant | Seed |", " | ".join(MEASURES), "|\n|---|---" + "|---" * len(MEASURES) + "|")
    for number, (name, seed) in enumerate(RUNS):
        report = evaluate(VQFontPipeline.from_pretrained(out / f"model-{number}"), faces, count=CHARACTERS)
        means = report.summary()["validation"]["generated"]
        print(f"| {name} | {seed} |", *(f"{means[measure]:.4f} |" for measure in MEASURES), flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["train", pack, out, *numbers] if numbers:
            train_one(Path(pack), Path(out), *map(int, numbers))
        case ["score", fonts, out]:
            score(Path(fonts), Path(out))
        case _:
            sys.exit(__doc__)
