"""Carry VGG16's convolutions to a machine with no network, in 13 MB instead of 553.

python recipes/shrink_vgg.py shrink vgg.npz                   # where the Hugging Face Hub can be reached
python recipes/shrink_vgg.py restore vgg.npz vgg.safetensors  # there; then train with --vgg-weights vgg.safetensors

Each filter is rounded to 8 bits.
"""

import sys

import numpy as np
from safetensors.numpy import load_file, save_file


def shrink(out: str) -> None:
    from huggingface_hub import hf_hub_download

    from vqfont.losses.vgg import HUB_ID

    arrays = {}
    for name, weight in load_file(hf_hub_download(HUB_ID, "model.safetensors")).items():
        if name.startswith("features."):
            step = np.abs(weight).max((1, 2, 3), keepdims=True) / 127 if weight.ndim == 4 else weight
            arrays[name] = (weight / step).round().astype(np.int8)
            arrays[f"step {name}"] = step
    np.savez_compressed(out, **arrays)


def restore(small: str, out: str) -> None:
    arrays = np.load(small)
    save_file({name: arrays[name] * arrays[f"step {name}"] for name in arrays if name.startswith("features.")}, out)


if __name__ == "__main__":
    commands = {("shrink", 3): shrink, ("restore", 4): restore}
    command = commands.get(("".join(sys.argv[1:2]), len(sys.argv)))
    sys.exit(command(*sys.argv[2:]) if command else __doc__)
