"""SSEM as the cross-attention of torch's own Transformer decoder."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from vqfont.structure.ssem import SSEM


class SSEMDecoderLayer(nn.TransformerDecoderLayer):
    """A layer for `nn.TransformerDecoder`. Its SSEM honours the causal and padding masks that the decoder is given.

    Args:
        regions: Gives the labels (b n) of queries or of memory (b n d_model), batch first whatever `batch_first` is.
        structure: False makes the cross-attention plain.
        options: As for `nn.TransformerDecoderLayer`.
    """

    def __init__(
        self, d_model: int, nhead: int, regions: Callable[[Tensor], Tensor], *, structure: bool = True, **options: Any
    ) -> None:
        super().__init__(d_model, nhead, **options)
        del self.multihead_attn
        self.regions = regions
        self.ssem = SSEM(d_model, nhead, structure=structure, dropout=self.dropout.p).to(self.linear1.weight)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        if not (tgt.ndim == memory.ndim == 3 and tgt.shape[2] == memory.shape[2] == self.linear1.in_features):
            shapes = f"{tuple(tgt.shape)} and {tuple(memory.shape)}"
            raise ValueError(f"tgt and memory must be batches of tokens {self.linear1.in_features} wide, got {shapes}")
        if memory_mask is not None or memory_is_causal:
            raise ValueError(
                "SSEM pools whole regions of the memory, so it can't honour memory_mask or memory_is_causal"
            )
        causal = _is_causal(tgt_mask) if tgt_mask is not None else tgt_is_causal
        real_keys, real_queries = _real(memory_key_padding_mask), _real(tgt_key_padding_mask)

        def batch_first(tokens: Tensor) -> Tensor:
            return tokens if self.self_attn.batch_first else tokens.transpose(0, 1)

        def attend_to_self(x: Tensor) -> Tensor:
            masks = {"attn_mask": tgt_mask, "key_padding_mask": tgt_key_padding_mask, "is_causal": tgt_is_causal}
            return self.dropout1(self.self_attn(x, x, x, need_weights=False, **masks)[0])

        def attend_to_memory(x: Tensor) -> Tensor:
            x, keys = batch_first(x), batch_first(memory)
            found = self.ssem(
                x, keys, self.regions(x), self.regions(keys), real_keys, query_mask=real_queries, causal=causal
            )
            return self.dropout2(batch_first(found))

        def feed_forward(x: Tensor) -> Tensor:
            return self.dropout3(self.linear2(self.dropout(self.activation(self.linear1(x)))))

        for norm, block in (self.norm1, attend_to_self), (self.norm2, attend_to_memory), (self.norm3, feed_forward):
            tgt = tgt + block(norm(tgt)) if self.norm_first else norm(tgt + block(tgt))
        return tgt


def _is_causal(mask: Tensor) -> bool:
    """Whether a mask hides just the future. One that hides anything else is refused."""
    hidden = mask if mask.dtype == torch.bool else mask < -1e3
    future = torch.ones(hidden.shape[-2:], dtype=torch.bool, device=mask.device).triu(1)
    if hidden.any() and not (hidden == future).all():
        raise ValueError("SSEM pools the queries of a region, so tgt_mask must hide either nothing or just the future")
    return bool(hidden.any())


def _real(padding: Tensor | None) -> Tensor | None:
    return None if padding is None else ~padding if padding.dtype == torch.bool else padding > -1e3
