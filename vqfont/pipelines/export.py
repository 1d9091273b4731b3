"""The generator as two graphs, for runtimes without this package: one encodes references, the other paints.

Axes: r references and b characters, both free in the graphs; k picks, n tokens in a glyph, s pixels a side.

    encode(styled (r 1 s s), content (r 1 s s), regions (r n)) -> summary (r style_dim), memory_0, memory_1, ...
    paint(content (b 1 s s), regions (b n), picks (b k), style (b style_dim), reference_regions (r n), memory_0, ...)
        -> ink (b 1 s s)

The arguments mean what they do in `FontGenerator`.
"""

import copy
import io
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from vqfont.errors import ModelError
from vqfont.pipelines.generator import TOKEN_GRID, EncodedReferences, FontGenerator
from vqfont.saving.storage import write_files
from vqfont.structure import region_map
from vqfont.structure.decomposition import STRUCTURES, UNNAMED, load_table


class ExportedGenerator(NamedTuple):
    encode: ExportedProgram
    paint: ExportedProgram


class _Encode(nn.Module):
    def __init__(self, generator: FontGenerator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, styled: Tensor, content: Tensor, regions: Tensor) -> tuple[Tensor, ...]:
        encoded = self.generator.encode(styled, content, regions)
        return encoded.summary, *encoded.memory, *encoded.layout_memory


class _Paint(nn.Module):
    def __init__(self, generator: FontGenerator, layers: int) -> None:
        super().__init__()
        self.generator, self.layers = generator, layers

    def forward(
        self, content: Tensor, regions: Tensor, picks: Tensor, style: Tensor, reference_regions: Tensor, *memory: Tensor
    ) -> Tensor:
        unused = style
        memories = memory[: self.layers], memory[self.layers :]
        references = EncodedReferences(reference_regions, unused, *memories, unused, reference_regions)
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
    memory = (*encoded.memory, *encoded.layout_memory)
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
    table, maps = (
        load_table(),
        [region_map(structure, TOKEN_GRID, TOKEN_GRID).flatten().numpy() for structure in STRUCTURES],
    )
    named = table.codes < UNNAMED
    np.savez_compressed(
        regions := io.BytesIO(), codes=table.codes[named], structures=table.structures[named], maps=maps
    )
    write_files(Path(folder), files | {"regions.npz": regions.getvalue()})
