"""What characters are made of.

The table is built by ``recipes/build_decomposition.py`` from Gavin Grover's CJK decomposition data
(https://github.com/amake/cjk-decomp), used under the Apache License 2.0.
"""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vqfont.structure.regions import Structure, region_map

TABLE_PATH = Path(__file__).with_name("decomposition.npz")
STRUCTURES = tuple(Structure)
UNNAMED = sys.maxunicode + 1  # shapes that Unicode lacks are numbered from here


@dataclass(frozen=True)
class Table:
    """One row per shape, in order of code. Row 0 stands for every character that the data lacks."""

    codes: np.ndarray
    structures: np.ndarray  # indices into STRUCTURES
    strokes: np.ndarray
    counts: np.ndarray  # row i is made of the rows parts[starts[i] : starts[i] + counts[i]]
    starts: np.ndarray
    parts: np.ndarray

    def rows(self, chars: str) -> np.ndarray:
        codes = code_points(chars)
        rows = np.searchsorted(self.codes, codes)  # never past the end: the unnamed shapes come last
        return np.where(self.codes[rows] == codes, rows, 0)


def code_points(chars: str) -> np.ndarray:
    return np.fromiter(map(ord, chars), dtype=np.int32, count=len(chars))


@cache
def load_table() -> Table:
    with np.load(TABLE_PATH) as file:
        counts = file["counts"].astype(np.int64)
        codes = file["code_steps"].cumsum(dtype=np.int32)
        return Table(codes, file["layouts"], file["strokes"], counts, counts.cumsum() - counts, file["parts"])


def _row(char: str) -> int:
    if len(char) != 1:
        raise ValueError(f"expected one character, got {char!r}")
    return int(load_table().rows(char)[0])


def structure_of(char: str) -> Structure:
    """How a character's parts are arranged. One that isn't in the table, such as a Latin letter, is ``INDEPENDENT``.

    >>> structure_of("好").value
    'left-right'
    """
    return STRUCTURES[load_table().structures[_row(char)]]


def components_of(char: str) -> tuple[str, ...]:
    """The parts of a character, from the left, the top or the outside; none for a stroke or an unknown character.

    A part that has no code point is given as its own parts.

    >>> components_of("好")
    ('女', '子')
    """
    table = load_table()

    def named_parts(row: int) -> list[str]:
        names = []
        for part in table.parts[table.starts[row] :][: table.counts[row]]:
            names += [chr(table.codes[part])] if table.codes[part] < UNNAMED else named_parts(part)
        return names

    return tuple(named_parts(_row(char)))


def region_maps(chars: str, grid: int) -> Tensor:
    """The region of each patch of each character, row by row: ``(len(chars), grid * grid)`` int64."""
    table = load_table()
    maps = torch.stack([region_map(structure, grid, grid).flatten() for structure in STRUCTURES])
    return maps[torch.from_numpy(table.structures[table.rows(chars)]).long()]
