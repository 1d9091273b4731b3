"""Smaller copies of VGG16's convolutions, whose whole file takes 553 MB.

python recipes/shrink_vgg.py shrink vgg.npz                   # 13 MB, in 8 bits, to carry to a machine with no network
python recipes/shrink_vgg.py restore vgg.npz vgg.safetensors  # there; then train with --vgg-weights vgg.safetensors
python recipes/shrink_vgg.py first vqfont/weights/vgg16-first-stages.safetensors  # the three that tuning uses
"""

import sys

import numpy as np
from safetensors.numpy import load_file, save_file

FOURTH_STAGE = 17  # the number of its first layer


def convolutions() -> dict[str, np.ndarray]:
    from huggingface_hub import hf_hub_download

    from vqfont.losses.vgg import HUB_ID

    weights = load_file(hf_hub_download(HUB_ID, "model.safetensors"))
    return {name: weight for name, weight in weights.items() if name.startswith("features.")}


def shrink(out: str) -> None:
    arrays = {}
    for name, weight in convolutions().items():
        step = np.abs(weight).max((1, 2, 3), keepdims=True) / 127 if weight.ndim == 4 else weight
        arrays[name], arrays[f"step {name}"] = (weight / step).round().astype(np.int8), step
    np.savez_compressed(out, **arrays)


def restore(small: str, out: str) -> None:
    arrays = np.load(small)
    save_file({name: arrays[name] * arrays[f"step {name}"] for name in arrays if name.startswith("features.")}, out)


def first(out: str) -> None:
    early = {name: weight for name, weight in convolutions().items() if int(name.split(".")[1]) < FOURTH_STAGE}
    save_file({name: weight.astype(np.float16) for name, weight in early.items()}, out)


if __name__ == "__main__":
    commands = {("shrink", 3): shrink, ("restore", 4): restore, ("first", 3): first}
    command = commands.get(("".join(sys.argv[1:2]), len(sys.argv)))
    sys.exit(command(*sys.argv[2:]) if command else __doc__)
