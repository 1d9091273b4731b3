"""Whole jobs, from Python and from the command, against the rate of the paper's code.

That code is not run. It made 3.0 glyphs a second, without tracing, on two CPU cores that multiplied float32 matrices
at 185 GFLOP/s. Its rate here is estimated by scaling that with this device's own rate.

References are cut from Noto Serif SC. Only glyphs that the network has to paint count towards a rate.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from fontTools import subset
from fontTools.ttLib import TTFont

from benchmarks.timing import command, compare, table
from tests import sheets
from vqfont import VQFontPipeline
from vqfont.fonts import charset, content_face, is_hanzi, load_references
from vqfont.fonts.face import built_in_face
from vqfont.handwriting import write_sheet
from vqfont.pipelines import build_generator
from vqfont.pipelines.cpu.workers import map_in_parallel
from vqfont.pipelines.painter import Painter
from vqfont.structure import most_useful

PAPER_GFLOP_A_GLYPH = 185 / 3.0
HEADER = ["", "Characters", "References", "Seconds", "Glyphs a second", "Against the paper's code", "Peak memory"]
_FOLDER = TemporaryDirectory(prefix="vqfont-benchmark-")
FOLDER = Path(_FOLDER.name)


def network(device: torch.device, model: str) -> None:
    """Pictures alone, choosing and encoding the references included."""
    references = load_references(_font(158))
    pipes = {
        "paper": VQFontPipeline(build_generator("paper"), device=device),
        model: VQFontPipeline.from_pretrained(model, device=device),
    }

    def row(name: str, dtype: torch.dtype) -> list[str]:
        def paint(chars: str) -> None:
            painter = Painter(pipes[name].generator, references, dtype=dtype).ready_for(chars)
            list(map_in_parallel(painter.paint, painter.groups(chars), device))

        chars = _wanted(5000 if device.type == "cuda" else 200 if name == "paper" else 500, 158)
        paint(chars[:8])
        return _row(
            f"`{name}`, {str(dtype).removeprefix('torch.')}",
            chars,
            _references(158),
            device,
            _timed(partial(paint, chars)),
        )

    dtypes = dict.fromkeys([pipes[model].dtype, torch.float32])
    table(f"Pictures. {_baseline(device)}", HEADER[:-1], (row(name, dtype)[:-1] for name in pipes for dtype in dtypes))


def start_up(device: torch.device, model: str) -> None:
    ten = ("generate", _font(158), "--chars", _wanted(10, 158), "-o", FOLDER / "ten.ttf", *_options(device, model))
    calls = {
        "`import torch`": partial(subprocess.run, [sys.executable, "-c", "import torch"], check=True),
        "`vqfont --help`": partial(command, "--help"),
        "`vqfont generate`, ten characters": partial(command, *ten),
    }
    seconds = compare(calls, device)
    rows = ([name, f"{taken:.2f}", f"{taken / seconds['`import torch`']:.2f}x"] for name, taken in seconds.items())
    table("Start-up", ["", "Seconds", "Ratio"], rows)


def small(device: torch.device, model: str) -> None:
    """The command, from nothing to a written font."""
    jobs = (1, 158), (100, 1), (100, 158), (100, 6000)
    rounds = [[command(*_arguments(device, model, *job))[0] for job in jobs] for _ in range(3)]
    seconds = dict(zip(jobs, map(statistics.median, zip(*rounds))))
    rows = (
        [f"{n:,}", f"{known:,}", f"{taken:.1f}", f"{taken / seconds[100, 158]:.2f}x"]
        for (n, known), taken in seconds.items()
    )
    table("Small fonts from the command", ["Characters", "References", "Seconds", "Against 100 from 158"], rows)


def warm(device: torch.device, model: str) -> None:
    """Calls in a process that has made a font before. No character is asked for twice."""
    pipe = VQFontPipeline.from_pretrained(model, device=device)
    pipe("永", references=_font(1))

    def row(references: int) -> list[str]:
        font, chars, start = _font(references), _wanted(200, references), time.perf_counter()
        style, encoding = pipe.encode(font), time.perf_counter() - start
        twenties = [_timed(partial(pipe, chars[turn::10], style)) for turn in range(9)]
        ones = [_timed(partial(pipe, char, style)) for char in chars[9::10]]
        figures = encoding, twenties[0], statistics.median(twenties), statistics.median(ones)
        return [f"{references:,}", *(f"{seconds:.2f}" for seconds in figures)]

    header = ["References", "`pipe.encode`", "The first 20 characters", "20 characters", "One character"]
    table("Seconds in a warm process", header, map(row, (8, 158, 6000)))


def whole(device: torch.device, model: str) -> None:
    def rows() -> Iterator[list[str]]:
        yield _generate(device, model, 6763, 158)
        yield _call(VQFontPipeline.from_pretrained(model, device=device), 6763, 6000)

    table(f"GB2312. {_baseline(device)}", HEADER, rows())


def huge(device: torch.device, model: str) -> None:
    table(f"Four times GB2312. {_baseline(device)}", HEADER, [_generate(device, model, 27_000, 158)])


def jobs(device: torch.device, model: str) -> None:
    """Complete a font of the 3,500 common characters, and make a font from a simulated photo of a sheet."""
    output = ("-o", FOLDER / "job.otf", *_options(device, model))

    def rows() -> Iterator[list[str]]:
        cost = command("extend", _font(3500), "--charset", "gb2312", "--family", "Benchmark", *output)
        yield _row("`vqfont extend --charset gb2312`", _hanzi(charset("gb2312")), _references(3500), device, *cost)
        seconds, memory = command("sheet", "-o", FOLDER / "sheet.pdf")
        yield ["`vqfont sheet`", "48", "-", f"{seconds:.1f}", "-", "-", _gigabytes(memory)]
        written = write_sheet(FOLDER / "sheet.pdf")
        page, _ = sheets.fill(
            sheets.print_page((FOLDER / "sheet.pdf").read_bytes()), written, built_in_face(serif=True)
        )
        sheets.photograph(page, height=4000).save(photo := FOLDER / "photo.jpg")
        yield ["Reading a 12-megapixel photo", "-", "48", f"{_timed(partial(load_references, photo)):.1f}", *"---"]
        chars = "".join(char for char in _wanted(200, 158) if char not in written)[:100]
        yield _row(
            "`vqfont generate` from it", chars, written, device, *command("generate", photo, "--chars", chars, *output)
        )

    table(f"Font makers' jobs. {_baseline(device)}", HEADER, rows())


def _call(pipe: VQFontPipeline, count: int, references: int) -> list[str]:
    chars, font = _wanted(count, references), _font(references)
    seconds = _timed(lambda: pipe(chars, references=font).save(FOLDER / "call.ttf"))
    return _row("Python call", chars, _references(references), pipe.device, seconds)


def _generate(device: torch.device, model: str, count: int, references: int) -> list[str]:
    cost = command(*_arguments(device, model, count, references))
    return _row("Command", _wanted(count, references), _references(references), device, *cost)


def _arguments(device: torch.device, model: str, count: int, references: int) -> tuple[object, ...]:
    (listed := FOLDER / f"{count}-from-{references}.txt").write_text(_wanted(count, references), encoding="utf-8")
    which = ("--charset", "gb2312") if count == 6763 else ("--chars-file", listed)
    return "generate", _font(references), *which, "-o", FOLDER / "command.ttf", *_options(device, model)


def _row(name: str, chars: str, references: str, device: torch.device, seconds: float, memory: int = 0) -> list[str]:
    rate = len(set(chars) - set(references)) / seconds
    figures = f"{seconds:.1f}", f"{rate:,.1f}", f"{rate * PAPER_GFLOP_A_GLYPH / _gflops(device):.1f}x"
    return [name, f"{len(chars):,}", f"{len(references):,}", *figures, _gigabytes(memory)]


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size else "-"


@cache
def _gflops(device: torch.device) -> float:
    side = 8192 if device.type == "cuda" else 2048
    a, b, out = torch.randn(3, side, side, device=device)
    return 2e-9 * side**3 / compare({"product": partial(torch.mm, a, b, out=out)}, device)["product"]


def _baseline(device: torch.device) -> str:
    rate = _gflops(device)
    return f"At {rate:,.0f} GFLOP/s, the paper's code makes {rate / PAPER_GFLOP_A_GLYPH:,.1f} glyphs a second"


def _hanzi(chars: str) -> str:
    return "".join(char for char in chars if is_hanzi(char) and content_face().has(char))


@cache
def _rare() -> str:
    """The content font's hanzi outside GB2312."""
    return _hanzi("".join(sorted(set(content_face().chars) - set(charset("gb2312")), reverse=True)))


@cache
def _references(count: int) -> str:
    """Those of a 6,000-glyph font lie outside GB2312, so that all of that is left to make."""
    if count == 6000:
        return "".join(filter(built_in_face(serif=True).has, _rare()))[::3][:count]
    return charset("common") if count == 3500 else most_useful(count, charset("common"))


def _wanted(count: int, references: int) -> str:
    gb2312 = _hanzi(charset("gb2312"))
    if count >= len(gb2312):
        return (gb2312 + _rare())[:count]
    others = "".join(sorted(set(gb2312) - set(_references(references))))
    return others[:: len(others) // count][:count]


@cache
def _font(references: int) -> Path:
    font, cutter = TTFont(built_in_face(serif=True).path), subset.Subsetter(subset.Options(layout_features=[]))
    cutter.populate(text=_references(references))
    cutter.subset(font)
    font.save(path := FOLDER / f"references-{references}.otf")
    return path


def _options(device: torch.device, model: str) -> tuple[str, ...]:
    return "--device", str(device), "--model", model


def _timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
