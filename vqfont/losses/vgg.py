"""The frozen VGG16 trunk that the perceptual losses share."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from vqfont.errors import ModelError
from vqfont.losses.features import frozen, imagenet_input

HUB_ID = "timm/vgg16.tv_in1k"
STAGES = 5


def _download() -> str:
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download(HUB_ID, "model.safetensors")
    except OSError as error:
        raise ModelError(f"can't download {HUB_ID}: go online once, or pass its file as weights=") from error


class VGG16Features(nn.Module):
    """The maps relu1_2, relu2_2, relu3_3, relu4_3 and relu5_3 of VGG16 with its ImageNet weights.

    It has no parameters and adds nothing to a state dict.

    Args:
        stages: How many of the five maps to compute.
        weights: A safetensors file with timm's ``features.*`` tensors for those stages, in any float type.
            By default they come from ``timm/vgg16.tv_in1k`` on the Hugging Face Hub.
    """

    def __init__(self, stages: int = 5, *, weights: str | Path | None = None) -> None:
        super().__init__()
        if not 1 <= stages <= STAGES:
            raise ValueError(f"stages must be from 1 to {STAGES}, got {stages}")
        import timm  # slower to import than torch

        with torch.device("meta"):  # the weights are replaced, and its classifier is dropped
            network = timm.create_model("vgg16", features_only=True, out_indices=range(stages))
        path = _download() if weights is None else weights
        try:
            with safe_open(path, "pt") as file:
                tensors = {name: file.get_tensor(name.replace("_", ".")) for name in network.state_dict()}
        except (OSError, SafetensorError) as error:
            raise ModelError(f"can't read VGG16 from {path} ({error}): use the file of {HUB_ID}") from error
        network.to_empty(device="cpu").load_state_dict(tensors)
        self.stages, self.network = stages, frozen(network.to(memory_format=torch.channels_last))  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Pictures (see `imagenet_input`) -> maps of 64, 128, 256, 512 and 512 channels, each half the last's size."""
        if min(pictures.shape[-2:]) < (smallest := 2 ** (self.stages - 1)):
            raise ValueError(f"pictures must be at least {smallest} pixels a side, got {tuple(pictures.shape)}")
        return self.network(imagenet_input(pictures))
