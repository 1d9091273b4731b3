"""The font VQGAN of section 3.1."""

from os import PathLike
from typing import NamedTuple, Self

from torch import Tensor, nn

from vqfont.errors import ModelError
from vqfont.parts import register_part
from vqfont.quant.quantizer import Quantized


class Reconstruction(NamedTuple):
    field: Tensor  # (b 1 h w): ink logits. Their sigmoid is the picture
    quantized: Quantized


@register_part
class VQGANTokenizer(nn.Module):
    """Turns glyph pictures into grids of code indices, and back.

    Args:
        encoder: (b 1 H W) -> (b dim h w).
        quantizer: (b dim h w) -> `Quantized`, with its codes as `codebook` (size dim).
        decoder: (b dim h w) -> ink logits (b 1 H W).
    """

    def __init__(self, encoder: nn.Module, quantizer: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.quantizer, self.decoder = encoder, quantizer, decoder

    @classmethod
    def from_pretrained(cls, model: str | PathLike = "base", *, revision: str | None = None) -> Self:
        """The tokenizer of the shipped model, a folder or a hub id."""
        from vqfont.saving import hub, storage  # a block stays light to import

        folder = hub.locate(model, revision)
        tokenizer = storage.load_model(folder / storage.TOKENIZER if (folder / storage.TOKENIZER).is_dir() else folder)
        if not isinstance(tokenizer, cls):
            raise ModelError(f"{model} has no tokenizer. Give a model that `vqfont train` wrote.")
        return tokenizer

    @property
    def codebook(self) -> Tensor:
        """(size dim)."""
        return self.quantizer.codebook  # type: ignore[return-value]

    def forward(self, pictures: Tensor) -> Reconstruction:
        """(b 1 H W) in [0, 1], ink = 1 -> `Reconstruction` (Eq. 2)."""
        quantized = self.quantizer(self.encoder(pictures))
        return Reconstruction(self.decoder(quantized.codes), quantized)

    def encode(self, pictures: Tensor) -> Tensor:
        """(b 1 H W) -> indices (b h w) (Eq. 3)."""
        return self.quantizer(self.encoder(pictures)).indices

    def decode(self, indices: Tensor) -> Tensor:
        """(b h w) -> pictures (b 1 H W) in [0, 1]."""
        return self.decoder(self.codebook[indices].movedim(-1, 1)).sigmoid()
