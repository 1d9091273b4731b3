"""Making glyphs: paint, finish, check the outline, and try in other ways where it fails."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from vqfont.fonts import Outline, rasterize
from vqfont.fonts.making.finishing import Finisher
from vqfont.fonts.mending import restored
from vqfont.pipelines.cpu.workers import map_in_parallel
from vqfont.pipelines.painter import Painter, as_tensor

_DOUBTS = (  # for each of the check's faults
    "lost stroke 缺笔",
    "broken stroke 断笔",
    "extra stroke 多笔",
    "merged strokes 笔画粘连",
    "clogged 糊字",
    "wrongly joined strokes 连笔有误",
)
_BETTER = 0.5  # a later try is further from the face's manner, so it must score this much better


class Made(NamedTuple):
    char: str
    outline: Outline
    score: float  # from the stroke check
    doubt: str  # what seems wrong, if it fails


class Maker:
    """Makes the characters that `painter` was set up for."""

    def __init__(self, painter: Painter, finisher: Finisher) -> None:
        self._painter, self._finisher = painter, finisher

    def batches(self, chars: str) -> Iterator[list[Made]]:
        """Failed glyphs are held back, and made again last."""
        painter, failed = self._painter, list[Made]()
        for batch in map_in_parallel(self._make, painter.groups(chars), painter.device):
            failed += [made for made in batch if made.doubt]
            yield [made for made in batch if not made.doubt]
        yield from map_in_parallel(self._remake, painter.groups(failed), painter.device)

    def _make(self, chars: str) -> list[Made]:
        return self._finished(chars, *self._painter.paint(chars), graft=self._painter.seed % 2 == 0)

    def _remake(self, failed: list[Made]) -> list[Made]:
        """Paint strictly. Where that fails too, leave out the grafts, and at last force the guide's strokes in."""
        best = list(failed)
        inks, guides = self._painter.paint("".join(made.char for made in failed), strictly=True)
        for graft, mend in (True, False), (False, False), (False, True):
            if not (rows := [row for row, made in enumerate(best) if made.doubt]):
                break
            pictures = np.stack([*map(restored, inks[rows], guides[rows])]) if mend else inks[rows]
            chars = "".join(best[row].char for row in rows)
            for row, made in zip(rows, self._finished(chars, pictures, guides[rows], graft=graft)):
                if made.outline and made.score + _BETTER < best[row].score:
                    best[row] = made
        return best

    def _finished(self, chars: str, inks: np.ndarray, guides: np.ndarray, *, graft: bool) -> list[Made]:
        outlines, check = self._finisher(chars, inks, graft=graft), self._painter.check
        drawn = rasterize(outlines, self._painter.references.frame)
        excess = check.excess(*(as_tensor(pictures, torch.device("cpu")) for pictures in (drawn, guides)))
        scores, doubts = excess.norm(dim=1).tolist(), [_DOUBTS[fault] for fault in excess.argmax(1).tolist()]
        return [
            Made(char, outline, score, doubt * (score > check.threshold))
            for char, outline, score, doubt in zip(chars, outlines, scores, doubts)
        ]
