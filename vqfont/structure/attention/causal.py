"""Structure attention for queries that may not see later ones.

Query i takes the mean of its region's queries up to i. That mean times a key's region's mean is the bias, so plain
attention on heads of twice the size is Eq. 10.

Axes: b batch, h heads, n queries, m keys, d head size, e value size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from vqfont.structure.attention.bias import Regions


def causal_heads(q: Tensor, k: Tensor, query_index: Tensor, keys: Regions) -> tuple[Tensor, Tensor]:
    """(b h n d) and (b h m d) -> (b h n 2d) and (b h m 2d), whose products are the scores with their biases."""
    return torch.cat([q, _running_means(q, query_index)], -1), torch.cat([k, keys.spread(keys.mean(k))], -1)


def _running_means(q: Tensor, labels: Tensor) -> Tensor:
    """A scan by doubling, within each region. Unlike a difference of cumulative sums, no other query can round it."""
    labels, order = labels.sort(dim=1, stable=True)
    order = order[:, None, :, None].expand_as(q)
    sums = F.pad(q.gather(2, order).to(torch.promote_types(q.dtype, torch.float32)), (0, 1), value=1)  # and counts
    for power in range((q.shape[2] - 1).bit_length()):
        step = 2**power
        same = (labels[:, step:] == labels[:, :-step])[:, None, :, None]
        sums = sums + F.pad(torch.where(same, sums[:, :, :-step], 0), (0, 0, step, 0))
    return torch.empty_like(q).scatter(2, order, (sums[..., :-1] / sums[..., -1:]).to(q.dtype))
