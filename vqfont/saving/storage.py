"""A model on disk: `config.json`, which describes its parts, and `model.safetensors`."""

import json
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from vqfont.errors import ModelError
from vqfont.fonts.files import atomic
from vqfont.parts import build, describe

FORMAT_VERSION = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"
TOKENIZER = "tokenizer"  # a folder within a generator's


def save_model(model: nn.Module, folder: str | PathLike, *, dtype: torch.dtype | None = None) -> None:
    """Save a model made of registered parts. `dtype` rounds its weights, to make the file smaller."""
    config = {"format_version": FORMAT_VERSION, "model": describe(model)}
    weights = {
        name: tensor.to("cpu", dtype if tensor.is_floating_point() else None, copy=True).contiguous()
        for name, tensor in model.state_dict().items()
    }
    write_files(Path(folder), {WEIGHTS: save(weights), CONFIG: (json.dumps(config, indent=1) + "\n").encode()})


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """Replace no file until all are written, so that a kill or a full disk leaves the earlier ones whole."""
    with ExitStack() as writing:
        for name, data in files.items():
            writing.enter_context(atomic(folder / name)).write_bytes(data)


def load_model(folder: str | PathLike) -> nn.Module:
    """Load what `save_model` wrote, in float32 and eval mode. Every weight must be there, and no other."""
    folder = Path(folder)
    try:
        config = json.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        if config["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{folder} was saved by a newer vqfont. Upgrade vqfont to open it.")
        with torch.random.fork_rng(devices=[]):
            model = build(config["model"])
        model.load_state_dict(load_file(folder / WEIGHTS), strict=True)
    except FileNotFoundError as error:
        raise ModelError(f"{folder} is not a model: it needs {CONFIG} and {WEIGHTS}. Check the path.") from error
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(f"{folder} is damaged or not a vqfont model ({cause}). Save or fetch it again.") from error
    return model.eval()
