"""The weighted sums that the two stages minimise."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vqfont.losses.adversarial import hinge_generator_loss, logistic_generator_loss
from vqfont.losses.ocr import OCRPerceptualLoss
from vqfont.losses.perceptual import PerceptualLoss
from vqfont.losses.reconstruction import index_loss, l1_loss

PictureLoss = Callable[[Tensor, Tensor], Tensor]
_Term = tuple[Callable[..., Tensor] | None, *tuple[Tensor | None, ...]]  # a function and its arguments


class Losses(NamedTuple):
    total: Tensor  # scalar: the weighted sum
    terms: dict[str, Tensor]  # unweighted scalars, without those of weight 0


def weighted_sum(terms: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    """A term without a weight is left out."""
    return torch.stack([weights[name] * term for name, term in terms.items() if name in weights]).sum()


class _Objective(nn.Module):
    """Adds up the terms on pictures, which both stages have, and a stage's own."""

    def __init__(self, perceptual_loss: PictureLoss | None, ocr_loss: PictureLoss | None, **weights: float) -> None:
        super().__init__()
        if not any(weights.values()) or min(weights.values()) < 0:
            raise ValueError(f"weights can't be negative or all zero, got {weights}")
        self.weights = weights
        self.perceptual_loss = perceptual_loss or (PerceptualLoss() if weights["perceptual"] else None)
        self.ocr_loss = ocr_loss or (OCRPerceptualLoss() if weights["ocr"] else None)

    def _total(self, prediction: Tensor, target: Tensor, **own: _Term) -> Losses:
        on_pictures = {"l1": l1_loss, "perceptual": self.perceptual_loss, "ocr": self.ocr_loss}
        every: dict[str, _Term] = {name: (loss, prediction, target) for name, loss in on_pictures.items()}
        terms = {}
        for name, (loss, *arguments) in (every | own).items():
            if not self.weights[name]:
                continue
            if loss is None or any(argument is None for argument in arguments):
                raise ValueError(f"the term {name} has weight {self.weights[name]} but no input: pass it, or use 0")
            terms[name] = loss(*arguments)
        return Losses(weighted_sum(terms, self.weights), terms)


class TokenizerObjective(_Objective):
    """Stage one, Eq. 5. The numbers are the terms' weights, the paper's by default, and stay open in ``weights``.

    A term of weight 0 is not computed, and needs neither its input nor its network.

    Args:
        perceptual_loss: In place of `PerceptualLoss`, for instance `LPIPSLoss`.
        ocr_loss: In place of `OCRPerceptualLoss` on its default backbone.
    """

    def __init__(
        self,
        *,
        l1: float = 1.0,
        perceptual: float = 1.0,
        adversarial: float = 0.8,
        codebook: float = 1.0,
        commitment: float = 0.5,
        ocr: float = 0.0,
        perceptual_loss: PictureLoss | None = None,
        ocr_loss: PictureLoss | None = None,
    ) -> None:
        own = {"adversarial": adversarial, "codebook": codebook, "commitment": commitment}
        super().__init__(perceptual_loss, ocr_loss, l1=l1, perceptual=perceptual, ocr=ocr, **own)

    def forward(
        self,
        prediction: Tensor,
        target: Tensor,
        *,
        codebook_loss: Tensor | None = None,
        commitment_loss: Tensor | None = None,
        fake_scores: Tensor | None = None,
    ) -> Losses:
        """Pictures (b 1 h w) in [0, 1], the quantizer's two losses, and a discriminator's logits for the prediction."""
        return self._total(
            prediction,
            target,
            adversarial=(logistic_generator_loss, fake_scores),
            codebook=(torch.mean, codebook_loss),
            commitment=(torch.mean, commitment_loss),
        )


class GeneratorObjective(_Objective):
    """Stage two, Eq. 14. The arguments work as for `TokenizerObjective`."""

    def __init__(
        self,
        *,
        index: float = 2.0,
        self_index: float = 1.0,
        l1: float = 2.0,
        adversarial: float = 0.002,
        perceptual: float = 1.0,
        ocr: float = 0.0,
        perceptual_loss: PictureLoss | None = None,
        ocr_loss: PictureLoss | None = None,
    ) -> None:
        own = {"index": index, "self_index": self_index, "adversarial": adversarial}
        super().__init__(perceptual_loss, ocr_loss, l1=l1, perceptual=perceptual, ocr=ocr, **own)

    def forward(
        self,
        prediction: Tensor,
        target: Tensor,
        *,
        indices: Tensor | None = None,
        logits: Tensor | None = None,
        self_logits: Tensor | None = None,
        fake_scores: Tensor | None = None,
    ) -> Losses:
        """
        Args:
            prediction, target: Pictures (b 1 h w) in [0, 1].
            indices: The target's code indices (b ...).
            logits, self_logits: (b ... codes), from the main and the self-reconstruction branch.
            fake_scores: A discriminator's logits for the prediction.
        """
        return self._total(
            prediction,
            target,
            index=(index_loss, logits, indices),
            self_index=(index_loss, self_logits, indices),
            adversarial=(hinge_generator_loss, fake_scores),
        )
