"""Characters as weighted sets of components, for telling how well one can stand as a reference for another."""

import numpy as np
import torch
from torch import Tensor

from vqfont.structure.decomposition import STRUCTURES, code_points, load_table

MAX_COMPONENTS = 32  # a character keeps this many, the heaviest

_DEEPER = 0.6  # each level below a character's own parts counts this much of the one above
_STROKE = 0.3  # a lone stroke, against a component of the same size
_SAME_PLACE = 1.0
_SAME_SIZE = 0.3
_SAME_STRUCTURE = 0.1
_SAME_DENSITY = 0.05
_SIZES = 12  # steps in which shares are compared
_PLACES = len(STRUCTURES) * 3 + 1
_KIND, _DETAIL = 1 << 40, 1 << 21  # a component's key is kind * _KIND + detail * _DETAIL + shape


def _weighted_keys(chars: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk down all the characters' trees at once. Returns flat arrays of character index, key and weight."""
    table = load_table()
    owner, row = np.arange(len(chars)), table.rows(chars)
    found = []

    def note(kind: int, detail: np.ndarray | int, shape: np.ndarray | int, weight: np.ndarray) -> None:
        found.append((owner, kind * _KIND + np.asarray(detail, dtype=np.int64) * _DETAIL + shape, weight))

    share, place, depth = np.ones(len(chars)), np.zeros_like(owner), 0
    note(0, 0, code_points(chars), share)
    note(1, table.structures[row], 0, share * _SAME_STRUCTURE)
    note(2, table.strokes[row] // 3, 0, share * _SAME_DENSITY)
    while table.counts[row].any():
        counts = table.counts[row]
        parent = np.repeat(np.arange(len(row)), counts)
        slot = np.arange(len(parent)) - (counts.cumsum() - counts)[parent]
        structure = table.structures[row][parent].astype(np.int64)
        owner, row = owner[parent], table.parts[table.starts[row][parent] + slot]
        room = table.strokes[row] + 2.0  # a part with few strokes still needs room
        share = share[parent] * room / np.bincount(parent, room)[parent]
        weight = share * _DEEPER**depth * np.where(table.strokes[row] == 1, _STROKE, 1)
        note(0, 0, table.codes[row], weight)
        if depth < 2:
            place = place[parent] * _PLACES + structure * 3 + slot.clip(max=2) + 1
            note(3, place, table.codes[row], weight * _SAME_PLACE)
        if depth == 0:
            sized_place = place * (_SIZES + 1) + np.round(share * _SIZES).astype(np.int64)
            note(4, sized_place, table.codes[row], weight * _SAME_SIZE)
            note(5, sized_place, 0, share * _SAME_STRUCTURE)
        depth += 1
    owners, keys, weights = zip(*found)
    return np.concatenate(owners), np.concatenate(keys), np.concatenate(weights)


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """The position of each entry of a sorted array among its equals."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def sparse_components(chars: str) -> tuple[Tensor, Tensor, int]:
    """The rows of `component_matrix` in sparse form, heaviest entry first.

    Returns:
        Columns (int64) and weights (float32), both ``(len(chars), MAX_COMPONENTS)``, and the number of columns.
        Padding is column 0 with weight 0.
    """
    owner, keys, weight = _weighted_keys(chars)
    distinct, column = np.unique(keys, return_inverse=True)
    width = len(distinct) + 1
    cells, cell = np.unique(owner * width + column + 1, return_inverse=True)
    weight = np.bincount(cell, weight)
    order = np.lexsort((-weight, cells // width))
    (owner, column), weight = np.divmod(cells[order], width), weight[order]
    rank = rank_in_group(owner)
    kept = rank < MAX_COMPONENTS
    columns = np.zeros((len(chars), MAX_COMPONENTS), dtype=np.int64)
    weights = np.zeros(columns.shape, dtype=np.float32)
    columns[owner[kept], rank[kept]], weights[owner[kept], rank[kept]] = column[kept], weight[kept]
    return torch.from_numpy(columns), torch.from_numpy(weights), width


def component_matrix(chars: str) -> Tensor:
    """A dense ``(len(chars), components)`` float32 matrix: how much each component matters to each character.

    A component counts by its share of the character. Further columns credit the same component in the same place and
    at the same size and, a little, the parts of parts down to strokes, the structure and the number of strokes. Only
    components that two of ``chars`` share get a column, so matrices from separate calls can't be compared.
    """
    columns, weights, width = sparse_components(chars)
    shared = torch.bincount(columns[weights > 0], minlength=width) > 1
    columns = (shared.cumsum(0) * shared)[columns]
    return weights.new_zeros(len(chars), int(shared.sum()) + 1).scatter_(1, columns, weights)[:, 1:].contiguous()
