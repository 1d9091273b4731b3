"""Painting any number of characters in one face: choose references, encode each once, and paint from them."""

import copy
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from vqfont.devices import autocast
from vqfont.fonts import Face, References, content_face
from vqfont.fonts.characters import first_level
from vqfont.layers import warp
from vqfont.pipelines.bank import Bank
from vqfont.pipelines.check import FAULTS, StrokeCheck
from vqfont.pipelines.cpu.int8 import in_int8
from vqfont.pipelines.cpu.workers import batch_size_for, map_in_parallel, turns_for
from vqfont.pipelines.generator import EncodedReferences, FontGenerator, Painting
from vqfont.pipelines.stock import without_cudnn_attention, without_triton
from vqfont.structure import choose_references, most_useful
from vqfont.tensors import map_tensors

STYLE_SAMPLE = 24  # references that set the global style and calibrate the check
REHEARSAL = "永鬱囊之"  # sparse and dense characters, which set the ranges of int8
_LOOSE_HANDS = (8.5, 9.8), (0.0, 0.25)  # how far references lie from their guides, and the trust that suits it
_VARIATION = 3.0  # pixels
_NARROW = 16, 62  # pixels across a lone radical. A single straight stroke has fewer, and no proportions to lose
_FEW = 200  # references, most of which a line of text picks


def as_tensor(pictures: np.ndarray, device: torch.device) -> Tensor:
    """uint8 (n, s, s) -> (n 1 s s) in [0, 1]."""
    return torch.from_numpy(pictures).to(device)[:, None] / 255


class Painter:
    """Holds a face's style and its encoded references. `ready_for` gives one that can `paint` some characters."""

    @torch.inference_mode()
    def __init__(self, generator: FontGenerator, references: References, *, dtype: torch.dtype) -> None:
        self.references, self._turn = references, turns_for(generator)
        self.device, self.dtype, self.seed = next(generator.parameters()).device, dtype, 0
        self._batch_size: int | None = None
        with autocast(self.device, dtype):
            self.generator = in_int8(generator, self._rehearse) if dtype == torch.int8 else generator
        if self.device.type == "cuda":
            self.generator = without_triton(generator)

        sample = references.sample(STYLE_SAMPLE)
        self.encoded = encoded = map_tensors(lambda *tensors: torch.cat(tensors), *self._encoded(sample))
        self.style = encoded.summary.float().mean(0, keepdim=True)
        self._bank = Bank(sample, encoded, len(references.chars))
        self.check = StrokeCheck.calibrate(as_tensor(references.draw(sample), self.device), encoded.guide)

        # Left to move strokes itself, the network hedges with blots in a hand that strays far from any guide.
        looseness = float(self.check.usual[FAULTS.index("joined")])
        self._trust = max(generator.trust, float(np.interp(looseness, *_LOOSE_HANDS)))
        self._picks: dict[str, list[int]] = {}
        self._usual_flow = cache(partial(_usual_flow, generator, references, sample))

    def ready_for(self, chars: str, *, batch_size: int | None = None, seed: int = 0) -> Self:
        """Encode the references that `chars` need, unless that is done, and return a painter for those characters."""
        picks = _choose(chars, self.references.examples, self.generator.picks, self._bank.room)
        ready = copy.copy(self)
        known, ready.encoded = self._bank.holding("".join(picks), self._encoded)
        rows = {char: row for row, char in enumerate(known)}
        ready._picks = {char: [rows[one] for one in picked] for char, picked in zip(chars, picks)}
        ready._batch_size, ready.seed = batch_size, seed
        return ready

    def encode_few(self) -> str:
        """Encode and return all the references, if they are so few that the first calls would need most."""
        few = self.references.examples * (len(self.references.examples) <= min(self._bank.room, _FEW))
        self._bank.holding(few, self._encoded)
        return few

    @torch.inference_mode()
    def painting(self, chars: str, *, strictly: bool = False, flow: Tensor | None = None) -> Painting:
        """One batch. Painting `strictly` puts each stroke just where the guide has it, and starts from the next best
        references. So does painting on a given `flow`, but from the best.

        The layout step would stretch a lone radical to fill the em, so that takes the face's usual layout.
        """
        content, regions = self._content(self.generator, chars, self.references.content)
        picks = torch.tensor([self._picks[char] for char in chars], device=self.device).roll(-strictly, 1)
        if self.seed:
            content, picks = _varied(content, picks, [np.random.default_rng([self.seed, ord(char)]) for char in chars])
        trust = content.new_full((len(chars),), 1 if strictly or flow is not None else self._trust)
        with self._turn, autocast(self.device, self.dtype), without_cudnn_attention(self.device):
            style = self.encoded.style(picks, self.style)
            made = self.generator(content, regions, self.encoded, picks, style, trust, flow)
        if flow is None and made.flow is not None and (rows := _narrow(content)):
            usual = self._usual_flow().expand(len(rows), -1, -1, -1)
            again = self.painting("".join(chars[row] for row in rows), flow=usual)._replace(flow=usual)
            for whole, part in zip(made, again):
                whole[rows] = part  # type: ignore[index]
        return made

    @torch.inference_mode()
    def paint(self, chars: str, *, strictly: bool = False, flow: Tensor | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The same as pictures and their guides: uint8 (n, 128, 128) twice."""
        made = self.painting(chars, strictly=strictly, flow=flow)
        inks, guides = ((255 * batch[:, 0]).round().byte().cpu().numpy() for batch in (made.ink, made.guide))
        return inks, guides

    def _encoded(self, chars: str) -> Iterator[EncodedReferences]:
        return map_in_parallel(self._encode, self.groups(chars), self.device)

    @torch.inference_mode()
    def _encode(self, chars: str, generator: FontGenerator | None = None) -> EncodedReferences:
        generator, styled = generator or self.generator, as_tensor(self.references.draw(chars), self.device)
        with self._turn, autocast(self.device, self.dtype), without_cudnn_attention(self.device):
            return generator.thin(
                generator.encode(styled, *self._content(generator, chars, self.references.origin)), styled
            )

    def _rehearse(self, generator: FontGenerator) -> None:
        """Encode a few references and paint from them, in the same way whatever was asked for."""
        known = self.references.sample(len(REHEARSAL))
        encoded = self._encode(known, generator)
        picks, style = choose_references(REHEARSAL, known, generator.picks), encoded.summary.mean(0)
        trust = torch.tensor([generator.trust, 1.0]).repeat(len(REHEARSAL) // 2)
        generator(
            *self._content(generator, REHEARSAL, content_face()),
            encoded,
            picks,
            style.expand(len(REHEARSAL), -1),
            trust,
        )

    def _content(self, generator: FontGenerator, chars: str, face: Face) -> tuple[Tensor, Tensor]:
        return as_tensor(face.draw(chars, face.frame), self.device), generator.regions_of(chars).to(self.device)

    def groups[Items: Sequence](self, items: Items) -> list[Items]:
        """`items` in batches of the right size."""
        size = self._batch_size or batch_size_for(len(items), self.device)
        return [items[start : start + size] for start in range(0, len(items), size)]  # type: ignore[misc]


def _narrow(content: Tensor) -> list[int]:
    """Which of some (b 1 s s) pictures fill only part of the em's width or height."""
    lines = torch.stack([content[:, 0].amax(1), content[:, 0].amax(2)]).gt(0.5).int()
    across = (lines.cummax(2).values * lines.flip(2).cummax(2).values.flip(2)).sum(2).amin(0)
    return ((across > _NARROW[0]) & (across < _NARROW[1])).nonzero()[:, 0].tolist()


def _usual_flow(generator: FontGenerator, references: References, chars: str) -> Tensor:
    """(1 2 g g): the mean layout of some references."""
    assert generator.layout
    device, origin = next(generator.parameters()).device, references.origin
    content, styled = (as_tensor(one, device) for one in (origin.draw(chars, origin.frame), references.draw(chars)))
    with turns_for(generator):
        return generator.layout.registration(content, styled)[-1].mean(0, keepdim=True)


def _varied(content: Tensor, picks: Tensor, draws: list[np.random.Generator]) -> tuple[Tensor, Tensor]:
    """For another drawing: the content glyphs in slightly other proportions, and their references in another order."""
    flow = content.new_tensor(np.array([draw.normal(0, _VARIATION, (2, 4, 4)) for draw in draws]))
    order = picks.new_tensor(np.array([draw.permutation(picks.shape[1]) for draw in draws]))
    return warp(content, flow - flow.mean((2, 3), keepdim=True)), picks.gather(1, order)


def _choose(chars: str, available: str, count: int, room: int) -> list[str]:
    """The references of each character, best first. Between them they use no more than `room`."""
    choose = partial(choose_references, chars, count=count, common=first_level())
    picks = choose(available)
    if len(picks.unique()) > room:
        available = most_useful(room, chars, available)
        picks = choose(available)
    return ["".join(available[index] for index in row) for row in picks.tolist()]
