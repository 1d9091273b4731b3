"""Structure attention as plain attention on wider heads.

One side of q·k gains the one-hot of its region and the other the matching biases, so plain attention on the widened
heads is Eq. 10. In eager mode on the CPU the batch goes through in slices, so the widened copies never leave the cache.

Axes: b batch, h heads, n queries, m keys, d head size, r query regions, s key regions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.structure.bias import Regions, bias_table

T = TypeVar("T")


@dataclass(frozen=True)
class Widening:
    """All that the widening of q and k depends on besides themselves. Padded keys are zeros, in the last region."""

    queries: Regions
    keys: Regions
    padded: bool
    scale: float

    def width(self, q: Tensor, v: Tensor) -> int:
        """The size of a widened head, in whole 16-byte words. Flash kernels want one size for q, k and v."""
        width = max(q.shape[-1] + min(self.queries.count, self.keys.count), v.shape[-1])
        width += -width % (4 if q.is_cpu and q.dtype.itemsize > 2 else 8)
        return width + 4 * (width % 16 == 12)  # matrix products take longer over 12 columns than over 16

    def means(self, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        """(b h r d) and (b h s d)."""
        return self.queries.mean(q), self.keys.mean(k)

    def extras(self, means: Sequence[Tensor], width: int) -> tuple[Tensor, Tensor]:
        """The channels that the tokens of each region gain, (b h r width-d) and (b h s width-d)."""
        table = bias_table(means[0], means[1], self.scale, padded=self.padded)
        biases, count = self.sides(table, table.mT)[1], width - means[0].shape[-1]
        b, h, _, few = biases.shape
        one_hots = torch.eye(few, count, dtype=table.dtype, device=table.device).expand(b, h, -1, -1)
        return self.sides(one_hots, pad(biases, count))

    def whole(self, q: Tensor, k: Tensor, extras: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """q and k, widened."""
        return torch.cat([q, self.queries.spread(extras[0])], -1), torch.cat([k, self.keys.spread(extras[1])], -1)

    def slices(
        self, tensors: Sequence[Tensor], extras: Sequence[Tensor], step: int
    ) -> Iterator[tuple[slice, list[Tensor]]]:
        """Each slice of `step` items with q and k widened, and any further tensors padded to match.

        They overwrite those of the slice before.
        """
        b, d = tensors[0].shape[::3]
        step, width = min(b, step), d + extras[0].shape[-1]
        buffers = [x.new_empty(step, *x.shape[1:3], width) for x in tensors[:2]]
        buffers += [x.new_zeros(step, *x.shape[1:3], width) for x in tensors[2:]]
        extras = [words(rows.contiguous(), d).mT for rows in extras]
        for first in range(0, b, step):
            items = slice(first, first + step)
            wide = [buffer[: b - first] for buffer in buffers]
            for buffer, x in zip(wide, tensors):
                buffer[..., : x.shape[-1]] = x[items]
            for buffer, rows, regions in zip(wide, extras, (self.queries, self.keys)):
                gained = words(buffer[..., d:], d).mT
                torch.gather(rows[items], 3, regions.index[items, None, None].expand(gained.shape), out=gained)
            yield items, wide

    def add_gradients(self, means: Sequence[Tensor], dbiases: Tensor, dq: Tensor, dk: Tensor) -> None:
        """Add to contiguous dq and dk what comes back through the table. Autograd does this more slowly."""
        (few, few_means, dx), (many, many_means, dy) = self.sides(*zip((self.queries, self.keys), means, (dq, dk)))
        shares = many.mean(dbiases)[..., : few.count]
        few.add_spread(few.divide((shares * many.sizes()[:, None, :, None]).mT @ many_means), dx)
        many.add_spread(shares @ few_means, dy)

    def sides(self, of_queries: T, of_keys: T) -> tuple[T, T]:
        """Put first what belongs to the side with fewer regions, which gets the one-hots. Done twice, it is undone."""
        return (of_queries, of_keys) if self.queries.count <= self.keys.count else (of_keys, of_queries)


def words(extras: Tensor, d: int) -> Tensor:
    """The channels after a head of size `d`, as 16-byte numbers where they align, which copy faster."""
    return extras if d * extras.dtype.itemsize % 16 else extras.view(torch.complex128)


def pad(x: Tensor, width: int) -> Tensor:
    return F.pad(x, (0, width - x.shape[-1]))
