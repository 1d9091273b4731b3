"""The structure-level weights of Eq. 8 as a small table, found without the score matrix.

The mean of q·k over two regions is the product of the regions' mean q and mean k.

Axes: b batch, h heads, n queries, m keys, t tokens of either kind, d channels, r query regions, s key regions.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.torch_internals import is_transforming

# Up to this many regions, a product with one-hot rows is the quickest way to pool, and repeats exactly on a GPU.
# Beyond it, scatter and gather keep the memory linear.
_MOST_DENSE_REGIONS = 128

# The logit of a padded key. It is finite and moderate because flash kernels multiply it by zeros,
# and subtract a rounded maximum from it before the exponential.
_PADDING_LOGIT = -3e4


@dataclass(frozen=True)
class Regions:
    """Tokens sorted into `count` regions, some of which may be empty. `index` is (b t), int64, in [0, count)."""

    index: Tensor
    count: int

    @classmethod
    def of(cls, labels: Tensor, bound: int | None, mask: Tensor | None = None) -> "Regions":
        """Number the labels from zero. With a mask, the padded tokens form one more region, the last."""
        index, bound = numbered(labels, bound)
        index = index.clamp(0, bound - 1)
        return cls(index, bound) if mask is None else cls(torch.where(mask, index, bound), bound + 1)

    def sizes(self) -> Tensor:
        """(b count): the tokens in each region."""
        return self.index.new_zeros(len(self.index), self.count).scatter_add(1, self.index, torch.ones_like(self.index))

    def one_hot(self, dtype: torch.dtype) -> Tensor:
        """(b t count)."""
        if is_eager_cpu(self.index):  # comparing integers has no vector kernel
            return torch.zeros(*self.index.shape, self.count, dtype=dtype).scatter_(2, self.index[..., None], 1)
        return (self.index[..., None] == torch.arange(self.count, device=self.index.device)).to(dtype)

    def divide(self, sums: Tensor) -> Tensor:
        """(b h count d) over each region's size. An empty region counts as one token."""
        return sums / self.sizes().clamp(min=1)[:, None, :, None]

    def mean(self, x: Tensor) -> Tensor:
        """(b h t d) -> (b h count d). An empty region gives zeros."""
        b, h, t, d = x.shape
        wide = torch.promote_types(x.dtype, torch.float32)
        if self.count <= _MOST_DENSE_REGIONS:
            members = self.one_hot(wide).mT[:, None]
            if x.dtype == wide:
                return self.divide(_weighted(members, x))
            return _weighted(self.divide(members).to(x.dtype), x)  # the sums might overflow
        index = self.index[:, None, :, None].expand(b, h, t, d)
        return self.divide(x.new_zeros(b, h, self.count, d, dtype=wide).scatter_add(2, index, x.to(wide))).to(x.dtype)

    def spread(self, rows: Tensor) -> Tensor:
        """(b h count d) -> (b h t d): each token gets its region's row."""
        _, h, _, d = rows.shape
        if self.count <= _MOST_DENSE_REGIONS:
            return (self.one_hot(rows.dtype) @ rows.transpose(1, 2).flatten(2)).unflatten(2, (h, d)).transpose(1, 2)
        wide = torch.promote_types(rows.dtype, torch.float32)  # the backward pass sums in this type
        return rows.to(wide).gather(2, self.index[:, None, :, None].expand(-1, h, -1, d)).to(rows.dtype)


def numbered(labels: Tensor, bound: int | None) -> tuple[Tensor, int]:
    """Labels as int64 below a bound. If none is promised, they are renumbered from zero."""
    if bound is not None:
        return labels.long(), bound
    index = _ranks(labels.long())
    # A traced graph can't ask how many regions there are, so it allows for one a token.
    static = torch.compiler.is_compiling() or index.numel() == 0 or index.is_meta
    return index, index.shape[1] if static else int(index.max()) + 1


def bias_table(query_means: Tensor, key_means: Tensor, scale: float, *, padded: bool) -> Tensor:
    """Eq. 8 before scaling, (b h r s). If `padded`, the last key region gets a bias that shuts it out."""
    table = query_means @ key_means.mT
    return F.pad(table[..., :-1], (0, 1), value=padding_bias(scale, table.dtype)) if padded else table


def padding_bias(scale: float, dtype: torch.dtype) -> float:
    """The bias, before scaling, that leaves a padded key no weight."""
    return max(_PADDING_LOGIT / scale, torch.finfo(dtype).min)


def blank(x: Tensor, key_mask: Tensor | None) -> Tensor:
    """Zero the padded tokens of (b h m d), which may hold anything."""
    if key_mask is None:
        return x
    if not is_eager_cpu(x):
        return torch.where(key_mask[:, None, :, None], x, 0)
    x = x.clone()  # several times quicker than `where`, which has no vector kernel for this
    x.transpose(1, 2)[(~key_mask).nonzero(as_tuple=True)] = 0
    return x


def is_eager_cpu(x: Tensor) -> bool:
    """Whether Python may look at values at no cost to a GPU, a graph or a transform."""
    return x.is_cpu and not torch.compiler.is_compiling() and not is_transforming()


def _weighted(weights: Tensor, x: Tensor) -> Tensor:
    """(b 1 count t) @ (b h t d)."""
    _, h, _, d = x.shape
    if x.stride(1) != d * x.stride(3):  # the heads can't be joined without a copy
        return weights @ x
    return (weights[:, 0] @ x.transpose(1, 2).flatten(2)).unflatten(2, (h, d)).transpose(1, 2)


def _ranks(labels: Tensor) -> Tensor:
    """Replace each label by its rank among the distinct labels of its row."""
    ordered, order = labels.sort(dim=1)
    steps = F.pad((ordered[:, 1:] != ordered[:, :-1]).long(), (1, 0))
    return torch.zeros_like(labels).scatter(1, order, steps.cumsum(1))
