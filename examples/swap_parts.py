"""Put a timm backbone and FSQ into the pipeline, train both stages for a moment, then save and load the result.

    python examples/swap_parts.py [FOLDER]

A part needs only the shapes of the one that it replaces. `register_part` lets it be saved by name and arguments.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn
from vector_quantize_pytorch import FSQ

from vqfont import VQFontPipeline
from vqfont.fonts.face import built_in_face
from vqfont.layers import BackboneEncoder
from vqfont.losses import index_loss
from vqfont.parts import register_part
from vqfont.pipelines import PRESETS, build_generator, build_tokenizer
from vqfont.quant import Quantized, VQGANTokenizer
from vqfont.structure import choose_references
from vqfont.training.stages import start_from


@register_part
class FSQQuantizer(nn.Module):
    """Finite scalar quantization (Mentzer et al. 2023): the codes are a fixed grid, so it has no losses."""

    def __init__(self, levels: list[int]) -> None:
        super().__init__()
        self.fsq = FSQ(levels)

    @property
    def codebook(self) -> Tensor:
        return self.fsq.implicit_codebook

    def forward(self, features: Tensor) -> Quantized:
        codes, indices = self.fsq(features)
        return Quantized(codes, indices.long(), features.new_zeros(()), features.new_zeros(()))


def fit(model: nn.Module, loss: Callable[[], Tensor], steps: int) -> None:
    optimizer, values = torch.optim.Adam(model.parameters(), 3e-3), []
    for _ in range(steps):
        optimizer.zero_grad()
        values.append(loss())
        values[-1].backward()
        optimizer.step()
    print(f"{type(model).__name__}: loss {values[0].item():.3f} -> {values[-1].item():.3f}")


def main(folder: str = "swapped-model", steps: int = 150) -> tuple[VQFontPipeline, VQFontPipeline]:
    """Return the pipeline as trained and as loaded again."""
    torch.manual_seed(0)
    preset = replace(PRESETS["tiny"], codes=5 * 5 * 5, code_dim=3, layout_depth=0)
    plain = build_tokenizer(preset)
    tokenizer = VQGANTokenizer(plain.encoder, FSQQuantizer([5, 5, 5]), plain.decoder)
    generator = build_generator(preset, content_encoder=BackboneEncoder("resnet10t", 1, preset.widths[-1]))

    chars, faces = "河海松柏", (built_in_face(), built_in_face(serif=True))
    content, styled = (torch.from_numpy(face.draw(chars, face.frame))[:, None] / 255 for face in faces)
    regions, picks = generator.regions_of(chars), choose_references(chars, chars, generator.picks, exclude_self=True)
    ink_loss = nn.BCEWithLogitsLoss()

    fit(tokenizer, lambda: ink_loss(tokenizer(styled).field, styled), steps)
    start_from(generator, tokenizer)
    indices = tokenizer.encode(styled).flatten(1)

    def generator_loss() -> Tensor:
        references = generator.encode(styled, content, regions)
        made = generator(content, regions, references, picks, references.summary.mean(0).expand(len(chars), -1))
        return ink_loss(made.field, styled) + 0.1 * index_loss(made.logits, indices)

    fit(generator, generator_loss, steps)
    pipe = VQFontPipeline(generator)
    pipe.save_pretrained(folder)
    return pipe, VQFontPipeline.from_pretrained(folder)


if __name__ == "__main__":
    main(*sys.argv[1:2])
