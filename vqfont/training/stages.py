"""What one step of each stage computes. Each is a module, so that it can be compiled and distributed whole."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vqfont.devices import autocast
from vqfont.layers.discriminators import PatchDiscriminator, ProjectionDiscriminator
from vqfont.losses.adversarial import hinge_discriminator_loss, logistic_discriminator_loss
from vqfont.losses.flows import bending_loss, flow_loss, registration_loss
from vqfont.losses.objectives import GeneratorObjective, TokenizerObjective, weighted_sum
from vqfont.losses.painting import feature_terms, ink_loss
from vqfont.losses.perceptual import LPIPSLoss, PerceptualLoss
from vqfont.pipelines.generator import FontGenerator
from vqfont.quant import VQGANTokenizer
from vqfont.training.data.episodes import Batch
from vqfont.training.recipe import Recipe


class StepResult(NamedTuple):
    terms: dict[str, Tensor]  # unweighted scalars
    pictures: tuple[Tensor, ...]  # for the sample sheet, each (b 1 s s)


class Stage(nn.Module):
    """The weights of the terms, and what the stages share."""

    discriminator: nn.Module | None
    dtype = torch.float32  # of matrix products
    contested = True  # whether the adversarial terms count yet

    def __init__(self, weights: dict[str, float], recipe: Recipe) -> None:
        super().__init__()
        self.weights = {name: weight for name, weight in weights.items() if weight} | {"discriminator": 1.0}
        self.vgg = {"stages": recipe.vgg_stages, "weights": recipe.vgg_weights or None}
        self.as_authors = recipe.as_authors

    def _objective(self, kind: Callable[..., nn.Module], *names: str) -> nn.Module:
        weights = {name: self.weights.get(name, 0.0) for name in ("l1", "perceptual", "ocr", "adversarial", *names)}
        weights["l1"] = 1.0  # always reported; `total` applies the real weights
        perceptual = LPIPSLoss if self.as_authors else PerceptualLoss
        return kind(**weights, perceptual_loss=perceptual(**self.vgg) if weights["perceptual"] else None)  # type: ignore[arg-type]

    def _contest(
        self, loss: Callable[[Tensor, Tensor], Tensor], made: Tensor, real: Tensor, *labels: Tensor
    ) -> tuple[Tensor | None, dict[str, Tensor]]:
        """The discriminator's scores for the generator to raise, and its own loss. Neither trains the other side."""
        if self.discriminator is None:
            return None, {}
        both = self.discriminator(torch.cat([real, made.detach()]), *(torch.cat([label, label]) for label in labels))
        fixed = {name: parameter.detach() for name, parameter in self.discriminator.named_parameters()}
        scores = torch.func.functional_call(self.discriminator, fixed, (made, *labels))
        return scores.float(), {"discriminator": loss(*both.float().chunk(2))}

    def total(self, terms: dict[str, Tensor]) -> Tensor:
        """The weighted sum. It is kept out of `forward`, so that new weights need no new compilation."""
        return weighted_sum(terms, self.weights)


class TokenizerStage(Stage):
    """Stage one: reconstruct glyphs through the codebook (Eq. 5)."""

    def __init__(self, tokenizer: VQGANTokenizer, recipe: Recipe) -> None:
        super().__init__(recipe.tokenizer_losses, recipe)
        self.tokenizer = tokenizer
        self.objective = self._objective(TokenizerObjective, "codebook", "commitment")
        self.discriminator = PatchDiscriminator() if "adversarial" in self.weights else None

    def forward(self, batch: Batch) -> StepResult:
        with autocast(batch.styled.device, self.dtype):
            field, quantized = self.tokenizer(batch.styled)
            made = field.float().sigmoid()
            scores, terms = self._contest(logistic_discriminator_loss, made, batch.styled)
            terms |= self.objective(
                made,
                batch.styled,
                codebook_loss=quantized.codebook_loss,
                commitment_loss=quantized.commitment_loss,
                fake_scores=scores,
            ).terms
        terms["ink"] = ink_loss(field, batch.styled)
        if self.as_authors and scores is not None:
            terms["adversarial"] = terms["adversarial"] * (self._balance(terms) if self.contested else 0)
            terms["discriminator"] = terms["discriminator"] * self.contested
        return StepResult(terms, (made.detach(), batch.styled))

    def _balance(self, terms: dict[str, Tensor]) -> Tensor:
        """VQGAN's adaptive weight, with which both kinds of term pull equally on the decoder's last layer."""
        last = [parameter for parameter in self.tokenizer.decoder.parameters() if parameter.ndim > 1][-1]
        likeness = weighted_sum(terms, {name: self.weights.get(name, 0.0) for name in ("l1", "perceptual")})
        pulls = [
            torch.autograd.grad(term, last, retain_graph=True)[0].norm() for term in (likeness, terms["adversarial"])
        ]
        return (pulls[0] / (pulls[1] + 1e-4)).clamp(max=1e4)


class GeneratorStage(Stage):
    """Stage two: paint each glyph from the others in its episode (Eq. 14, and the layout step's terms).

    The tokenizer is frozen, and so is the generator's decoder after its first `recipe.tuned_decoder_layers`.

    Args:
        classes: How many faces and characters there are, for the discriminator.
    """

    def __init__(
        self, generator: FontGenerator, tokenizer: VQGANTokenizer | None, recipe: Recipe, classes: Sequence[int] = ()
    ) -> None:
        indexed = tokenizer is not None and generator.codebook is not None
        super().__init__(recipe.losses | ({} if indexed else {"index": 0, "self_index": 0}), recipe)
        self.generator, self.scanned = generator, bool(recipe.scanned and generator.layout)
        self.tokenizer = tokenizer.requires_grad_(False) if tokenizer and indexed else None
        if recipe.tuned_decoder_layers >= 0:
            generator.decoder.requires_grad_(False)
            generator.decoder.layers[: recipe.tuned_decoder_layers].requires_grad_(True)  # type: ignore[index, union-attr]
        self.objective = self._objective(GeneratorObjective, "index", "self_index")
        self.lpips = LPIPSLoss(**self.vgg) if self.weights.keys() & {"lpips", "texture"} else None  # type: ignore[arg-type]
        self.discriminator = ProjectionDiscriminator(classes) if "adversarial" in self.weights else None

    def forward(self, batch: Batch) -> StepResult:
        generator, styled, content = self.generator, batch.styled, batch.content
        with autocast(styled.device, self.dtype):
            flows = generator.layout.registration(content, styled) if generator.layout else None
            flow = None if flows is None else flows[-1].detach()
            with torch.no_grad():
                seen_flow = generator.layout.registration(content, batch.seen)[-1] if self.scanned else flow  # type: ignore[union-attr]
            references = generator.thin(generator.encode(batch.seen, content, batch.regions, seen_flow), batch.seen)
            overall = (batch.mix @ references.summary.unflatten(0, (len(batch.mix), -1))).flatten(0, 1)
            style = references.style(batch.picks, overall)
            made = generator(content, batch.regions, references, batch.picks, style, batch.trust, flow)

            self_logits = None
            if "self_index" in self.weights:  # the self-reconstruction branch: each glyph is its own reference
                itself = torch.arange(len(styled), device=styled.device)[:, None]
                self_logits = generator(content, batch.regions, references, itself, style, batch.trust, flow).logits
            with torch.no_grad():
                indices = self.tokenizer.encode(styled).flatten(1) if self.tokenizer else None
            picture = made.field.sigmoid() if self.as_authors else made.ink  # coverage has a gradient only at edges
            scores, terms = self._contest(hinge_discriminator_loss, picture, styled, batch.labels)
            terms |= self.objective(
                picture, styled, indices=indices, logits=made.logits, self_logits=self_logits, fake_scores=scores
            ).terms
            if self.lpips:
                terms |= feature_terms(self.lpips, picture, styled, len(batch.mix))

        terms["ink"] = ink_loss(made.field, styled, batch.trust if generator.layout else None)
        if flows is not None:
            terms["flow"] = flow_loss(made.flow, flows[-1].detach(), styled)
            terms["registration"], terms["bending"] = registration_loss(content, styled, flows), bending_loss(flows)
        return StepResult(terms, (batch.seen[batch.picks[:, 0]], made.guide.detach(), made.ink.detach(), styled))


def start_from(generator: FontGenerator, tokenizer: VQGANTokenizer) -> None:
    """Give a new generator the trained tokenizer's codes and decoder."""
    generator.decoder.load_state_dict(tokenizer.decoder.state_dict())
    if generator.codebook:
        generator.codebook.load_state_dict({"table": tokenizer.codebook})
