"""Does SSEM help, with the paper's boxes or with true regions? python recipes/ablate_regions.py FONTS CORPUS.pack OUT

The arguments are those of ablations.py. Its narrow model with a layout step trains twice in each way, and its own
pictures are scored, since redrawing would hide small differences.
"""

import sys
from itertools import product
from pathlib import Path

import torch
from ablations import LAYOUT, SHARED, SMALL
from fetch_fonts import fetch_faces

from vqfont import VQFontPipeline
from vqfont.fonts import Face, load_references
from vqfont.losses import LPIPSLoss
from vqfont.training.data.splits import REFERENCE, UNSEEN
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

STEPS, CHARACTERS = 700, 48
VARIANTS = {
    "No SSEM": {"structure": False},
    "SSEM, the paper's boxes": {"true_regions": False},
    "SSEM, true regions": {"true_regions": True},
}


@torch.no_grad()
def errors(pipe: VQFontPipeline, face: Face, lpips: LPIPSLoss) -> torch.Tensor:
    whole, asked = load_references(face), "".join(filter(face.has, UNSEEN))[:CHARACTERS]
    made = pipe.paint(asked, whole.without(set(whole.glyphs) - set(REFERENCE))).cpu()
    real = torch.from_numpy(whole.draw(asked))[:, None] / 255
    return torch.stack([(made - real).abs().mean(), lpips(made, real)])


def main(fonts: Path, pack: Path, out: Path) -> None:
    faces, lpips = fetch_faces(fonts, "validation").values(), LPIPSLoss(2)
    print("| Variant | Seed | L1 | LPIPS, two stages |\n|---|---|---|---|")
    for number, (seed, name) in enumerate(product((0, 1), VARIANTS)):
        model, folder = SMALL | LAYOUT | {"codebook": False} | VARIANTS[name], out / f"regions-{number}"
        train(pack, folder, make_recipe(**SHARED, model=model, seed=seed, steps=STEPS, tokenizer_share=0))
        pipe = VQFontPipeline.from_pretrained(folder, dtype=torch.float32)
        l1, distance = torch.stack([errors(pipe, face, lpips) for face in faces]).mean(0)
        print(f"| {name} | {seed} | {l1:.4f} | {distance:.4f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
