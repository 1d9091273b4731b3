"""A font job in a terminal: progress bars, the proof sheet and the closing report. Torch loads only to paint."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from vqfont.errors import InputError

if TYPE_CHECKING:
    from vqfont.fonts import Glyphs, References


def paint(
    chars: str,
    references: "References",
    *,
    model: str = "base",
    device: str | None = None,
    tune: bool = False,
    tune_seconds: float | None = None,
    save_model: Path | None = None,
) -> "Glyphs":
    """Run the pipeline with progress bars, against the references' content font. With nothing to paint, skip it."""
    from vqfont.fonts import FontJob
    from vqfont.fonts.files import check_output

    for line in references.skipped:
        print(line, file=sys.stderr)
    tune = bool(tune or tune_seconds or save_model)
    sharded = "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1  # under `accelerate launch`
    if sharded and tune:
        raise InputError("Tuning runs in one process. Tune with --save-model first, then launch with --model.")
    if save_model:
        check_output(save_model, folder=True)
    with FontJob(chars, references) as job:
        if not job.wanted:
            if not (glyphs := job.finish()).chars:
                raise InputError(f"The content font has none of {chars[:20]}. Give one that does as --content-font.")
            if not save_model:
                return glyphs

    gc.disable()  # torch makes a great many lasting objects, and collecting among them takes a quarter of its import
    from vqfont.pipelines.devices import keep_freed_memory
    from vqfont.pipelines.pipeline import TUNE_SECONDS, VQFontPipeline

    gc.freeze()
    gc.enable()
    leader = True
    if sharded:
        from accelerate import PartialState

        state = PartialState(cpu=device == "cpu")
        leader, device = state.is_main_process, str(state.device)
    keep_freed_memory()
    pipe = VQFontPipeline.from_pretrained(model, device=device)
    if tune:
        with progress_bar("Tuning") as progress:
            tuned = pipe.tune(references, progress=progress, seconds=tune_seconds or TUNE_SECONDS)
        if tuned is pipe:
            print("Tuning did not improve on the model, so it is used as it was.", file=sys.stderr)
        pipe = tuned
    if save_model:
        pipe.save_pretrained(save_model)
    with progress_bar("Generating") as progress:
        glyphs = pipe(chars, references=references, progress=progress, sharded=sharded)
    if not leader:  # only the first process writes
        raise typer.Exit
    return glyphs


def proof_path(output: Path) -> Path:
    return output.resolve().with_suffix(".proof.png")


def report(glyphs: "Glyphs", output: Path, *notes: object) -> None:
    """Write the proof sheet. Then say what was made, what to check, all that is missing, and where the files are."""
    from vqfont.fonts.files import atomic

    with atomic(proof_path(output)) as target:
        glyphs.proof().save(target, compress_level=1)
    own = len(set(glyphs.own) & set(glyphs.asked))
    print(f"Made {len(glyphs.chars):,} of {len(glyphs.asked):,} characters, {own:,} of them your own.")
    if doubtful := glyphs.doubtful:
        print(f"Doubtful ({len(doubtful):,}): {doubtful[:60]}{'…' * (len(doubtful) > 60)}")
    if missing := glyphs.missing:
        print(f"Could not be made ({len(missing):,}): {' '.join(f'{c} U+{ord(c):04X}' for c in missing)}")
    print(*notes, f"Wrote {output} and {proof_path(output).name}.", sep="\n")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None]]:
    """Yield a callback that shows (done, total) on a terminal."""
    from tqdm import tqdm

    with tqdm(desc=title, disable=None, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False) as bar:

        def show(done: float, total: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
