"""Painting any number of characters in one face: choose references, encode each once, paint, check, remake."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from vqfont.fonts import References
from vqfont.pipelines.check import StrokeCheck
from vqfont.pipelines.devices import autocast
from vqfont.pipelines.generator import EncodedReferences, FontGenerator, Painting
from vqfont.pipelines.presets import GRID
from vqfont.structure import choose_references, most_useful, region_maps

STYLE_SAMPLE = 24  # references that set the global style and calibrate the check
MAX_MEMORY = 800 << 20  # bytes of encoded references. Beyond it, the most useful ones are kept


class Painted(NamedTuple):
    chars: str
    inks: np.ndarray  # uint8 (n, 128, 128), ink = 255
    doubtful: np.ndarray  # bool (n,)


def as_tensor(pictures: np.ndarray, device: torch.device) -> Tensor:
    """uint8 (n, s, s) -> (n 1 s s) in [0, 1]."""
    return torch.from_numpy(pictures).to(device)[:, None] / 255


class Painter:
    """Holds the encoded references that `chars` need. `batches` then paints those characters."""

    @torch.inference_mode()
    def __init__(
        self, generator: FontGenerator, references: References, chars: str, *, dtype: torch.dtype, batch_size: int
    ) -> None:
        self.generator, self.references, self.chars = generator, references, chars
        self.device, self.dtype, self.batch_size = next(generator.parameters()).device, dtype, batch_size

        sample = references.sample(STYLE_SAMPLE)
        encoded = self._encode(sample)
        self.style = encoded.summary.float().mean(0, keepdim=True)
        self.check = StrokeCheck.calibrate(as_tensor(references.draw(sample), self.device), encoded.guide)
        encoded = encoded._replace(guide=encoded.guide[:, :0])

        room = MAX_MEMORY * len(sample) // sum(tensor.nbytes for tensor in tree_leaves(encoded))
        available = references.chars
        picks = choose_references(chars, available, generator.picks)
        if len(picks.unique()) > room:
            available = most_useful(room, chars, available)
            picks = choose_references(chars, available, generator.picks)
        used = "".join(dict.fromkeys(sample + "".join(available[index] for index in picks.unique().tolist())))
        rows = {char: row for row, char in enumerate(used)}
        self.picks = torch.tensor([rows.get(char, 0) for char in available])[picks].to(self.device)

        self.encoded = tree_map(lambda tensor: tensor.new_empty(len(used), *tensor.shape[1:]), encoded)
        starts = [0, *range(len(sample), len(used), batch_size)]
        for start, end in zip(starts, [*starts[1:], len(used)]):
            part = self._encode(used[start:end]) if start else encoded
            for bank, tensor in zip(tree_leaves(self.encoded), tree_leaves(part._replace(guide=part.guide[:, :0]))):
                bank[start:end] = tensor

    def starts(self) -> range:
        return range(0, len(self.chars), self.batch_size)

    def batches(self, starts: Sequence[int] | None = None) -> Iterator[Painted]:
        """Paint the batches that begin at `starts`, or all of them."""
        return map(self._batch, self.starts() if starts is None else starts)

    @torch.inference_mode()
    def _batch(self, start: int) -> Painted:
        chars, picks = self.chars[start : start + self.batch_size], self.picks[start : start + self.batch_size]
        content, regions = self._content(chars)
        made = self._paint(content, regions, picks)
        inks, scores = made.ink, self.check(made.ink, made.guide)

        # A failed glyph gets a second try that keeps strictly to the layout, from its next best references.
        if len(failed := (scores > self.check.threshold).nonzero()[:, 0]):
            others = picks[failed].roll(-1, 1)
            again = self._paint(content[failed], regions[failed], others, content.new_ones(len(failed)))
            new_scores = self.check(again.ink, again.guide)
            better = new_scores < scores[failed]
            inks[failed[better]], scores[failed[better]] = again.ink[better], new_scores[better]
        return Painted(chars, (255 * inks[:, 0]).round().byte().cpu().numpy(), (scores > self.check.threshold).numpy())

    def _content(self, chars: str) -> tuple[Tensor, Tensor]:
        face = self.references.content
        return as_tensor(face.draw(chars, face.frame), self.device), region_maps(chars, GRID).to(self.device)

    def _encode(self, chars: str) -> EncodedReferences:
        with autocast(self.device, self.dtype):
            return self.generator.encode(as_tensor(self.references.draw(chars), self.device), *self._content(chars))

    def _paint(self, content: Tensor, regions: Tensor, picks: Tensor, trust: Tensor | None = None) -> Painting:
        with autocast(self.device, self.dtype):
            return self.generator(content, regions, self.encoded, picks, self.style.expand(len(content), -1), trust)
