"""The codebook quantizer of Eq. 1, 3 and 4."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vqfont.layers.shapes import check_shape
from vqfont.parts import register_part
from vqfont.torch_internals import in_backward


class Quantized(NamedTuple):
    codes: Tensor  # (b dim h w): the nearest codes, with gradients passed straight through to the features
    indices: Tensor  # (b h w)
    codebook_loss: Tensor  # scalar, unweighted: moves the codes. Zero where a moving average does that
    commitment_loss: Tensor  # scalar, unweighted: moves the features


@register_part
class CodebookQuantizer(nn.Module):
    """Replaces each feature vector by its nearest code.

    Args:
        dim: Width of a code.
        size: Number of codes.
        ema: Move the codes by a moving average, and revive dead ones, instead of by the paper's codebook loss.
            They move only in training mode, with gradients enabled, and until `freeze` is called.
        normalize: Keep features and codes on the unit sphere.
    """

    def __init__(self, dim: int, size: int = 1024, *, ema: bool = False, normalize: bool = False) -> None:
        from vector_quantize_pytorch import VectorQuantize  # slower to import than torch, and generating needs none

        super().__init__()
        if normalize and not ema:
            raise ValueError("normalize needs ema=True")
        self.dim, self.ema, self.normalize, self.frozen = dim, ema, normalize, False
        self._before: Tensor | None = None
        self.vq = VectorQuantize(
            dim,
            size,
            decay=0.95,
            use_cosine_sim=normalize,
            ema_update=ema,
            learnable_codebook=not ema,
            dead_code_threshold_ratio=0.02 if ema else 0.0,
            rotation_trick=False,
            commitment_weight=0.0,
            sync_codebook=torch.distributed.is_available() and torch.distributed.is_initialized(),
        )

    @property
    def codebook(self) -> Tensor:
        """(size dim)."""
        return self.vq.codebook

    def freeze(self) -> "CodebookQuantizer":
        """Stop the codes moving for good, whatever mode a parent module is put in."""
        self.frozen = True
        return self.requires_grad_(False)

    def forward(self, features: Tensor) -> Quantized:
        """(b dim h w) -> `Quantized`."""
        check_shape("features", features, "b", self.dim, "h", "w")
        learning = self.ema and self.training and torch.is_grad_enabled() and not self.frozen
        vectors = features.movedim(1, -1).to(self.codebook.dtype)
        with torch.autocast(features.device.type, enabled=False):
            if self.normalize:
                vectors = F.normalize(vectors, dim=-1)
            codebook = self.codebook.clone()  # as it stands before this batch moves it
            if not in_backward():
                self._before = codebook.detach() if learning else None
            elif self._before is not None:  # gradient checkpointing repeats a pass that has moved the codes already
                codebook, learning = self._before, False
            with torch.no_grad():
                if learning:
                    indices = self.vq(vectors.flatten(1, 2))[1].view(vectors.shape[:-1])
                else:
                    indices = (vectors @ codebook.T - 0.5 * codebook.square().sum(1)).argmax(-1)
            nearest = codebook[indices]
            codebook_loss = vectors.new_zeros(()) if self.ema else F.mse_loss(nearest, vectors.detach())
            codes = nearest.detach() + (vectors - vectors.detach())
            return Quantized(codes.movedim(-1, 1), indices, codebook_loss, F.mse_loss(vectors, nearest.detach()))
