"""The pipeline as the commands run it. Torch loads only if there is something to paint."""

import gc
import os
import sys
import zlib
from typing import TYPE_CHECKING

import typer

from vqfont.cli.console import progress_bar
from vqfont.cli.tuning import Tuning
from vqfont.errors import InputError

if TYPE_CHECKING:
    from vqfont.fonts import Glyphs, References
    from vqfont.pipelines import VQFontPipeline


def paint(
    chars: str, references: "References", model: str, device: str | None, tuning: Tuning, redo: str, seed: int | None
) -> "Glyphs":
    """Make `chars`, against the references' content font. Those of `redo` are made even if they have them."""
    from vqfont.fonts import FontJob

    for line in references.skipped:
        print(line, file=sys.stderr)
    if seed is None:  # a glyph that we drew would come out the same again, so its outline picks the seed
        seed = zlib.crc32(b"".join(references.outline(c).points.tobytes() for c in redo if c in references.generated))
    references = references.without(redo) if redo else references
    sharded = "LOCAL_RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1  # under `accelerate launch`
    if sharded and tuning:
        raise InputError("Tuning runs in one process. Tune with --save-model first, then launch with --model.")
    tuning.check()
    if not (job := FontJob(chars, references)).wanted:
        if not (glyphs := job.finish()).chars:
            raise InputError(f"The content font has none of {chars[:20]}. Give one that does as --content-font.")
        if not tuning.folder:
            return glyphs

    leader, device = _join_launch(device) if sharded else (True, device)
    pipe = _load(model, device)
    if tuning:
        pipe = tuning.run(pipe, references)
    with progress_bar("Generating") as progress:
        glyphs = pipe(chars, references=references, seed=seed, progress=progress, sharded=sharded)
    if not leader:  # only the first process writes
        raise typer.Exit
    return glyphs


def _join_launch(device: str | None) -> tuple[bool, str]:
    """Whether this is the first of the launched processes, and its device."""
    from accelerate import PartialState

    state = PartialState(cpu=device == "cpu")
    return state.is_main_process, str(state.device)


def _load(model: str, device: str | None) -> "VQFontPipeline":
    # On a busy computer, torch's threads spin for longer than they work.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    gc.disable()  # torch makes a great many lasting objects, and collecting among them takes a quarter of its import
    from vqfont.devices import keep_freed_memory
    from vqfont.pipelines import VQFontPipeline

    gc.freeze()
    gc.enable()
    keep_freed_memory()
    return VQFontPipeline.from_pretrained(model, device=device)
