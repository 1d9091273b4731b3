"""Any of timm's backbones as an encoder."""

from functools import partial
from typing import Any, Self

from torch import Tensor, nn

from vqfont.layers.shapes import check_shape
from vqfont.parts import register_part


@register_part
class BackboneEncoder(nn.Module):
    """A timm model up to its map at `stride`, in place of an `Encoder`. It starts untrained, and downloads nothing.

    Args:
        name: One of `timm.list_models()`, such as "resnet18" or "convnext_atto".
        channels: Channels of the input.
        dim: Channels of the output.
    """

    def __init__(self, name: str, channels: int, dim: int, *, stride: int = 8) -> None:
        super().__init__()
        import timm  # slower to import than torch

        if ":" in name or not timm.is_model(name):  # a saved model must not make timm fetch a configuration
            raise ValueError(f"name must be one of timm.list_models(), got {name!r}")
        maps: Any = timm.create_model(name, features_only=True, device="meta").feature_info
        if stride not in maps.reduction():
            raise ValueError(f"{name} has maps at the strides {maps.reduction()}, got {stride}")
        self.channels, index = channels, maps.reduction().index(stride)
        self._create = partial(timm.create_model, name, features_only=True, in_chans=channels, out_indices=[index])
        self.backbone, self.project = self._create(), nn.Conv2d(maps.channels()[index], dim, 1)

    @classmethod
    def from_pretrained(cls, name: str, channels: int, dim: int, *, stride: int = 8) -> Self:
        """The same, with the backbone's published weights from the Hugging Face Hub."""
        encoder = cls(name, channels, dim, stride=stride)
        encoder.backbone = encoder._create(pretrained=True)
        return encoder

    def forward(self, pictures: Tensor) -> Tensor:
        """(b channels h w) -> (b dim h/stride w/stride)."""
        check_shape("pictures", pictures, "b", self.channels, "h", "w")
        return self.project(self.backbone(pictures)[0])
