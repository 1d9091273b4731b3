"""The recipe of the shipped weights. It needs the `train` extra.

python recipes/train_base.py prepare FOLDER  # with a network: fetch and pack the training fonts, and VGG16
python recipes/train_base.py train FOLDER    # on a GPU, offline, for at most 9 minutes. Repeat it until it says "Done"

Only corpus.pack and vgg.npz need carrying from the first machine to the second.
"""

import argparse
import time
from pathlib import Path

import shrink_vgg
import torch
from fetch_fonts import fetch_faces

from vqfont.pipelines import load_model, save_model
from vqfont.training.data.corpus import pack_fonts
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

PIECE_MINUTES = 9
WARM_UP_SHARE = 0.3  # of the time goes to the tokenizer and to losses on pixels alone, which are cheaper than LPIPS
WARM_UP = {
    "lr": 2e-3,
    "tokenizer_share": 0.15,
    "decay_share": 0.05,
    "losses": {"lpips": 0, "texture": 0, "index": 0.02, "ink": 2},
}


def prepare(folder: Path) -> None:
    pack_fonts(list(fetch_faces(folder / "fonts", "train").values()), folder / "corpus.pack")
    shrink_vgg.shrink(str(folder / "vgg.npz"))


def train_piece(folder: Path, minutes: float, config: Path) -> bool:
    end, vgg = time.monotonic() + 60 * PIECE_MINUTES, str(folder / "vgg.safetensors")
    shrink_vgg.restore(str(folder / "vgg.npz"), vgg)
    runs = {
        "warm-up": (make_recipe(config, minutes=minutes * WARM_UP_SHARE, **WARM_UP), None),
        "main": (
            make_recipe(config, minutes=minutes * (1 - WARM_UP_SHARE), seed=1, vgg_weights=vgg),
            folder / "warm-up",
        ),
    }
    for name, (recipe, init) in runs.items():
        if not train(
            folder / "corpus.pack", folder / name, recipe, init=init, stop_after=(end - time.monotonic()) / 60
        ):
            return False
    generator = load_model(folder / "main")
    generator.references, generator.kept_tokens = 3, 160  # under half the keys, and about as good on validation faces
    save_model(generator, folder / "base", dtype=torch.float16)
    save_model(load_model(folder / "main" / "tokenizer"), folder / "base" / "tokenizer")
    return True


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["prepare", "train"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=11, help="training time over all pieces")
    parser.add_argument("--config", type=Path, default=Path(__file__).with_name("base.toml"))
    args = parser.parse_args()
    if args.step == "prepare":
        prepare(args.folder)
    elif train_piece(args.folder, args.minutes, args.config):
        print(f"Done: {args.folder / 'base'}")
    else:
        print("Stopped with a checkpoint. Run the same command again.")
