"""Sparing the attention and the MLPs a glyph's blank tokens.

Each such layer works on the tokens with the most ink around them, and on a few at the border. Every other token takes
the update of the nearest blank one among those, and keeps its own place in the residual stream.

Axes: b batch, n tokens, k kept tokens, d channels.
"""

import threading
from functools import cache, partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vqfont.layers import LookupTransformer, StyleAttention
from vqfont.layers.transformer import FeedForward, SelfAttention
from vqfont.pipelines.generator import TOKEN_GRID, FontGenerator
from vqfont.structure import SSEM
from vqfont.torch_internals import with_children

_INK_IS_FAR = 300.0  # a token full of ink is as poor a stand-in for a blank one as a blank one this many cells away


class _Merge(NamedTuple):
    kept: Tensor  # (b k): among the batch's b·n tokens
    stand_ins: Tensor  # (b n): among the b·k kept ones

    @classmethod
    def of(cls, guide: Tensor, inked: int) -> "_Merge":
        """Keep the `inked` tokens with the most ink of each (b 1 s s) picture, and those at the border."""
        cells = F.adaptive_avg_pool2d(guide.float(), 4 * TOKEN_GRID)
        ink = (F.avg_pool2d(cells, 6, 4, 1) + 0.1 * F.avg_pool2d(cells, 12, 4, 4)).flatten(1)
        distances, border = _grid()
        count = min(inked + int(border.sum()), len(border))
        kept = (ink + 2 * border).topk(count).indices
        stand_ins = (distances[kept] + _INK_IS_FAR * ink.gather(1, kept)[..., None]).min(1).indices
        stand_ins.scatter_(1, kept, torch.arange(count).expand_as(kept))
        items = torch.arange(len(guide))[:, None]
        return cls(kept + items * TOKEN_GRID**2, stand_ins + items * count)

    def pick(self, tokens: Tensor) -> Tensor:
        """(b n ...) -> (b k ...)."""
        return _rows(tokens, self.kept)

    def spread(self, updates: Tensor) -> Tensor:
        """(b k d) -> (b n d)."""
        return _rows(updates, self.stand_ins)


class _Batch(threading.local):
    """The glyphs that this thread is painting."""

    def __init__(self, count: int) -> None:
        self._count = count

    def begin(self, guide: Tensor) -> None:
        self.merge = cache(partial(_Merge.of, guide, self._count))  # encoding a reference never asks for it


def with_blanks_merged(generator: FontGenerator) -> FontGenerator:
    """A copy for painting on a CPU, which works on `kept_tokens` of a glyph's tokens. Custom parts stay as they are."""
    if not 0 < generator.kept_tokens < TOKEN_GRID**2:
        return generator
    batch, clone = _Batch(generator.kept_tokens), with_children(generator, lambda part: part)
    clone.content_encoder = _Noting(generator.content_encoder, batch)
    if type(generator.attention) is StyleAttention and generator.attention.mlps:  # without them it has no residual
        clone.attention = _merged(generator.attention, batch)
    if type(generator.predictor) is LookupTransformer:
        clone.predictor = _merged(generator.predictor, batch)
    return clone


def _merged(module: nn.Module, batch: _Batch) -> nn.Module:
    if type(module) in (StyleAttention, LookupTransformer, nn.ModuleList):
        return with_children(module, partial(_merged, batch=batch))
    if type(module) is FeedForward:
        return with_children(module, lambda part: _MLP(part, batch) if part is module.mlp else part)
    wrapper = {SSEM: _CrossAttention, SelfAttention: _SelfAttention}.get(type(module))
    return wrapper(module, batch) if wrapper else module


class _Wrapper(nn.Module):
    def __init__(self, layer: nn.Module, batch: _Batch) -> None:
        super().__init__()
        self.layer, self.batch = layer, batch


class _Noting(_Wrapper):
    def forward(self, guide: Tensor) -> Tensor:
        self.batch.begin(guide)
        return self.layer(guide)


class _MLP(_Wrapper):
    def forward(self, tokens: Tensor) -> Tensor:
        merge = self.batch.merge()
        return merge.spread(self.layer(merge.pick(tokens)))


class _SelfAttention(_Wrapper):
    layer: SelfAttention

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """A key weighs as much as all the tokens that it stands for."""
        merge = self.batch.merge()
        weights = merge.stand_ins.flatten().bincount().view_as(merge.kept).log()[:, None, None]
        attend = partial(F.scaled_dot_product_attention, attn_mask=weights)
        return tokens + merge.spread(
            self.layer.update(merge.pick(tokens), positions[merge.kept % len(positions)], attend)
        )


class _CrossAttention(_Wrapper):
    layer: SSEM

    def remember(self, references: Tensor) -> Tensor:
        return self.layer.remember(references)

    def attend(self, queries: Tensor, memory: Tensor, regions: Tensor, *keys: Tensor) -> Tensor:
        merge = self.batch.merge()
        return merge.spread(self.layer.attend(merge.pick(queries), memory, merge.pick(regions), *keys))


def _rows(tokens: Tensor, index: Tensor) -> Tensor:
    return tokens.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)


@cache
def _grid() -> tuple[Tensor, Tensor]:
    """The distances between tokens (n n), and which tokens lie at the corners and the middles of the sides (n)."""
    places = torch.cartesian_prod(*[torch.arange(TOKEN_GRID)] * 2)
    border = torch.isin(places, torch.tensor([0, TOKEN_GRID // 2, TOKEN_GRID - 1])).all(1) & (
        places != TOKEN_GRID // 2
    ).any(1)
    return (places[:, None] - places).float().norm(dim=2), border
