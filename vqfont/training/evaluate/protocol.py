"""The paper's protocol: show a model some glyphs of a face, and compare what it makes of others with the real ones."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from vqfont.errors import InputError
from vqfont.fonts import Face, Glyphs, References
from vqfont.fonts.face import built_in_face, fit_frame
from vqfont.fonts.outline import Outline, rasterize
from vqfont.progress import Progress
from vqfont.training.data.splits import REFERENCE, UNSEEN
from vqfont.training.evaluate.metrics import Metrics
from vqfont.training.evaluate.report import SHOWN, FaceResult, Report


class _Trial(NamedTuple):
    group: str
    face: Face
    given: str
    asked: str


def evaluate(
    pipe: Callable[..., Glyphs],
    groups: Mapping[str, Sequence[Face]],
    *,
    references: int = len(REFERENCE),
    count: int = len(UNSEEN),
    device: str | torch.device = "cpu",
    progress: Progress | None = None,
) -> Report:
    """Score the finished outlines, and beside them the content font left unchanged.

    Args:
        pipe: A `VQFontPipeline`, or anything called as ``pipe(text, references=...)``.
        groups: The faces, under names such as "seen" and "unseen". Each group gets its own means.
        references: How many of the 158 reference characters the model is given, the most useful first.
        count: How many of the 500 unseen characters it must make. Those that a face lacks are passed over.
        device: Where LPIPS and the OCR distance are computed.
        progress: Called with the number of faces done, and of all.
    """
    if not (1 <= references <= len(REFERENCE) and 1 <= count <= len(UNSEEN)):
        raise InputError(
            f"Can't evaluate {count} characters from {references} references. "
            f"Ask for 1 to {len(UNSEEN)} characters and 1 to {len(REFERENCE)} references."
        )
    trials = [_plan(group, face, references, count) for group, faces in groups.items() for face in faces]
    if not trials:
        raise InputError("There is no font to evaluate on. Give at least one.")
    metrics, results = Metrics(device), []
    for trial in trials:
        results.append(_run(trial, pipe, metrics))
        if progress:
            progress(len(results), len(trials))
    return Report(results)


def _plan(group: str, face: Face, references: int, count: int) -> _Trial:
    given, asked = ("".join(islice(filter(face.has, c), n)) for c, n in ((REFERENCE, references), (UNSEEN, count)))
    if not given or not asked:
        kind = "unseen" if given else "reference"
        raise InputError(f"{face.path} has none of the {kind} characters. Evaluate on fonts with the common hanzi.")
    return _Trial(group, face, given, asked)


def _run(trial: _Trial, pipe: Callable[..., Glyphs], metrics: Metrics) -> FaceResult:
    group, face, given, asked = trial
    content = built_in_face()
    frame = fit_frame(face, content, given)  # from the references alone, so that nothing of the answers leaks
    glyphs = pipe(asked, references=References(dict.fromkeys(given, face), {face: frame}, content, (face.path,)))
    made = rasterize([glyphs.outlines.get(char, Outline()) for char in asked], frame)  # a missing glyph counts, blank
    real, unchanged = face.draw(asked, frame), content.draw(asked, content.frame)
    rows: dict[str, np.ndarray] = {"references": face.draw(given[:SHOWN], frame), "generated": made, "real": real}
    return FaceResult(
        group=group,
        name=f"{face.family} {face.style_name}",
        references=len(given),
        characters=len(asked),
        generated=metrics(made, real, asked),
        unchanged=metrics(unchanged, real, asked),
        rows={label: inks[:SHOWN].copy() for label, inks in rows.items()},
    )
