"""The paper's five measures of a generated glyph against the real one, two from OCR, and one of style."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.errors import ModelError
from vqfont.losses import LPIPSLoss, OCRPerceptualLoss
from vqfont.losses.features import spatial_mean
from vqfont.losses.ocr import ppocr_path

try:
    import onnxruntime
    from skimage.metrics import mean_squared_error, peak_signal_noise_ratio, structural_similarity
except ModuleNotFoundError as error:
    raise ModelError(f"Evaluation needs {error.name}. Run: pip install 'vqfont[train,ocr]'") from error

MAX_PSNR = 100.0  # dB, for equal pictures, since JSON has no infinity
_BATCH = 8
_LINE_HEIGHT = 48  # what the recogniser was trained on


class Reader:
    """PP-OCR's recogniser, reading each glyph as a line of text."""

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self._session = onnxruntime.InferenceSession(ppocr_path("rec"), options, ["CPUExecutionProvider"])
        self._symbols = ["", *self._session.get_modelmeta().custom_metadata_map["character"].splitlines(), ""]

    def __call__(self, pictures: Tensor) -> list[str]:
        """(b 1 s s) in [0, 1], ink = 1 -> the text in each: empty if it reads as nothing, long if it falls apart."""
        lines = F.pad(F.adaptive_avg_pool2d(pictures.cpu(), _LINE_HEIGHT), (_LINE_HEIGHT // 2,) * 2)
        (chances,) = self._session.run(None, {"x": (1 - 2 * lines).repeat(1, 3, 1, 1).numpy()})
        paths = torch.from_numpy(chances.argmax(-1))  # greedy CTC decoding: merge repeats, drop blanks
        return ["".join(self._symbols[symbol] for symbol in path.unique_consecutive()) for path in paths]


class Metrics:
    """Holds the networks that the measures need."""

    def __init__(self, device: str | torch.device = "cpu") -> None:
        self._device, self._read = device, Reader()
        self._lpips, self._ocr = LPIPSLoss().to(device), OCRPerceptualLoss().to(device)

    def __call__(self, made: np.ndarray, real: np.ndarray, chars: str) -> dict[str, float]:
        """The mean of each measure over two sets of pictures of `chars`, each (n 128 128).

        They are uint8 with ink = 255, or floats with ink = 1.
        """
        if made.shape != real.shape or made.ndim != 3 or not 0 < len(made) == len(chars):
            raise ValueError(f"expected two sets of {len(chars)} pictures, got {made.shape} and {real.shape}")
        made, real = _in_unit_range(made), _in_unit_range(real)
        batches = [slice(start, start + _BATCH) for start in range(0, len(chars), _BATCH)]
        parts = [self._each(made[batch], real[batch], chars[batch]) for batch in batches]
        means = {name: np.mean([value for part in parts for value in part[name]], 0) for name in parts[0]}
        return {name: float(np.linalg.norm(mean) if name == "style" else mean) for name, mean in means.items()}

    @torch.inference_mode()
    def _each(self, made: np.ndarray, real: np.ndarray, chars: str) -> dict[str, list]:
        pairs = list(zip(1 - real, 1 - made))  # black on white, as SSIM is not symmetric in tone
        a, b = (torch.from_numpy(inks).float()[:, None].to(self._device) for inks in (made, real))
        ours, theirs = self._lpips.features(a), self._lpips.features(b)
        with np.errstate(divide="ignore"):
            psnr = [min(peak_signal_noise_ratio(*pair, data_range=1), MAX_PSNR) for pair in pairs]
        return {
            "l1": F.l1_loss(a, b, reduction="none").mean((1, 2, 3)).tolist(),
            "rmse": [mean_squared_error(*pair) ** 0.5 for pair in pairs],
            "psnr": psnr,
            "ssim": [
                structural_similarity(*pair, data_range=1, gaussian_weights=True, use_sample_covariance=False)
                for pair in pairs
            ],
            "lpips": self._lpips.distance(ours, theirs).tolist(),
            "style": torch.cat([spatial_mean(x - y) for x, y in zip(ours, theirs)], 1).tolist(),
            "ocr_distance": self._ocr.distance(a, b).tolist(),
            "ocr_accuracy": [text == char for text, char in zip(self._read(a), chars)],
        }


def _in_unit_range(pictures: np.ndarray) -> np.ndarray:
    if pictures.dtype == np.uint8:
        return pictures / 255
    if not 0 <= pictures.min() <= pictures.max() <= 1:
        raise ValueError(f"pictures of type {pictures.dtype} must lie in [0, 1], got up to {pictures.max()}")
    return pictures.astype(float)
