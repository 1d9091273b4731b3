"""The generator as two graphs, for runtimes without this package: one encodes references, the other paints.

Axes: r references and b characters, both free in the graphs; k picks, n tokens in a glyph, s pixels a side.

    encode(styled (r 1 s s), content (r 1 s s), regions (r n)) -> summary (r style_dim), memory_0, memory_1, ...
    paint(content (b 1 s s), regions (b n), picks (b k), style (b style_dim), reference_regions (r n), memory_0, ...)
        -> ink (b 1 s s)

The arguments mean what they do in `FontGenerator`.
"""

import copy
import io
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from vqfont.errors import ModelError
from vqfont.pipelines.generator import TOKEN_GRID, EncodedReferences, FontGenerator
from vqfont.saving.storage import write_files
from vqfont.structure.decomposition import UNNAMED, load_table


@dataclass(frozen=True)
class ExportedGenerator:
    encode: ExportedProgram
    paint: ExportedProgram
    regions_of: Callable[[str], Tensor]


def _memory(encoded: EncodedReferences, regions: Tensor) -> tuple[Tensor, ...]:
    """Each attention layer's keys and values. Last come what encoding added to `regions`, and those as laid out."""
    return *encoded.memory, *encoded.layout_memory, torch.stack([encoded.regions - regions, encoded.memory_regions], 1)


class _Encode(nn.Module):
    def __init__(self, generator: FontGenerator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, styled: Tensor, content: Tensor, regions: Tensor) -> tuple[Tensor, ...]:
        encoded = self.generator.encode(styled, content, regions)
        return encoded.summary, *_memory(encoded, regions)


class _Paint(nn.Module):
    def __init__(self, generator: FontGenerator, layers: int) -> None:
        super().__init__()
        self.generator, self.layers = generator, layers

    def forward(
        self, content: Tensor, regions: Tensor, picks: Tensor, style: Tensor, reference_regions: Tensor, *memory: Tensor
    ) -> Tensor:
        unused, (*layers, laid_out) = style, memory
        memories = tuple(layers[: self.layers]), tuple(layers[self.layers :])
        references = EncodedReferences(reference_regions + laid_out[:, 0], unused, *memories, unused, laid_out[:, 1])
        return self.generator(content, regions, references, picks, style).ink


def export_generator(generator: FontGenerator) -> ExportedGenerator:
    """Trace a float32 CPU copy with `torch.export`. The graphs hold only stock operators."""
    generator = copy.deepcopy(generator).to("cpu", torch.float32).eval().requires_grad_(False)

    def pictures(count: int) -> Tensor:
        return torch.zeros(count, 1, 8 * TOKEN_GRID, 8 * TOKEN_GRID)

    def labels(count: int, width: int = TOKEN_GRID**2) -> Tensor:
        return torch.zeros(count, width, dtype=torch.long)

    references = (pictures(3), pictures(3), labels(3))
    encoded = generator.encode(*references)
    memory = _memory(encoded, references[2])
    characters = (pictures(2), labels(2), labels(2, generator.picks), torch.zeros(2, generator.style_dim))
    r, b = {0: Dim("r")}, {0: Dim("b")}
    # Strict tracing keeps len(tensor) symbolic.
    return ExportedGenerator(
        torch.export.export(_Encode(generator), references, dynamic_shapes=(r, r, r), strict=True),
        torch.export.export(
            _Paint(generator, len(encoded.memory)),
            (*characters, labels(3), *memory),
            dynamic_shapes=(b, b, b, b, r, (r,) * len(memory)),
            strict=True,
        ),
        generator.regions_of,
    )


def save_onnx(exported: ExportedGenerator, folder: str | PathLike) -> None:
    """Write encode.onnx and paint.onnx, each with its weights inside, and regions.npz with characters' regions."""
    if not find_spec("onnxscript"):
        raise ModelError("Writing ONNX needs onnxscript. Run: pip install 'vqfont[onnx]'")
    memory = [f"memory_{layer}" for layer in range(len(exported.encode.graph_signature.user_outputs) - 1)]
    files = {}
    for name, program, outputs in ("encode", exported.encode, ["summary", *memory]), ("paint", exported.paint, ["ink"]):
        converted = torch.onnx.export(program, output_names=outputs, verbose=False)
        files[f"{name}.onnx"] = converted.model_proto.SerializeToString()  # type: ignore[union-attr]
    codes = (table := load_table()).codes[table.codes < UNNAMED]
    maps, rows = exported.regions_of("".join(map(chr, codes))).unique(dim=0, return_inverse=True)
    np.savez_compressed(regions := io.BytesIO(), codes=codes, structures=rows.numpy(), maps=maps.numpy())
    write_files(Path(folder), files | {"regions.npz": regions.getvalue()})
