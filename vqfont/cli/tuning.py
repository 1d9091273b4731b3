"""Tuning as the commands run it. The result is on disk before anything else can fail."""

import os
import sys
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from vqfont.cli.console import beside, progress_bar
from vqfont.errors import InputError

if TYPE_CHECKING:
    from vqfont.fonts import References
    from vqfont.pipelines import VQFontPipeline


@dataclass(frozen=True)
class Tuning:
    """The options on tuning, any one of which asks for it, and the command's output."""

    asked: bool
    seconds: float | None
    steps: int | None
    folder: Path | None
    output: Path

    def __bool__(self) -> bool:
        return bool(self.asked or self.seconds or self.steps or self.folder)

    def check(self) -> None:
        from vqfont.fonts.files import check_output

        if self.seconds and self.steps:
            raise InputError("--tune-seconds and --tune-steps both say how long to tune. Give one of them.")
        if self.folder:
            check_output(self.folder, folder=True)

    def run(self, pipe: "VQFontPipeline", references: "References") -> "VQFontPipeline":
        from vqfont.pipelines.pipeline import TUNE_SECONDS

        with progress_bar("Tuning") as progress:
            tuned = pipe.tune(references, progress=progress, seconds=self.seconds or TUNE_SECONDS, steps=self.steps)
        if tuned is pipe:
            print("Tuning did not improve on the model, so it is used as it was.", file=sys.stderr)
        if self.folder or tuned is not pipe:
            tuned.save_pretrained(folder := self.folder or self._unused_folder())
            print(f"Saved the model in {folder}. Give that as --model to use it without tuning again.", flush=True)
        return tuned

    def _unused_folder(self) -> Path:
        """mine.tuned, or else mine.tuned-2 and so on: an earlier model may be the only way to an earlier font."""
        suffixes = chain([".tuned"], (f".tuned-{number}" for number in count(2)))
        return next(path for suffix in suffixes if not os.path.lexists(path := beside(self.output, suffix)))
