"""Rewrite the lpips package's VGG16 calibration (1,472 numbers, BSD-2-Clause) as vqfont/losses/lpips.safetensors.

The package holds it in a pickle format so old that recent torch reads it only with ``weights_only=False``. Doing that
once, here, keeps pickles out of the library. The licence goes into the file's metadata.
"""

from importlib.metadata import distribution

import torch
from safetensors.torch import save_file

from vqfont.losses.perceptual import CALIBRATION_PATH

package = distribution("lpips")
layers = torch.load(str(package.locate_file("lpips/weights/v0.1/vgg.pth")), map_location="cpu", weights_only=False)
tensors = {f"calibration{stage}": layers[f"lin{stage}.model.1.weight"] for stage in range(5)}
save_file(tensors, CALIBRATION_PATH, metadata={"license": package.read_text("LICENSE") or ""})
