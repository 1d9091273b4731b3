"""The layout step: where a face puts a character's strokes, apart from how it draws them.

Flows are described in `vqfont.layers.warping`. Both networks here look at pictures at half size.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vqfont.layers.aggregation import StyleAttention, StylePool
from vqfont.layers.convolution import Encoder, ResidualBlock, Upsample
from vqfont.layers.shapes import check_shape, to_grid, to_tokens
from vqfont.layers.warping import spline, warp
from vqfont.parts import register_part

FLOW_UNIT = 4.0  # pixels of flow for one unit of a network's input or output


def _halve(pictures: Tensor) -> Tensor:
    check_shape("pictures", pictures, "b", 1, "s", pictures.shape[-1])
    return F.avg_pool2d(pictures, 2)


@register_part
class Registration(nn.Module):
    """Finds the flow that lays a content glyph over the same character in another face, in `rounds` corrections."""

    def __init__(self, width: int = 64, *, rounds: int = 3) -> None:
        super().__init__()
        self.rounds = rounds
        self.fine = Encoder(2, (width // 2, width), (0, 0), patch=2)
        self.so_far = nn.Conv2d(2, width, 3, padding=1)
        self.coarse = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(width, 2 * width, 3, 2, 1),
            ResidualBlock(2 * width),
            ResidualBlock(2 * width),
            Upsample(2 * width, width),
        )
        self.head = nn.Sequential(ResidualBlock(width), nn.ReLU(), nn.Conv2d(width, 2, 3, padding=1))

    def forward(self, content: Tensor, styled: Tensor) -> Tensor:
        """(b 1 s s) twice -> the flow after each round, (rounds b 2 s/8 s/8). The last is the answer."""
        check_shape("content", content, "b", 1, "s", "s")
        check_shape("styled", styled, *content.shape)
        grid = content.shape[-1] // 8
        flows = [content.new_zeros(len(content), 2, grid, grid)]
        content, styled = _halve(content), _halve(styled)
        for _ in range(self.rounds):
            flow = flows[-1].detach()
            features = self.fine(torch.cat([warp(content, flow), styled], 1)) + self.so_far(flow / FLOW_UNIT)
            flows.append(flow + self.head(features + self.coarse(features)))
        return torch.stack(flows[1:])


@register_part
class LayoutStep(nn.Module):
    """Predicts the flow of a new character from the flows of the references, on a grid of 16-pixel tokens.

    Args:
        registration: Measures the references' flows.
        attention: Of width `dim`.
        dim: Width of the tokens.
        width: Channels of the encoders' first scale.
        out_dim: Width of the features that it hands on, at twice its own grid.
        style_dim: Width of the global style.
    """

    def __init__(
        self,
        registration: Registration,
        attention: StyleAttention,
        *,
        dim: int,
        width: int,
        out_dim: int,
        style_dim: int,
    ) -> None:
        super().__init__()
        self.registration, self.attention = registration, attention
        self.content_encoder = Encoder(1, (width, dim), (1, 0), patch=4)
        self.style_encoder = Encoder(5, (2 * width, dim), (0, 1), patch=4)
        self.pool = StylePool(dim, style_dim)
        self.norm = nn.LayerNorm(dim)
        self.to_flow, self.to_features = nn.Linear(dim, 4 * 2), nn.Linear(dim, 4 * out_dim)

    def remember(self, content: Tensor, styled: Tensor, flow: Tensor) -> tuple[tuple[Tensor, ...], Tensor]:
        """(r 1 s s) twice and their flow -> the attention's memory and a summary (r style_dim) of each reference."""
        content = _halve(content)
        seen = [content, _halve(styled), warp(content, flow), spline(flow, content.shape[-1]) / FLOW_UNIT]
        style = to_tokens(self.style_encoder(torch.cat(seen, 1)))
        return self.attention.remember(style + to_tokens(self.content_encoder(content))), self.pool(style)

    def forward(
        self, content: Tensor, memory: Sequence[Tensor], query_regions: Tensor, key_regions: Tensor, style: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(b 1 s s) and the rest as for `StyleAttention` -> flow (b 2 s/8 s/8) and features (b out_dim s/8 s/8)."""
        tokens = to_tokens(self.content_encoder(_halve(content)))
        tokens = self.norm(self.attention(tokens, memory, query_regions, key_regions, style))
        flow, features = (F.pixel_shuffle(to_grid(head(tokens)), 2) for head in (self.to_flow, self.to_features))
        return FLOW_UNIT * flow.to(content.dtype), features
