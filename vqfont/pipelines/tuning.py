"""Adapting a generator to one face, from its references alone."""

import copy
import time
from itertools import count

import numpy as np
import torch
from torch import Tensor

from vqfont.devices import autocast
from vqfont.fonts import References
from vqfont.fonts.characters import first_level
from vqfont.losses.flows import flow_loss
from vqfont.losses.objectives import weighted_sum
from vqfont.losses.painting import feature_terms, ink_loss
from vqfont.losses.perceptual import LPIPSLoss
from vqfont.muon import muon_and_adam
from vqfont.pipelines.generator import EncodedReferences, FontGenerator, Painting
from vqfont.pipelines.painter import as_tensor
from vqfont.pipelines.stock import without_cudnn_attention, without_triton
from vqfont.progress import Progress
from vqfont.saving.hub import SHIPPED
from vqfont.structure import choose_references
from vqfont.tensors import map_tensors

MIN_REFERENCES, MAX_REFERENCES = 4, 600
MAX_HELD_BACK = 40
_SURE = 1.0  # standard errors by which the held-back glyphs must have gained
MAX_PASSES = 20  # over the references; more would only learn them by heart
BATCH_SIZE = 8
LEARNING_RATE = 7e-4
WEIGHTS = {"ink": 1.0, "lpips": 8.0, "texture": 0.4, "flow": 0.4}
FROZEN = "encoder.", "attention.positions"
VGG_STAGES = 3  # as many as are shipped


class _Exercises:
    """The references as targets. Those held back are painted from the others, and never serve as references."""

    @torch.no_grad()
    def __init__(self, generator: FontGenerator, references: References, dtype: torch.dtype) -> None:
        chars = "".join(np.random.default_rng(0).permutation(list(references.sample(MAX_REFERENCES))))
        self.known = len(chars) - min(MAX_HELD_BACK, max(1, len(chars) // 6))
        self.held_back = torch.arange(self.known, len(chars))
        device, content = next(generator.parameters()).device, references.origin
        self.styled = as_tensor(references.draw(chars), device)
        self.content = as_tensor(content.draw(chars, content.frame), device)
        self.regions = generator.regions_of(chars).to(device)
        picks = choose_references(chars, chars[: self.known], generator.picks, exclude_self=True, common=first_level())
        self.picks = picks.to(device)
        self.lpips = LPIPSLoss(VGG_STAGES, weights=SHIPPED / "vgg16-first-stages.safetensors").to(device)
        self.dtype, parts, flows = dtype, [], []
        with autocast(device, dtype):
            for rows in torch.arange(len(chars)).split(BATCH_SIZE):
                pair = self.content[rows], self.styled[rows]
                flows.append(generator.layout.registration(*pair)[-1] if generator.layout else None)
                parts.append(generator.thin(generator.encode(pair[1], pair[0], self.regions[rows], flows[-1]), pair[1]))
        self.encoded: EncodedReferences = map_tensors(lambda *tensors: torch.cat(tensors)[: self.known], *parts)
        self.style = self.encoded.summary.float().mean(0, keepdim=True)
        self.flows = torch.cat([flow for flow in flows if flow is not None]) if generator.layout else None

    def terms(self, generator: FontGenerator, rows: Tensor, trust: Tensor) -> dict[str, Tensor]:
        """The losses on painting these rows, whose true layouts are known, as in training."""
        styled, trust = self.styled[rows], trust.to(self.styled.device)
        flow = None if self.flows is None else self.flows[rows]
        with autocast(styled.device, self.dtype):
            made = self._paint(generator, rows, trust, flow)
            terms = feature_terms(self.lpips, made.ink, styled, 1)
        terms["ink"] = ink_loss(made.field, styled, trust if generator.layout else None)
        return terms if flow is None or made.flow is None else terms | {"flow": flow_loss(made.flow, flow, styled)}

    @torch.no_grad()
    def errors(self, generator: FontGenerator) -> Tensor:
        """The LPIPS of each held-back glyph, painted as it would be in use."""
        with autocast(self.styled.device, self.dtype):
            pairs = [(self._paint(generator, rows).ink, self.styled[rows]) for rows in self.held_back.split(BATCH_SIZE)]
            return torch.cat([self.lpips.distance(*map(self.lpips.features, pair)) for pair in pairs])

    def _paint(self, generator: FontGenerator, rows: Tensor, *guidance: Tensor | None) -> Painting:
        style = self.encoded.style(self.picks[rows], self.style)
        return generator(self.content[rows], self.regions[rows], self.encoded, self.picks[rows], style, *guidance)


def tune(
    generator: FontGenerator,
    references: References,
    dtype: torch.dtype,
    seconds: float,
    steps: int | None = None,
    progress: Progress | None = None,
) -> FontGenerator | None:
    """Return a tuned copy, or None if it is not clearly better on held-back references, or there are too few to tell.

    What encodes the references stays as it is, so they are encoded once. With `steps`, the clock plays no part.
    """
    start = time.monotonic()
    if len(references.chars) < MIN_REFERENCES:
        return None
    with torch.inference_mode(False), torch.enable_grad(), without_cudnn_attention(next(generator.parameters()).device):
        exercises, tuned = _Exercises(generator, references, dtype), copy.deepcopy(generator).requires_grad_(True)
        for name, parameter in tuned.named_parameters():
            parameter.requires_grad_(not any(part in name for part in FROZEN))
        checking, running = time.monotonic(), without_triton(tuned)
        untuned = exercises.errors(running)
        began = time.monotonic()
        budget = seconds - (began - start) - 3 * (began - checking)
        _fit(running, exercises, budget, steps, progress)

        # Going only part of the way from the old weights to the new often generalises best.
        old, new = generator.state_dict(), copy.deepcopy(tuned.state_dict())
        gains = {0.0: 0.0}
        for share in (0.6, 1.0):
            tuned.load_state_dict(_between(old, new, share))
            each = untuned - exercises.errors(running)
            gains[share] = float(each.mean() - _SURE * each.std(correction=0) / len(each) ** 0.5)
    best = max(gains, key=gains.__getitem__)
    tuned.load_state_dict(_between(old, new, best))
    return tuned if best else None


def _between(old: dict[str, Tensor], new: dict[str, Tensor], share: float) -> dict[str, Tensor]:
    """Counters and other integers have no in-between."""
    return {name: one.lerp(new[name], share) if one.is_floating_point() else new[name] for name, one in old.items()}


def _fit(
    generator: FontGenerator, exercises: _Exercises, seconds: float, steps: int | None, progress: Progress | None
) -> None:
    optimizers = muon_and_adam(generator, lr=LEARNING_RATE, weight_decay=0.0)
    rng, start, waiting = np.random.default_rng(0), time.monotonic(), list[int]()
    size = min(BATCH_SIZE, exercises.known)
    for step in count():
        done = max(step * size / (MAX_PASSES * exercises.known), (time.monotonic() - start) / max(seconds, 1e-9))
        done = step / steps if steps else done
        if progress:
            progress(min(done, 1.0), 1.0)
        if done >= 1:
            return
        if len(waiting) < size:
            waiting += rng.permutation(exercises.known).tolist()
        rows, waiting = torch.tensor(waiting[:size]), waiting[size:]
        trust = torch.full((size,), generator.trust)
        trust[0] = 1  # as when a failed glyph is made again
        weighted_sum(exercises.terms(generator, rows, trust), WEIGHTS).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * min((step + 1) / 5, 1 - done)
            optimizer.step()
            optimizer.zero_grad()
