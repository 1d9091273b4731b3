"""The OCR perceptual loss of OCR-VQGAN (Rodriguez et al. 2023, appendix B), and a text detector to run it on."""

import copy
from collections.abc import Callable, Sequence
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from vqfont.errors import ModelError
from vqfont.layers.shapes import check_shape
from vqfont.losses.features import frozen, imagenet_input, spatial_mean, unit_normalize

# The ends of the detector's four stages, as the file in rapidocr 3.10 names them.
_STAGES = [f"p2o.pd_op.add.{number}.0" for number in (14, 27, 50, 63)]


def ppocr_path(kind: str) -> Path:
    """The ONNX file of PP-OCR's detector (``"det"``) or recogniser (``"rec"``), Apache-2.0, in the rapidocr wheel."""
    try:
        return Path(str(distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{kind}_small.onnx")))
    except PackageNotFoundError as error:
        raise ModelError("PP-OCR isn't installed. Run: pip install 'vqfont[ocr]'") from error


class PPOCRFeatures(nn.Module):
    """The backbone of PP-OCR's text detector, with its real weights."""

    def __init__(self) -> None:
        super().__init__()
        path = ppocr_path("det")
        import onnx
        from onnx2torch import convert

        model = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(onnx.load(path))).extract_model(["x"], _STAGES)
        for node in model.graph.node:
            attributes = {attribute.name: attribute for attribute in node.attribute}
            if "auto_pad" in attributes and attributes["auto_pad"].s == b"SAME_UPPER":  # onnx2torch wants numbers
                node.attribute.remove(attributes["auto_pad"])
                node.attribute.append(onnx.helper.make_attribute("pads", [0, 0, 1, 1]))  # these kernels are 2 x 2
        self.graph = convert(model)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Pictures (see `imagenet_input`) -> maps of 48, 96, 192 and 384 channels, at 1/4 to 1/32 of the size."""
        return list(self.graph(imagenet_input(pictures.flip(-3))))  # the detector learnt on BGR


class OCRPerceptualLoss(nn.Module):
    """How different two pictures look to a network that was trained on text.

    Each map is scaled to unit length over channels. Squared differences are summed over channels, averaged over space
    and summed over maps.

    Args:
        backbone: Takes the pictures as they are given, and returns feature maps (b c h w). Of a module, a frozen copy
            is kept, always in eval mode. The default is `PPOCRFeatures`, which takes glyphs (b 1 h w) with ink = 1 or
            colour pictures (b 3 h w), in [0, 1].
    """

    def __init__(self, backbone: Callable[[Tensor], Sequence[Tensor]] | None = None) -> None:
        super().__init__()
        backbone = PPOCRFeatures() if backbone is None else backbone
        self.backbone = frozen(copy.deepcopy(backbone)) if isinstance(backbone, nn.Module) else backbone

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def distance(self, first: Tensor, second: Tensor) -> Tensor:
        """Two batches of pictures -> (b): the OCR similarity metric. It is 0 for equal pictures, 4 a map at most."""
        check_shape("pictures", first, "b", "c", "h", "w")
        check_shape("the other pictures", second, *first.shape)
        pairs = zip(self.backbone(first), self.backbone(second))
        terms = [spatial_mean((unit_normalize(a) - unit_normalize(b)).square()).sum(1) for a, b in pairs]
        return torch.stack(terms).sum(0)

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        """Two batches of pictures -> their mean `distance`, a scalar."""
        return self.distance(prediction, target).mean()
