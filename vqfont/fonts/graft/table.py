"""The two parts of each character, and where they lie in the content font. `recipes/build_parts.py` makes the table."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

TABLE_PATH = Path(__file__).parents[1] / "data" / "parts.npz"
GRID = 32  # cells to a picture's side


class PartTable(NamedTuple):
    """Parts count from the left, the top or the outside. A character that is all of a piece has no row."""

    rows: dict[str, int]
    names: np.ndarray  # (n, 2): equal for the same component in the same place
    boxes: np.ndarray  # (n, 2, 4): left, top, right and bottom in the content font's picture
    sides: np.ndarray  # (n, GRID, GRID / 8): a bit for each cell, set where the second part is the nearer

    def second(self, char: str) -> np.ndarray:
        """uint8 (GRID, GRID): 1 where the second part of `char` lies, and 0 for the first."""
        return np.unpackbits(self.sides[self.rows[char]], -1)


@cache
def part_table() -> PartTable:
    with np.load(TABLE_PATH) as file:
        rows = {chr(code): row for row, code in enumerate(file["code_steps"].cumsum().tolist())}
        return PartTable(rows, file["names"], file["boxes"].astype(np.float32), file["sides"])
