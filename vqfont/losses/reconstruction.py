"""Losses on code indices and on pixels."""

import torch.nn.functional as F
from torch import Tensor

from vqfont.layers.shapes import check_shape


def index_loss(logits: Tensor, indices: Tensor) -> Tensor:
    """Cross-entropy of Eq. 11, averaged over tokens. ``logits`` is (... codes) and ``indices`` (...), int64."""
    check_shape("logits", logits, *indices.shape, "codes")
    return F.cross_entropy(logits.flatten(0, -2), indices.flatten())


def l1_loss(prediction: Tensor, target: Tensor) -> Tensor:
    """Mean absolute difference, as in Eq. 4 and 12. Unlike torch's own, it refuses to broadcast."""
    check_shape("target", target, *prediction.shape)
    return F.l1_loss(prediction, target)
