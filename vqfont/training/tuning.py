"""Adapting a generator to one face, from its references alone."""

import copy
import time
from collections.abc import Callable
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from vqfont.fonts import References
from vqfont.pipelines.devices import autocast
from vqfont.pipelines.generator import EncodedReferences, FontGenerator
from vqfont.pipelines.hub import SHIPPED
from vqfont.pipelines.painter import as_tensor
from vqfont.pipelines.presets import GRID
from vqfont.structure import choose_references, region_maps
from vqfont.training.episodes import Batch
from vqfont.training.muon import muon_and_adam
from vqfont.training.recipe import Recipe
from vqfont.training.stages import GeneratorStage

MIN_REFERENCES, MAX_REFERENCES = 4, 600
MAX_HELD_BACK = 16
MAX_PASSES = 20  # over the references; more would only learn them by heart
BATCH_SIZE = 8
RECIPE = Recipe(
    lr=7e-4,
    weight_decay=0.0,
    losses={"ink": 1.0, "lpips": 8.0, "texture": 0.4, "flow": 0.4},
    vgg_stages=3,
    vgg_weights=str(SHIPPED / "vgg16-first-stages.safetensors"),
)


class _Exercises:
    """The references as targets. Those held back are painted from the others, and never serve as references."""

    @torch.no_grad()
    def __init__(self, generator: FontGenerator, references: References, dtype: torch.dtype) -> None:
        chars = "".join(np.random.default_rng(0).permutation(list(references.sample(MAX_REFERENCES))))
        self.known = len(chars) - min(MAX_HELD_BACK, max(1, len(chars) // 6))
        self.held_back = torch.arange(self.known, len(chars))
        device, content = next(generator.parameters()).device, references.content
        self.styled = as_tensor(references.draw(chars), device)
        self.content = as_tensor(content.draw(chars, content.frame), device)
        self.regions = region_maps(chars, GRID).to(device)
        self.picks = choose_references(chars, chars[: self.known], generator.picks, exclude_self=True).to(device)
        parts, flows = [], []
        with autocast(device, dtype):
            for rows in torch.arange(len(chars)).split(BATCH_SIZE):
                pair = self.content[rows], self.styled[rows]
                flows.append(generator.layout.registration(*pair)[-1] if generator.layout else None)
                parts.append(generator.thin(generator.encode(pair[1], pair[0], self.regions[rows], flows[-1]), pair[1]))
        self.encoded: EncodedReferences = tree_map(lambda *tensors: torch.cat(tensors)[: self.known], *parts)
        self.flows = torch.cat([flow for flow in flows if flow is not None]) if generator.layout else None

    def batch(self, rows: Tensor, trust: Tensor) -> Batch:
        mix = self.styled.new_full((1, len(rows), self.known), 1 / self.known)
        pictures = self.styled[rows], self.content[rows]
        return Batch(*pictures, self.regions[rows], self.picks[rows], mix, trust.to(mix.device), labels=rows)

    @torch.no_grad()
    def error(self, stage: GeneratorStage) -> float:
        """How far the held-back glyphs, painted as they would be in use, are from the real ones."""
        trust = torch.full((len(self.held_back),), stage.generator.trust)
        terms, _ = stage.paint(self.batch(self.held_back, trust), self.encoded, None)
        return float(stage.total({name: terms[name] for name in ("lpips", "texture")}))


def tune(
    generator: FontGenerator,
    references: References,
    dtype: torch.dtype,
    seconds: float,
    progress: Callable[[float, float], object] | None = None,
) -> FontGenerator | None:
    """Return a tuned copy, or None if it is no better on held-back references, or there are too few to tell.

    What encodes the references stays as it is, so they are encoded once.
    """
    start = time.monotonic()
    if len(references.chars) < MIN_REFERENCES:
        return None
    with torch.inference_mode(False), torch.enable_grad():
        exercises, tuned = _Exercises(generator, references, dtype), copy.deepcopy(generator).requires_grad_(True)
        for name, parameter in tuned.named_parameters():
            parameter.requires_grad_(not any(part in name for part in ("encoder.", "attention.positions")))
        stage = GeneratorStage(tuned, None, RECIPE).to(exercises.styled.device)
        stage.dtype = dtype
        checking = time.monotonic()
        untuned = exercises.error(stage)
        began = time.monotonic()
        budget = seconds - (began - start) - 3 * (began - checking)
        _fit(stage, exercises, budget, progress)

        # Going only part of the way from the old weights to the new often generalises best.
        old, new = generator.state_dict(), copy.deepcopy(tuned.state_dict())
        errors = {0.0: untuned}
        for share in (0.6, 1.0):
            tuned.load_state_dict({name: old[name].lerp(new[name], share) for name in old})
            errors[share] = exercises.error(stage)
    best = min(errors, key=errors.__getitem__)
    tuned.load_state_dict({name: old[name].lerp(new[name], best) for name in old})
    return tuned if best else None


def _fit(
    stage: GeneratorStage, exercises: _Exercises, seconds: float, progress: Callable[[float, float], object] | None
) -> None:
    optimizers = muon_and_adam(stage, lr=RECIPE.lr, weight_decay=RECIPE.weight_decay)
    rng, start, waiting = np.random.default_rng(0), time.monotonic(), list[int]()
    size = min(BATCH_SIZE, exercises.known)
    for step in count():
        done = max(step * size / (MAX_PASSES * exercises.known), (time.monotonic() - start) / max(seconds, 1e-9))
        if progress:
            progress(min(done, 1.0), 1.0)
        if done >= 1:
            return
        if len(waiting) < size:
            waiting += rng.permutation(exercises.known).tolist()
        rows, waiting = torch.tensor(waiting[:size]), waiting[size:]
        flow = None if exercises.flows is None else exercises.flows[rows]
        trust = torch.full((size,), stage.generator.trust)
        trust[0] = 1  # as when a failed glyph is made again
        terms, _ = stage.paint(exercises.batch(rows, trust), exercises.encoded, flow)
        stage.total(terms).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * min((step + 1) / 5, 1 - done)
            optimizer.step()
            optimizer.zero_grad()
