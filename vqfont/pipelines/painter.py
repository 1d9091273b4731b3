"""Painting any number of characters in one face: choose references, encode each once, and paint from them."""

import copy
from collections.abc import Sequence
from threading import Lock
from typing import Self

import numpy as np
import torch
from torch import Tensor

from vqfont.devices import autocast
from vqfont.fonts import Face, References, content_face
from vqfont.layers import warp
from vqfont.pipelines.check import FAULTS, StrokeCheck
from vqfont.pipelines.cpu.int8 import in_int8
from vqfont.pipelines.cpu.workers import batch_size_for, map_in_parallel, turns_for
from vqfont.pipelines.generator import EncodedReferences, FontGenerator, Painting
from vqfont.pipelines.stock import without_cudnn_attention, without_triton
from vqfont.structure import choose_references, most_useful
from vqfont.tensors import map_tensors

STYLE_SAMPLE = 24  # references that set the global style and calibrate the check
REHEARSAL = "永鬱囊之"  # sparse and dense characters, which set the ranges of int8
_LOOSE_HANDS = (8.5, 10.5), (0.0, 0.4)  # how far references lie from their guides, and the trust that suits it
_VARIATION = 3.0  # pixels
MAX_MEMORY = 600 << 20  # bytes of encoded references. Beyond it, the most useful ones are kept


def as_tensor(pictures: np.ndarray, device: torch.device) -> Tensor:
    """uint8 (n, s, s) -> (n 1 s s) in [0, 1]."""
    return torch.from_numpy(pictures).to(device)[:, None] / 255


class Painter:
    """Holds a face's style and its encoded references. `ready_for` gives one that can `paint` some characters."""

    @torch.inference_mode()
    def __init__(self, generator: FontGenerator, references: References, *, dtype: torch.dtype) -> None:
        self.references, self._turn, self._growing = references, turns_for(generator), Lock()
        self.device, self.dtype, self.seed = next(generator.parameters()).device, dtype, 0
        self._batch_size: int | None = None
        with autocast(self.device, dtype):
            self.generator = in_int8(generator, self._rehearse) if dtype == torch.int8 else generator
        if self.device.type == "cuda":
            self.generator = without_triton(generator)

        self._sample = self._known = references.sample(STYLE_SAMPLE)
        parts = map_in_parallel(self._encode, self.groups(self._sample), self.device)
        encoded = map_tensors(lambda *tensors: torch.cat(tensors), *parts)
        self.style, self.encoded = encoded.summary.float().mean(0, keepdim=True), _without_guide(encoded)
        self.check = StrokeCheck.calibrate(as_tensor(references.draw(self._sample), self.device), encoded.guide)

        # Left to move strokes itself, the network hedges with blots in a hand that strays far from any guide.
        looseness = float(self.check.usual[FAULTS.index("joined")])
        self._trust = max(generator.trust, float(np.interp(looseness, *_LOOSE_HANDS)))
        self._picks: dict[str, list[int]] = {}

    @torch.inference_mode()
    def ready_for(self, chars: str, *, batch_size: int | None = None, seed: int = 0) -> Self:
        """Encode the references that `chars` need, unless that is done, and return a painter for those characters."""
        room = MAX_MEMORY // sum(tensor[0].nbytes for tensor in (*self.encoded.memory, *self.encoded.layout_memory))
        picks = _choose(chars, self.references.examples, self.generator.picks, room)
        needed = dict.fromkeys("".join(picks))
        with self._growing:
            if len({*self._known, *needed}) > room + len(self._sample):
                self._known = self._sample
                self.encoded = map_tensors(lambda tensor: tensor[: len(self._sample)].clone(), self.encoded)
            if new := "".join(char for char in needed if char not in self._known):
                self.encoded, self._known = self._extended(self.encoded, new), self._known + new
            ready = copy.copy(self)
        rows = {char: row for row, char in enumerate(ready._known)}
        ready._picks = {char: [rows[one] for one in picked] for char, picked in zip(chars, picks)}
        ready._batch_size, ready.seed = batch_size, seed
        return ready

    @torch.inference_mode()
    def painting(self, chars: str, *, strictly: bool = False, flow: Tensor | None = None) -> Painting:
        """One batch. Painting `strictly` puts each stroke just where the guide has it, and starts from the next best
        references. So does painting on a given `flow`, but from the best.
        """
        content, regions = self._content(self.generator, chars, self.references.content)
        picks = torch.tensor([self._picks[char] for char in chars], device=self.device).roll(-strictly, 1)
        if self.seed:
            content, picks = _varied(content, picks, [np.random.default_rng([self.seed, ord(char)]) for char in chars])
        trust = content.new_full((len(chars),), 1 if strictly or flow is not None else self._trust)
        with self._turn, autocast(self.device, self.dtype), without_cudnn_attention(self.device):
            return self.generator(
                content, regions, self.encoded, picks, self.encoded.style(picks, self.style), trust, flow
            )

    @torch.inference_mode()
    def paint(self, chars: str, *, strictly: bool = False, flow: Tensor | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The same as pictures and their guides: uint8 (n, 128, 128) twice."""
        made = self.painting(chars, strictly=strictly, flow=flow)
        inks, guides = ((255 * batch[:, 0]).round().byte().cpu().numpy() for batch in (made.ink, made.guide))
        return inks, guides

    def _extended(self, known: EncodedReferences, chars: str) -> EncodedReferences:
        """`known`, then `chars`. Each batch is encoded into its place, so that no row is held twice."""
        count = len(known.regions)
        whole = map_tensors(lambda tensor: tensor.new_empty(count + len(chars), *tensor.shape[1:]), known)
        map_tensors(lambda bank, tensor: bank[:count].copy_(tensor), whole, known)

        @torch.inference_mode()
        def encode(rows: slice) -> None:
            map_tensors(
                lambda bank, tensor: bank[count:][rows].copy_(tensor), whole, _without_guide(self._encode(chars[rows]))
            )

        list(map_in_parallel(encode, self._slices(len(chars)), self.device))
        return whole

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
        return [items[rows] for rows in self._slices(len(items))]  # type: ignore[misc]

    def _slices(self, count: int) -> list[slice]:
        size = self._batch_size or batch_size_for(count, self.device)
        return [slice(start, start + size) for start in range(0, count, size)]


def _varied(content: Tensor, picks: Tensor, draws: list[np.random.Generator]) -> tuple[Tensor, Tensor]:
    """For another drawing: the content glyphs in slightly other proportions, and their references in another order."""
    flow = content.new_tensor(np.array([draw.normal(0, _VARIATION, (2, 4, 4)) for draw in draws]))
    order = picks.new_tensor(np.array([draw.permutation(picks.shape[1]) for draw in draws]))
    return warp(content, flow - flow.mean((2, 3), keepdim=True)), picks.gather(1, order)


def _without_guide(references: EncodedReferences) -> EncodedReferences:
    """Only the check's calibration needs the guides, which are large."""
    return references._replace(guide=references.guide[:, :0])


def _choose(chars: str, available: str, count: int, room: int) -> list[str]:
    """The references of each character, best first. Between them they use no more than `room`."""
    picks = choose_references(chars, available, count)
    if len(picks.unique()) > room:
        available = most_useful(room, chars, available)
        picks = choose_references(chars, available, count)
    return ["".join(available[index] for index in row) for row in picks.tolist()]
