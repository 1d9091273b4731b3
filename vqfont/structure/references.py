"""Choice of references by shared components: greedy coverage with diminishing returns."""

from collections.abc import Container

import numpy as np
import torch
from torch import Tensor

from vqfont.structure.components import MAX_COMPONENTS, rank_in_group, sparse_components
from vqfont.structure.decomposition import code_points, load_table

_STILL_NEEDED = 0.3  # what is left of the need for a component after each example of it
_EXAMPLES = 5  # from a large pool, a target considers this many common and rare examples of each of its components
_OTHER_LEVEL = 0.6  # what a rare reference counts for a common target, and the reverse
_CHUNK = 128  # targets at a time, so that the tables stay in the cache


def pick_references(needs: Tensor, offers: Tensor, count: int, allowed: Tensor | None = None) -> Tensor:
    """Pick, ``count`` times, the reference that covers most of what each target still needs.

    Runs on any device without waiting for it. Ties go to the lower index. Once a target has used all the references
    that it is allowed, its picks repeat in the same order; if it is allowed none, it gets index 0.

    Args:
        needs: ``(b, t, c)``, rows of `component_matrix` for the targets.
        offers: ``(b, r, c)``, rows for the references. Any positive entry counts as having the component.
        count: Picks per target.
        allowed: ``(b, t, r)``, the references that each target may use: bool, or how much each counts. All, by default.

    Returns:
        ``(b, t, count)`` int64 indices along ``r``, best first.
    """
    if needs.ndim != 3 or offers.ndim != 3 or needs.shape[::2] != offers.shape[::2] or offers.shape[1] < 1:
        raise ValueError(f"expected needs (b, t, c) and offers (b, r, c), got {needs.shape} and {offers.shape}")
    shape = (*needs.shape[:2], offers.shape[1])
    if allowed is None:
        allowed = needs.new_ones(shape, dtype=torch.bool)
    if allowed.shape != shape:
        raise ValueError(f"expected allowed of shape {shape}, got {tuple(allowed.shape)}")
    if count < 1:
        raise ValueError(f"count must be at least 1, got {count}")
    needs, has = needs.float(), (offers > 0).float()
    closed, picks = allowed == 0, []
    with torch.autocast(needs.device.type, enabled=False):
        for _ in range(count):
            pick = (needs @ has.mT * allowed).masked_fill(closed, -1).argmax(-1, keepdim=True)
            needs = needs * (1 - (1 - _STILL_NEEDED) * has.gather(1, pick.expand_as(needs)))
            closed = closed.scatter(-1, pick, True)
            picks.append(pick)
    turn = torch.arange(count, device=needs.device) % (allowed > 0).sum(-1, keepdim=True).clamp(min=1)
    return torch.cat(picks, -1).gather(-1, turn)


def _best_examples(columns: Tensor, weights: Tensor, levels: Tensor, width: int) -> Tensor:
    """For each component, the references of each level in which it is largest: ``(width, 2·_EXAMPLES)``, or else 0."""
    reference, slot = weights.numpy().nonzero()
    column = 2 * columns.numpy()[reference, slot] + levels.numpy()[reference]
    order = np.lexsort((-weights.numpy()[reference, slot], column))
    reference, column = reference[order], column[order]
    rank = rank_in_group(column)
    kept = rank < _EXAMPLES
    examples = np.zeros((2 * width, _EXAMPLES), dtype=np.int64)
    examples[column[kept], rank[kept]] = reference[kept]
    return torch.from_numpy(examples).view(width, -1)


def choose_references(
    targets: str, available: str, count: int, *, exclude_self: bool = False, common: Container[str] = ()
) -> Tensor:
    """Choose each target's references: the first cover all its parts, and the rest give further examples.

    A target's choice depends neither on the other targets nor on the order of ``available``. Time grows with the sum
    of the two lengths, not their product. With fewer than ``count`` characters to choose from, the picks repeat.

    Args:
        exclude_self: Don't let a character be its own reference, unless there is no other.
        common: The frequent characters. A target prefers references that are frequent or rare as it is.

    Returns:
        ``(len(targets), count)`` int64 indices into ``available``, best first.

    >>> ["明河妈字"[i] for i in choose_references("好", "明河妈字", 2)[0]]
    ['妈', '字']
    """
    if not available or count < 1:
        raise ValueError(f"need at least one reference and one pick, got {len(available)} and count={count}")
    codes, position = map(torch.from_numpy, np.unique(code_points(available), return_index=True))
    size, target_codes = len(codes), torch.from_numpy(code_points(targets))
    chars = "".join(map(chr, codes.tolist())) + targets
    columns, weights, width = sparse_components(chars)
    levels, table = torch.tensor([char in common for char in chars]), load_table()
    density = torch.from_numpy(table.strokes[table.rows(chars)]).add(2.0).log()
    examples = _best_examples(columns[:size], weights[:size], levels[:size], width)
    spare = torch.arange(min(size, count + 1))
    slots = torch.zeros(min(_CHUNK, len(targets)), width, dtype=torch.uint8)
    chosen = torch.empty(len(targets), count, dtype=torch.long)
    for start in range(0, len(targets), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        wanted, needs = columns[size:][chunk], weights[size:][chunk]
        if size <= 2 * MAX_COMPONENTS * _EXAMPLES:
            candidates, alike = torch.arange(size).expand(len(wanted), -1), torch.ones(len(wanted), size)
        else:  # with examples to spare, those count more that are about as dense as the target
            candidates = torch.cat([examples[wanted].flatten(1), spare.expand(len(wanted), -1)], 1).sort().values
            alike = (density[candidates] - density[size:][chunk, None]).abs().neg().exp()
        allowed = candidates.diff(prepend=candidates[:, :1] - 1) > 0
        if exclude_self and size > 1:
            allowed &= codes[candidates] != target_codes[chunk, None]
        alike[levels[candidates] != levels[size:][chunk, None]] *= _OTHER_LEVEL

        # Renumber the columns for each target: its own components from 1, and everything else 0.
        slots.scatter_(1, wanted, torch.arange(1, MAX_COMPONENTS + 1, dtype=torch.uint8).expand_as(wanted))
        offered = slots.gather(1, columns[candidates].flatten(1)).view(*candidates.shape, -1).long()
        slots.scatter_(1, wanted, 0)
        offers = torch.zeros(*candidates.shape, MAX_COMPONENTS + 1, dtype=torch.bool).scatter_(2, offered, True)

        picks = pick_references(needs[:, None], offers[..., 1:], count, (allowed * alike)[:, None])
        chosen[chunk] = position[candidates.gather(1, picks[:, 0])]
    return chosen


def most_useful(n: int, targets: str, available: str | None = None) -> str:
    """The ``n`` characters that together cover the components of ``targets`` best, most useful first.

    Use it to decide which characters to write by hand, or to cut down a large pool of references.

    Args:
        available: The characters to choose from; the targets by default. If there are under ``n``, all are returned.
    """
    pool = "".join(sorted(set(targets if available is None else available)))
    columns, weights, width = sparse_components(pool + targets)
    needs = torch.bincount(columns[len(pool) :].flatten(), weights[len(pool) :].flatten(), width).numpy()
    offers = columns[: len(pool)].numpy()
    gains = needs[offers].sum(1)
    picks: list[str] = []
    while len(picks) < min(n, len(pool)):
        best = gains.argmax()
        gain = needs[offers[best]].sum()
        if gain < gains[best]:  # gains only fall, so a stale one is an upper bound and only the best needs renewing
            gains[best] = gain
        else:
            picks.append(pool[best])
            needs[offers[best]] *= _STILL_NEEDED
            gains[best] = -1
    return "".join(picks)
