"""Making glyphs: paint, finish, check the outline, and try in other ways where it fails."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from vqfont.fonts import Outline
from vqfont.fonts.making.finishing import Finisher
from vqfont.fonts.making.processes import Processes
from vqfont.fonts.mending import restored
from vqfont.pipelines.cpu.workers import map_ahead, map_in_parallel, processes_for
from vqfont.pipelines.painter import Painter

_DOUBTS = (  # for each of the check's faults
    "lost stroke 缺笔",
    "broken stroke 断笔",
    "extra stroke 多笔",
    "merged strokes 笔画粘连",
    "clogged 糊字",
    "wrongly joined strokes 连笔有误",
)
_PIECE = 32  # glyphs that a process finishes at once
_BETTER = 0.5  # a later try is further from the face's manner, so it must score this much better


class Made(NamedTuple):
    char: str
    outline: Outline
    score: float  # from the stroke check
    doubt: str  # what seems wrong, if it fails


type _Finish = Callable[[str, np.ndarray, np.ndarray, bool], tuple[list[Outline], np.ndarray]]


class Maker:
    """Makes the characters that `painter` was set up for. A large job is finished in processes of its own."""

    def __init__(self, painter: Painter, finisher: Finisher) -> None:
        self._painter, self._finisher = painter, finisher

    def batches(self, chars: str) -> Iterator[list[Made]]:
        """Failed glyphs are held back, and made again last."""
        count, failed = processes_for(len(chars), self._painter.device), list[Made]()
        with Processes(self._finisher.measured, count) if count else nullcontext(self._finisher.measured) as finish:
            unmade = [Made(char, Outline(), math.inf, "") for char in chars]
            for batch in self._each(partial(self._make, finish), unmade, count, strictly=False):
                failed += [made for made in batch if made.doubt]
                yield [made for made in batch if not made.doubt]
            yield from self._each(partial(self._remake, finish), failed, count, strictly=True)

    def _each(
        self, make: Callable[..., list[Made]], glyphs: list[Made], processes: int, *, strictly: bool
    ) -> Iterator[list[Made]]:
        """Paint `glyphs` in batches, and call `make` with each batch, its pictures and their guides."""
        painter = self._painter

        def paint(batch: list[Made]) -> tuple[list[Made], np.ndarray, np.ndarray]:
            return batch, *painter.paint(_chars(batch), strictly=strictly)

        if not processes:
            yield from map_in_parallel(lambda batch: make(*paint(batch)), painter.groups(glyphs), painter.device)
            return
        size = min(_PIECE, len(glyphs) // (2 * processes) + 1)
        pieces = (
            [rows[start : start + size] for rows in painted]
            for painted in map_in_parallel(paint, painter.groups(glyphs), painter.device)
            for start in range(0, len(painted[0]), size)
        )
        with ThreadPoolExecutor(processes, "vqfont-finish") as pool:
            yield from map_ahead(pool, lambda piece: make(*piece), pieces, 4 * processes)

    def _make(self, finish: _Finish, unmade: list[Made], inks: np.ndarray, guides: np.ndarray) -> list[Made]:
        return self._judged(unmade, *finish(_chars(unmade), inks, guides, self._painter.seed % 2 == 0))

    def _remake(self, finish: _Finish, failed: list[Made], inks: np.ndarray, guides: np.ndarray) -> list[Made]:
        """From strict paintings. Where they fail too, leave out the grafts, and at last force the strokes in."""
        best = list(failed)
        for graft, mend in (True, False), (False, False), (False, True):
            if not (rows := [row for row, made in enumerate(best) if made.doubt]):
                break
            pictures = np.stack([*map(restored, inks[rows], guides[rows])]) if mend else inks[rows]
            left = [best[row] for row in rows]
            for row, made in zip(rows, self._judged(left, *finish(_chars(left), pictures, guides[rows], graft))):
                if made.outline and made.score + _BETTER < best[row].score:
                    best[row] = made
        return best

    def _judged(self, glyphs: list[Made], outlines: list[Outline], faults: np.ndarray) -> list[Made]:
        check = self._painter.check
        excess = check.excess_of(torch.from_numpy(faults))
        scores, doubts = excess.norm(dim=1).tolist(), [_DOUBTS[fault] for fault in excess.argmax(1).tolist()]
        return [
            Made(made.char, outline, score, doubt * (score > check.threshold))
            for made, outline, score, doubt in zip(glyphs, outlines, scores, doubts)
        ]


def _chars(glyphs: list[Made]) -> str:
    return "".join(made.char for made in glyphs)
