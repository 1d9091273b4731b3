"""Distances between pictures in VGG16's features. Pictures are as for `imagenet_input`."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from vqfont.layers.shapes import check_shape
from vqfont.losses.features import frozen, spatial_mean, unit_normalize, widen
from vqfont.losses.vgg import VGG16Features

CALIBRATION_PATH = Path(__file__).with_name("lpips.safetensors")  # written by recipes/convert_lpips.py


class PerceptualLoss(nn.Module):
    """The perceptual term of Eq. 4 and 13: the squared difference of VGG16 features, averaged within and over maps.

    The arguments are those of `VGG16Features`.
    """

    def __init__(self, stages: int = 5, *, weights: str | Path | None = None) -> None:
        super().__init__()
        self.trunk = VGG16Features(stages, weights=weights)

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Two batches of pictures (b c h w) -> a scalar."""
        check_shape("target", target, *prediction.shape)
        pairs = zip(self.trunk(prediction), self.trunk(target))
        return torch.stack([F.mse_loss(widen(a), widen(b)) for a, b in pairs]).mean()


class LPIPSLoss(nn.Module):
    """LPIPS (Zhang et al. 2018), version 0.1 on VGG16, with the calibration of the ``lpips`` package (BSD-2-Clause).

    The arguments are those of `VGG16Features`. With fewer stages it is the sum of LPIPS's first terms.
    """

    def __init__(self, stages: int = 5, *, weights: str | Path | None = None) -> None:
        super().__init__()
        self.trunk = VGG16Features(stages, weights=weights)
        from lpips import NetLinLayer  # slower to import than torch

        # The package's own file is a pickle that torch no longer loads safely, and its trunk is on a host of its own.
        self.calibration = nn.ModuleList()
        for _, weight in sorted(load_file(CALIBRATION_PATH).items())[:stages]:
            with torch.device("meta"):
                layer = NetLinLayer(weight.shape[1])
            layer.load_state_dict({"model.0.weight": weight}, assign=True)
            self.calibration.append(frozen(layer))

    def features(self, pictures: Tensor) -> list[Tensor]:
        """Pictures (b c h w) -> one map per stage, of unit length over channels."""
        return [unit_normalize(features) for features in self.trunk(pictures)]

    def distance(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        """Two results of `features` -> (b)."""
        gaps = [spatial_mean((a - b).square())[..., None, None] for a, b in zip(first, second)]
        with torch.autocast(gaps[0].device.type, enabled=False):
            return torch.stack([weigh(gap).flatten() for weigh, gap in zip(self.calibration, gaps)]).sum(0)

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Two batches of pictures (b c h w) -> their mean distance, a scalar."""
        check_shape("target", target, *prediction.shape)
        return self.distance(self.features(prediction), self.features(target)).mean()
