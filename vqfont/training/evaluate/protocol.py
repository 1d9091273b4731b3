"""The paper's protocol: show a model some glyphs of a face, and compare what it makes of others with the real ones."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from vqfont.errors import InputError
from vqfont.fonts import Face, Glyphs, References
from vqfont.fonts.face import CONTENT_FRAME, built_in_face, fit_frame
from vqfont.fonts.outline import Outline, rasterize
from vqfont.progress import Progress
from vqfont.training.data.pictures import Drawable, PictureFolder, Splits
from vqfont.training.evaluate.metrics import Metrics
from vqfont.training.evaluate.report import SHOWN, FaceResult, Report


class _Trial(NamedTuple):
    group: str
    face: Drawable
    given: str
    asked: str


def evaluate(
    pipe: Callable[..., Glyphs] | str | PathLike,
    groups: Mapping[str, Sequence[Drawable]],
    *,
    references: int | None = None,
    count: int | None = None,
    splits: Splits | None = None,
    content: Drawable | None = None,
    device: str | torch.device = "cpu",
    progress: Progress | None = None,
) -> Report:
    """Score the finished outlines, and beside them the content font left unchanged.

    Args:
        pipe: A `VQFontPipeline`, or anything called as ``pipe(text, references=...)``. Or the folder of
            another method's results, with a folder of pictures for each face, named as that face's file or folder.
        groups: The faces or `PictureFolder`s, under names such as "seen" and "unseen". Each group gets its own means.
        references: How many of the reference characters the model is given, the first ones. By default all.
        count: How many of the unseen characters it must make. Those that a face lacks are passed over.
        splits: Those two sets of characters, if not our 158 and 500.
        content: The content font or folder that the model was trained with, if not Noto Sans SC.
        device: Where LPIPS and the OCR distance are computed.
        progress: Called with the number of faces done, and of all.
    """
    splits, content = splits or Splits(), content or built_in_face()
    references, count = (len(chars) if n is None else n for n, chars in zip((references, count), splits))
    if not (1 <= references <= len(splits.reference) and 1 <= count <= len(splits.unseen)):
        raise InputError(
            f"Can't evaluate {count} characters from {references} references. "
            f"Ask for 1 to {len(splits.unseen)} characters and 1 to {len(splits.reference)} references."
        )
    trials = [_plan(group, face, splits, references, count) for group, faces in groups.items() for face in faces]
    if not trials:
        raise InputError("There is no font to evaluate on. Give at least one.")
    plain = content.traced("".join(splits)) if isinstance(content, PictureFolder) else content
    metrics, results = Metrics(device), []
    for trial in trials:
        results.append(_run(trial, pipe, plain, metrics))
        if progress:
            progress(len(results), len(trials))
    return Report(results)


def _plan(group: str, face: Drawable, splits: Splits, references: int, count: int) -> _Trial:
    given, asked = ("".join(islice(filter(face.has, c), n)) for c, n in zip(splits, (references, count)))
    if not given or not asked:
        kind = "unseen" if given else "reference"
        raise InputError(f"{face.path} has none of the {kind} characters. Evaluate on fonts with the common hanzi.")
    return _Trial(group, face, given, asked)


def _run(trial: _Trial, pipe: Callable[..., Glyphs] | str | PathLike, content: Face, metrics: Metrics) -> FaceResult:
    group, face, given, asked = trial
    known = face.traced(given) if isinstance(face, PictureFolder) else face
    frame = fit_frame(known, content, given)  # from the references alone, so that nothing of the answers leaks
    seen = CONTENT_FRAME if isinstance(face, PictureFolder) else frame  # pictures are compared as they are
    if callable(pipe):
        glyphs = pipe(asked, references=References(dict.fromkeys(given, known), {known: frame}, content, (face.path,)))
        made = rasterize([glyphs.outlines.get(char, Outline()) for char in asked], seen)  # a missing one counts, blank
    elif (folder := Path(pipe, face.path.name if face.path.is_dir() else face.path.stem)).is_dir():
        made = PictureFolder(folder).draw(asked, CONTENT_FRAME)
    else:
        raise InputError(f"There is no folder {folder}. The results need one for each face, under that face's name.")
    plain = [(content.outline(char) or Outline()).reframed(content.frame, frame) for char in asked]
    real, unchanged = face.draw(asked, seen), rasterize(plain, seen)
    rows: dict[str, np.ndarray] = {"references": face.draw(given[:SHOWN], seen), "generated": made, "real": real}
    return FaceResult(
        group=group,
        name=f"{face.family} {face.style_name}",
        references=len(given),
        characters=len(asked),
        generated=metrics(made, real, asked),
        unchanged=metrics(unchanged, real, asked),
        rows={label: inks[:SHOWN].copy() for label, inks in rows.items()},
    )
