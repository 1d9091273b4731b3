"""Train the shipped weights further, on a GPU that is lent briefly and has no network. It needs the `train` extra.

python recipes/train_base.py prepare CARRY  # with a network: the fonts and VGG16, as pieces in CARRY
python recipes/train_base.py train CARRY    # trains, and after SIGTERM or --stop-after goes on where it stopped
python recipes/train_base.py model CARRY    # writes CARRY/base from the state so far

All that has to travel is in CARRY, in pieces of 15 MiB. The two named state.* are all that must come back.
"""

import argparse
import math
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import shrink_vgg
import torch
from fetch_fonts import fetch_faces
from safetensors.torch import load

from vqfont.pipelines import build_generator, load_model, save_model
from vqfont.pipelines.presets import get_preset
from vqfont.saving.storage import write_files
from vqfont.training.checkpoint import slim_checkpoint
from vqfont.training.data.corpus import pack_fonts
from vqfont.training.recipe import make_recipe
from vqfont.training.train import train

PIECE = 15 << 20
SHIPPED = Path(__file__).parents[1] / "vqfont" / "weights" / "base"
CHECKPOINT = Path("run", "checkpoints", "generator.safetensors")


def split(data: bytes, carry: Path, name: str) -> None:
    write_files(carry, {f"{name}.{at // PIECE}": data[at : at + PIECE] for at in range(0, len(data), PIECE)})


def joined(carry: Path, name: str) -> bytes:
    return b"".join(piece.read_bytes() for piece in sorted(carry.glob(f"{name}.[0-9]")))


def prepare(carry: Path, fonts: Path | None) -> None:
    with TemporaryDirectory() as scratch:
        pack, vgg = Path(scratch, "corpus.pack"), Path(scratch, "vgg.npz")
        pack_fonts(list(fetch_faces(fonts or Path(scratch), "train").values()), pack, regional=True)
        shrink_vgg.shrink(str(vgg))
        split(pack.read_bytes(), carry, "corpus")
        split(vgg.read_bytes(), carry, "vgg")


def grown(start: Path, config: Path) -> torch.nn.Module:
    """The model of `config` with the weights of one of other depths. New layers begin by adding nothing."""
    generator, earlier = build_generator(replace(get_preset("base"), **make_recipe(config).model)), load_model(start)
    while len(earlier.decoder.layers) > len(generator.decoder.layers):
        del earlier.decoder.layers[1]  # the residual block that is missed least
    known = earlier.state_dict()
    for name, weight in generator.state_dict().items():
        if name not in known and any(last in name for last in (".to_out.", ".mlp.2.")):
            weight.zero_()
    generator.load_state_dict(known, strict=False)
    return generator


def unpack(carry: Path, start: Path, config: Path) -> None:
    """Make CARRY/work, which never travels, from the pieces."""
    work = carry / "work"
    write_files(work, {"corpus.pack": joined(carry, "corpus"), "vgg.npz": joined(carry, "vgg")})
    shrink_vgg.restore(str(work / "vgg.npz"), str(work / "vgg.safetensors"))
    save_model(grown(start, config), work / "start")
    shutil.copytree(start / "tokenizer", work / "start" / "tokenizer", dirs_exist_ok=True)
    if (state := joined(carry, "state")) and not (work / CHECKPOINT).exists():
        write_files((work / CHECKPOINT).parent, {CHECKPOINT.name: state})


def run(args: argparse.Namespace) -> bool:
    """Compiling takes minutes. Until it is done a second process trains without it, and then hands over."""
    work = args.carry / "work"
    recipe = make_recipe(args.config, minutes=args.minutes, vgg_weights=str(work / "vgg.safetensors"), replay=True)
    given = {"fonts": work / "corpus.pack", "out": work / "run", "init": work / "start", "stop_after": args.stop_after}
    if args.uncompiled:
        return train(recipe=recipe, **given)
    meanwhile = subprocess.Popen([sys.executable, *sys.argv, "--uncompiled"])

    def take_over() -> None:
        meanwhile.terminate()
        meanwhile.wait()

    try:
        return train(recipe=replace(recipe, compile=True), ready=take_over, **given)
    finally:
        meanwhile.wait()  # if compiling failed, it trains to the end
        if (work / CHECKPOINT).exists():
            split(slim_checkpoint(work / CHECKPOINT), args.carry, "state")


def write_model(carry: Path, start: Path, config: Path) -> None:
    generator = grown(start, config)
    generator.load_state_dict({k.removeprefix("model/generator."): v for k, v in load(joined(carry, "state")).items()})
    save_model(generator, carry / "base", dtype=torch.float16)
    shutil.copytree(start / "tokenizer", carry / "base" / "tokenizer", dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["prepare", "train", "model"])
    parser.add_argument("carry", type=Path)
    parser.add_argument("--fonts", type=Path, help="a folder to keep the fetched fonts in")
    parser.add_argument("--start", type=Path, default=SHIPPED, help="the model to go on from")
    parser.add_argument("--config", type=Path, default=Path(__file__).with_name("base.toml"))
    parser.add_argument("--minutes", type=float, default=22, help="time in training steps, over all calls")
    parser.add_argument("--stop-after", type=float, default=math.inf, help="minutes of this call")
    parser.add_argument("--uncompiled", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step == "prepare":
        prepare(args.carry, args.fonts)
    elif args.step == "model":
        write_model(args.carry, args.start, args.config)
    elif args.uncompiled:
        run(args)
    else:
        unpack(args.carry, args.start, args.config)
        print("Done." if run(args) else "Stopped. Run the same command to go on.")
