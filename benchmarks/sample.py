"""A whole font and a tuning from the sample font, stage by stage. On a GPU it takes under a minute."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.timing import command, table
from vqfont import VQFontPipeline, fonts
from vqfont.pipelines.cpu.workers import map_in_parallel

SAMPLE = Path(fonts.__file__).parent / "data" / "sample.ttf"
TUNE_STEPS = 30
CPU_STRIDE = 10  # without a CUDA GPU, every tenth character of GB2312


def run(device: torch.device, model: str) -> None:
    with TemporaryDirectory(prefix="vqfont-benchmark-") as folder:
        rows = _rows(device, model, Path(folder, "sample.ttf"))
        table(f"From the sample font, {os.cpu_count()} cores", ["", "Seconds", "A second", "Notes"], rows)


def _rows(device: torch.device, model: str, output: Path) -> Iterator[list[str]]:
    references = fonts.load_references(SAMPLE)
    chars = fonts.FontJob(fonts.charset("gb2312"), references).wanted[:: 1 if device.type == "cuda" else CPU_STRIDE]
    seconds, memory = command("generate", SAMPLE, "--chars", chars, "-o", output, "--device", device, "--model", model)
    yield _row(f"Command, {len(chars):,} characters", seconds, len(chars), f"{memory / 1e9:.2f} GB")

    pipe, seconds = _timed(partial(VQFontPipeline.from_pretrained, model, device=device))
    yield _row("Loading the model", seconds)
    style, seconds = _timed(partial(pipe.encode, references))
    yield _row("Encoding the style", seconds)
    painter, seconds = _timed(partial(style.painter.ready_for, chars))
    yield _row("Choosing and encoding references", seconds)
    yield _row("Learning the manner", _timed(lambda: style.foundry.finisher)[1])
    _, seconds = _timed(lambda: [len(one) for one in map_in_parallel(painter.paint, painter.groups(chars), device)])
    yield _row("Painting alone", seconds, len(chars))
    glyphs, seconds = _timed(partial(pipe, chars, style))
    yield _row("Painting and finishing", seconds, len(chars), f"{len(glyphs.doubtful)} doubtful")
    yield _row("Writing the font", _timed(partial(glyphs.save, output))[1], len(chars))

    steps: list[float] = []
    tune = partial(pipe.tune, references, steps=TUNE_STEPS, progress=lambda *_: steps.append(time.perf_counter()))
    tuned, seconds = _timed(tune)
    yield _row(f"Tuning, {TUNE_STEPS} steps", seconds, notes="no gain" if tuned is pipe else "a gain")
    yield _row("Its first step", steps[1] - steps[0])
    yield _row("Its other steps", steps[-1] - steps[1], TUNE_STEPS - 1)


def _timed[Result](call: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _row(name: str, seconds: float, count: int = 0, notes: str = "") -> list[str]:
    return [name, f"{seconds:.2f}", f"{count / seconds:,.1f}" if count else "-", notes]
