"""The whole network: references are encoded once, then any number of characters are painted from them.

Axes: r references, b characters, k references chosen for a character, n tokens in a glyph, m of them that the
attention sees, s pixels a side.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vqfont.layers import LayoutStep, coverage, warp
from vqfont.layers.shapes import check_shape, to_grid, to_tokens
from vqfont.layers.warping import blur
from vqfont.parts import register_part
from vqfont.pipelines.regions import PAPER, laid_out, part_maps
from vqfont.structure import MAX_REGIONS, region_maps

TOKEN_GRID = 16  # tokens to a glyph's side


class EncodedReferences(NamedTuple):
    """Every tensor has one row per reference."""

    regions: Tensor  # (r n): of the content glyphs' tokens
    summary: Tensor  # (r style_dim): the mean over references is the global style
    memory: tuple[Tensor, ...]  # keys and values for each attention layer
    layout_memory: tuple[Tensor, ...]
    guide: Tensor  # (r 1 s s): the content glyphs laid over the references. Painting does not need it
    memory_regions: Tensor  # (r m): those of the tokens in `memory`, which are fewer after `thin`

    def style(self, picks: Tensor, overall: Tensor) -> Tensor:
        """(b k) and the face's (1 style_dim) -> (b style_dim), halfway to that of each character's own references.

        Those are about as dense as it is, and designers draw dense characters lighter.
        """
        return overall.lerp(self.summary[picks].to(overall.dtype).mean(1), 0.5)


class Painting(NamedTuple):
    ink: Tensor  # (b 1 s s) in [0, 1]: the glyphs, antialiased
    field: Tensor  # (b 1 s s): ink logits
    logits: Tensor  # (b n codes)
    guide: Tensor  # (b 1 s s): the content glyphs as laid out
    flow: Tensor | None  # (b 2 s/8 s/8): the predicted layout


@register_part
class FontGenerator(nn.Module):
    """VQ-Font's generator (Fig. 3). With none of the optional parts it is the paper's.

    Args:
        content_encoder: (b 1 s s) -> (b dim s/8 s/8).
        style_encoder: The same, with two input channels if there is a layout step: the reference, and the
            content font's drawing of its character laid over it.
        attention: As `StyleAttention`.
        predictor: As `LookupTransformer`.
        codebook: As `CodeLookup`. With None, the predictor's output goes straight to the decoder.
        decoder: As `Decoder`.
        layout: Warps each content glyph into the face's layout before it is painted.
        pool: As `StylePool`. Gives every layer a global style.
        hints: As `DecoderHints`.
        style_dim: Width of the global style, which `layout` and `pool` need.
        references: How many references the attention sees for a character.
        layout_references: How many the layout step sees.
        kept_tokens: How many of a reference's tokens `thin` keeps. 0 keeps all.
        trust: From 0 to 1, how closely to follow the predicted layout. See `forward`.
        smoothing: By how many cells the predicted flow is blurred. Its finest detail swells strokes more often than
            it places them.
        true_regions: The regions are a character's own two parts and the paper, and move with the layout.
            Otherwise they are the paper's fixed boxes.
    """

    def __init__(
        self,
        content_encoder: nn.Module,
        style_encoder: nn.Module,
        attention: nn.Module,
        predictor: nn.Module,
        codebook: nn.Module | None,
        decoder: nn.Module,
        *,
        layout: LayoutStep | None = None,
        pool: nn.Module | None = None,
        hints: nn.Module | None = None,
        style_dim: int = 0,
        references: int = 3,
        layout_references: int = 0,
        kept_tokens: int = 0,
        trust: float = 1.0,
        smoothing: float = 0.0,
        true_regions: bool = False,
    ) -> None:
        super().__init__()
        if (layout or pool) and not style_dim:
            raise ValueError("a layout step or a style pool needs style_dim")
        self.content_encoder, self.style_encoder, self.attention = content_encoder, style_encoder, attention
        self.predictor, self.codebook, self.decoder = predictor, codebook, decoder
        self.layout, self.pool, self.hints = layout, pool, hints
        self.style_dim, self.kept_tokens, self.trust, self.smoothing = style_dim, kept_tokens, trust, smoothing
        self.references, self.layout_references, self.true_regions = references, layout_references, true_regions
        self.layout_style = _style_mlp(style_dim, style_dim) if layout else None
        self.paint_style = _style_mlp(style_dim + 1, style_dim) if style_dim else None

    @property
    def picks(self) -> int:
        """How many references to choose for each character."""
        return max(self.references, self.layout_references)

    def regions_of(self, chars: str) -> Tensor:
        """(len(chars) n): the `regions` that `encode` and `forward` take."""
        return (part_maps if self.true_regions else region_maps)(chars, TOKEN_GRID)

    def encode(self, styled: Tensor, content: Tensor, regions: Tensor, flow: Tensor | None = None) -> EncodedReferences:
        """Encode references (r 1 s s), given the content font's drawings of them (r 1 s s) and their regions (r n).

        Pictures are in [0, 1] with ink = 1. `flow` saves registering them again.
        """
        check_shape("styled", styled, "r", 1, "s", "s")
        check_shape("content", content, *styled.shape)
        summary = styled.new_zeros(len(styled), self.style_dim)
        layout_memory: tuple[Tensor, ...] = ()
        if self.layout:
            flow = self.layout.registration(content, styled)[-1] if flow is None else flow
            layout_memory, summary = self.layout.remember(content, styled, flow)
            guide = warp(content, flow)
            style = to_tokens(self.style_encoder(torch.cat([styled, guide], 1)))
            tokens = style + to_tokens(self.content_encoder(guide))
        else:
            guide = content
            tokens = style = to_tokens(self.style_encoder(styled))
        check_shape("regions", regions, *tokens.shape[:2])
        if self.pool:
            summary = summary + self.pool(style)
        memory, memory_regions = self.attention.remember(tokens), self._regions(regions, guide, flow)  # type: ignore[operator]
        return EncodedReferences(self._regions(regions, content), summary, memory, layout_memory, guide, memory_regions)

    def thin(self, references: EncodedReferences, styled: Tensor) -> EncodedReferences:
        """Drop from the attention's memory the tokens with the least ink around them, which cost time and tell little.

        `styled` (r 1 s s) is what `encode` was given.
        """
        if not 0 < self.kept_tokens < references.memory_regions.shape[1]:
            return references
        cell = styled.shape[-1] // to_grid(references.regions[..., None]).shape[-1]
        ink = F.avg_pool2d(torch.maximum(styled, references.guide), cell + cell // 4 * 2, cell, cell // 4)
        kept = torch.arange(len(ink), device=ink.device)[:, None], ink.flatten(1).topk(self.kept_tokens).indices
        memory = tuple(layer[kept] for layer in references.memory)
        return references._replace(memory=memory, memory_regions=references.memory_regions[kept])

    def forward(
        self,
        content: Tensor,
        regions: Tensor,
        references: EncodedReferences,
        picks: Tensor,
        style: Tensor,
        trust: Tensor | None = None,
        true_flow: Tensor | None = None,
    ) -> Painting:
        """Paint characters.

        Args:
            content: (b 1 s s) the characters in the content font.
            regions: (b n) their region maps.
            references: From `encode`.
            picks: (b k) rows of `references` for each character, best first. Repeat rows where there are few.
            style: (b style_dim) a mean of the references' `summary`.
            trust: (b) from 0 to 1. Training moves the layout this far from the predicted flow to `true_flow`, so
                at 1 the network has learnt to paint strokes just where they lie, and at 0 to move them itself.
            true_flow: (b 2 s/8 s/8), in training.
        """
        check_shape("content", content, "b", 1, "s", "s")
        check_shape("regions", regions, len(content), "n")
        check_shape("picks", picks, len(content), "k")
        check_shape("style", style, len(content), self.style_dim)
        trust = content.new_full((len(content),), self.trust) if trust is None else trust
        guide, flow, used, layout_features = content, None, None, 0
        if self.layout and self.layout_style:
            chosen = picks[:, : self.layout_references]
            memory, key_regions = _gather(references.layout_memory, self._coarser(references.regions), chosen)
            own = self._coarser(self._regions(regions, content))
            flow, layout_features = self.layout(content, memory, own, key_regions, self.layout_style(style))
            used, trusted = flow, trust[:, None, None, None]
            if self.smoothing:  # more so where the painting follows it closely
                used = blur(flow, self.smoothing).lerp(blur(flow, 1.6 * self.smoothing), trusted.sqrt())
            used = used if true_flow is None else used.detach().lerp(true_flow, trusted)
            guide = warp(content, used)

        manner = self.paint_style(torch.cat([style, 2 * trust[:, None] - 1], 1)) if self.paint_style else None
        memory, key_regions = _gather(references.memory, references.memory_regions, picks[:, : self.references])
        tokens = to_tokens(self.content_encoder(guide) + layout_features)
        tokens = self.attention(tokens, memory, self._regions(regions, guide, used), key_regions, manner)
        logits, features = self.predictor(tokens, manner)
        codes = to_grid(self.codebook(logits) if self.codebook else logits)
        field = self.decoder(codes, self.hints(to_grid(features), guide)) if self.hints else self.decoder(codes)
        field = field.to(content.dtype)
        return Painting(coverage(field), field, logits, guide, flow)

    def _regions(self, given: Tensor, guide: Tensor, flow: Tensor | None = None) -> Tensor:
        return laid_out(given, guide, flow) if self.true_regions else given

    def _coarser(self, regions: Tensor) -> Tensor:
        """(b n) -> (b n/4): the region maps on a grid of half the side."""
        grid = to_grid(regions[..., None])
        if not self.true_regions:
            return grid[:, 0, ::2, ::2].flatten(1)
        first, second = (F.avg_pool2d((grid == part).float(), 2).flatten(1) for part in (0, 1))
        return torch.where(first + second > 0, (second > first).long(), PAPER)


def _style_mlp(in_dim: int, dim: int) -> nn.Module:
    return nn.Sequential(nn.Linear(in_dim, 2 * dim), nn.SiLU(), nn.Linear(2 * dim, dim))


def _gather(memory: tuple[Tensor, ...], regions: Tensor, picks: Tensor) -> tuple[Sequence[Tensor], Tensor]:
    """Join the picked references' tokens. Each reference's regions get labels of their own."""
    labels = regions[picks] + MAX_REGIONS * torch.arange(picks.shape[1], device=picks.device)[:, None]
    return _Picked(memory, picks), labels.flatten(1)


class _Picked(Sequence):
    """Each layer's (b k·m c), gathered only when it is asked for, so that a batch holds one layer's at a time."""

    def __init__(self, memory: tuple[Tensor, ...], picks: Tensor) -> None:
        self.memory, self.picks = memory, picks

    def __len__(self) -> int:
        return len(self.memory)

    def __getitem__(self, layer: Any) -> Any:
        if isinstance(layer, slice):
            return _Picked(self.memory[layer], self.picks)
        return self.memory[layer].index_select(0, self.picks.flatten()).unflatten(0, self.picks.shape).flatten(1, 2)
