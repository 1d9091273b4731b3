"""Painting any number of characters in one face: choose references, encode each once, and paint from them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vqfont.devices import autocast
from vqfont.fonts import Face, References, content_face
from vqfont.layers import warp
from vqfont.pipelines.check import FAULTS, StrokeCheck
from vqfont.pipelines.cpu.int8 import in_int8
from vqfont.pipelines.cpu.workers import batch_size_for, map_in_parallel, turns_for
from vqfont.pipelines.generator import EncodedReferences, FontGenerator
from vqfont.pipelines.presets import TOKEN_GRID
from vqfont.structure import choose_references, most_useful, region_maps
from vqfont.tensors import map_tensors

STYLE_SAMPLE = 24  # references that set the global style and calibrate the check
REHEARSAL = "永鬱囊之"  # sparse and dense characters, which set the ranges of int8
_LOOSE_HANDS = (9.0, 12.0), (0.0, 0.4)  # how far references lie from their guides, and the trust that suits it
_VARIATION = 3.0  # pixels
MAX_MEMORY = 600 << 20  # bytes of encoded references. Beyond it, the most useful ones are kept


def as_tensor(pictures: np.ndarray, device: torch.device) -> Tensor:
    """uint8 (n, s, s) -> (n 1 s s) in [0, 1]."""
    return torch.from_numpy(pictures).to(device)[:, None] / 255


class Painter:
    """Holds the encoded references that `chars` need. `paint` then paints any of those characters."""

    @torch.inference_mode()
    def __init__(
        self,
        generator: FontGenerator,
        references: References,
        chars: str,
        *,
        dtype: torch.dtype,
        batch_size: int | None = None,
        seed: int = 0,
    ) -> None:
        self.seed = seed
        self.references, self._turn = references, turns_for(generator)
        self.device, self.dtype, self.batch_size = next(generator.parameters()).device, dtype, batch_size
        with autocast(self.device, dtype):
            self.generator = in_int8(generator, self._rehearse) if dtype == torch.int8 else generator

        sample = references.sample(STYLE_SAMPLE)
        groups = self.groups(sample)
        encoded = map_tensors(lambda *parts: torch.cat(parts), *map_in_parallel(self._encode, groups, self.device))
        self.style = encoded.summary.float().mean(0, keepdim=True)
        self.check = StrokeCheck.calibrate(as_tensor(references.draw(sample), self.device), encoded.guide)
        # Left to move strokes itself, the network hedges with blots in a hand that strays far from any guide.
        looseness = float(self.check.usual[FAULTS.index("joined")])
        self._trust = max(generator.trust, float(np.interp(looseness, *_LOOSE_HANDS)))

        encoded = _without_guide(encoded)
        room = MAX_MEMORY // sum(tensor[0].nbytes for tensor in (*encoded.memory, *encoded.layout_memory))
        used, picks = _choose(chars, references.examples, generator.picks, room, sample)
        self.encoded, self.picks = self._extended(encoded, used[len(sample) :]), picks.to(self.device)
        self._rows = {char: row for row, char in enumerate(chars)}

    @torch.inference_mode()
    def paint(self, chars: str, *, strictly: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The pictures of a batch of characters, and their guides: uint8 (n, 128, 128) twice.

        Painting `strictly` puts each stroke just where the guide has it, and starts from the next best references.
        """
        content, regions = self._content(chars, self.references.content)
        picks = self.picks[[self._rows[char] for char in chars]].roll(-strictly, 1)
        if self.seed:
            content, picks = _varied(content, picks, [np.random.default_rng([self.seed, ord(char)]) for char in chars])
        style, trust = (
            self.encoded.style(picks, self.style),
            content.new_full((len(chars),), 1 if strictly else self._trust),
        )
        with self._turn, autocast(self.device, self.dtype):
            made = self.generator(content, regions, self.encoded, picks, style, trust)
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
        with self._turn, autocast(self.device, self.dtype):
            return generator.thin(generator.encode(styled, *self._content(chars, self.references.origin)), styled)

    def _rehearse(self, generator: FontGenerator) -> None:
        """Encode a few references and paint from them, in the same way whatever was asked for."""
        known = self.references.sample(len(REHEARSAL))
        encoded = self._encode(known, generator)
        picks, style = choose_references(REHEARSAL, known, generator.picks), encoded.summary.mean(0)
        trust = torch.tensor([generator.trust, 1.0]).repeat(len(REHEARSAL) // 2)
        generator(*self._content(REHEARSAL, content_face()), encoded, picks, style.expand(len(REHEARSAL), -1), trust)

    def _content(self, chars: str, face: Face) -> tuple[Tensor, Tensor]:
        return as_tensor(face.draw(chars, face.frame), self.device), region_maps(chars, TOKEN_GRID).to(self.device)

    def groups[Items: Sequence](self, items: Items) -> list[Items]:
        """`items` in batches of the right size."""
        return [items[rows] for rows in self._slices(len(items))]  # type: ignore[misc]

    def _slices(self, count: int) -> list[slice]:
        size = self.batch_size or batch_size_for(count, self.device)
        return [slice(start, start + size) for start in range(0, count, size)]


def _varied(content: Tensor, picks: Tensor, draws: list[np.random.Generator]) -> tuple[Tensor, Tensor]:
    """For another drawing: the content glyphs in slightly other proportions, and their references in another order."""
    flow = content.new_tensor(np.array([draw.normal(0, _VARIATION, (2, 4, 4)) for draw in draws]))
    order = picks.new_tensor(np.array([draw.permutation(picks.shape[1]) for draw in draws]))
    return warp(content, flow - flow.mean((2, 3), keepdim=True)), picks.gather(1, order)


def _without_guide(references: EncodedReferences) -> EncodedReferences:
    """Only the check's calibration needs the guides, which are large."""
    return references._replace(guide=references.guide[:, :0])


def _choose(chars: str, available: str, count: int, room: int, first: str) -> tuple[str, Tensor]:
    """The references to encode: `first`, and up to `room` that `chars` pick. Then the picks, as rows among those."""
    picks = choose_references(chars, available, count)
    if len(picks.unique()) > room:
        available = most_useful(room, chars, available)
        picks = choose_references(chars, available, count)
    used = "".join(dict.fromkeys(first + "".join(available[index] for index in picks.unique().tolist())))
    rows = {char: row for row, char in enumerate(used)}
    return used, torch.tensor([rows.get(char, 0) for char in available])[picks]
