"""A face's encoded references, which grow in number as characters need them."""

from collections.abc import Callable, Iterable
from threading import Lock

import torch

from vqfont.pipelines.generator import EncodedReferences
from vqfont.tensors import map_tensors

MAX_MEMORY = 600 << 20  # bytes of encoded references


class Bank:
    """Keeps the `encoded` rows of `sample` for good, and up to `room` more of the `total`. Threads may share it."""

    def __init__(self, sample: str, encoded: EncodedReferences, total: int) -> None:
        self.room = MAX_MEMORY // sum(tensor[0].nbytes for tensor in (*encoded.memory, *encoded.layout_memory))
        self._sample, self._size, self._lock = sample, min(total, len(sample) + self.room), Lock()
        self._known, self._rows = sample, _without_guide(encoded)

    @torch.inference_mode()
    def holding(
        self, needed: str, encode: Callable[[str], Iterable[EncodedReferences]]
    ) -> tuple[str, EncodedReferences]:
        """Some references that include the `needed`, and their rows, which no later call changes.

        `encode` gives the rows of those that are new, in batches.
        """
        with self._lock:
            if len({*self._known, *needed}) > len(self._rows.regions):
                self._start_again()
            new, count = "".join(char for char in dict.fromkeys(needed) if char not in self._known), len(self._known)
            for batch in encode(new):
                self._write(count, _without_guide(batch))
                count += len(batch.regions)
            self._known += new
            return self._known, map_tensors(lambda tensor: tensor[:count], self._rows)

    def _start_again(self) -> None:
        """With the sample alone, in tensors of the full size. On a CPU, rows take memory only once they are written."""
        kept = map_tensors(lambda tensor: tensor[: len(self._sample)].clone(), self._rows)
        self._known, self._rows = self._sample, kept  # the old rows go before the new come
        self._rows = map_tensors(lambda tensor: tensor.new_empty(self._size, *tensor.shape[1:]), kept)
        self._write(0, kept)

    def _write(self, start: int, batch: EncodedReferences) -> None:
        map_tensors(lambda rows, tensor: rows[start : start + len(tensor)].copy_(tensor), self._rows, batch)


def _without_guide(references: EncodedReferences) -> EncodedReferences:
    """Only the check's calibration needs the guides, which are large."""
    return references._replace(guide=references.guide[:, :0])
