"""Everything needed to go on with a stage, in one safetensors file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import nn
from torch.optim import Optimizer

from vqfont.errors import TrainingError
from vqfont.saving.storage import write_files

FORMAT_VERSION = 1


@dataclass
class Position:
    """How far a stage has come."""

    step: int = 0
    seconds: float = 0.0


def save_checkpoint(path: Path, model: nn.Module, optimizers: Sequence[Optimizer], position: Position) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": tensor for name, tensor in state.items()}
    metadata = {"format_version": str(FORMAT_VERSION), "position": json.dumps(asdict(position))}
    write_files(path.parent, {path.name: save({name: t.contiguous() for name, t in tensors.items()}, metadata)})


def slim_checkpoint(path: Path) -> bytes:
    """Stage two's checkpoint at a quarter of the size: the generator in float16, without the optimisers' momentum."""
    with safe_open(path, "pt") as file:
        kept = {name: file.get_tensor(name).half() for name in file.keys() if name.startswith("model/generator.")}  # noqa: SIM118
        return save(kept, file.metadata() | {"slim": "yes"})


def load_checkpoint(path: Path, model: nn.Module, optimizers: Sequence[Optimizer]) -> Position:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        tensors = load(path.read_bytes())  # not mapped, or Windows would refuse to replace the file
    except SafetensorError as error:
        raise TrainingError(f"{path} is damaged. Delete it to start that stage again.") from error
    if int(metadata["format_version"]) > FORMAT_VERSION:
        raise TrainingError(f"{path} was written by a newer vqfont. Upgrade vqfont to resume it.")
    weights = {name[6:]: tensor for name, tensor in tensors.items() if name.startswith("model/")}
    model.load_state_dict(weights, strict="slim" not in metadata)
    for number, optimizer in enumerate(optimizers):
        saved = optimizer.state_dict()
        for key, tensor in tensors.items():
            if key.startswith(f"{number}/"):
                _, index, name = key.split("/")
                parameter = optimizer.param_groups[0]["params"][int(index)]
                if tensor.shape == parameter.shape:  # fused optimisers need the parameter's own memory layout
                    tensor = torch.empty_like(parameter).copy_(tensor)
                saved["state"].setdefault(int(index), {})[name] = tensor
        optimizer.load_state_dict(saved)
    return Position(**json.loads(metadata["position"]))
