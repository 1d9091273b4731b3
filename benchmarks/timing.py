"""Timing and tables. Rivals take turns, so that a change in the machine's speed falls on all alike."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import torch

Call = Callable[[], object]


def compare(calls: Mapping[str, Call], device: torch.device) -> dict[str, float]:
    """The median seconds of each call, after a warm-up. Quick calls get 15 turns, and the slowest 3."""
    first = {name: _seconds(call, device, 1) for name, call in calls.items()}
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(15):
        for name, call in calls.items():
            taken = samples[name]
            if turn < 3 or sum(taken) < 2.5:
                taken.append(_seconds(call, device, max(1, round(0.005 / min([first[name], *taken])))))
    return {name: statistics.median(taken) for name, taken in samples.items()}


def graphed(call: Call) -> Call:
    """A CUDA graph of the call: the GPU's work without Python's."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        call()
    return graph.replay


def against(seconds: Mapping[str, float], name: str, baseline: str) -> str:
    """A table cell: the time, and its ratio to the baseline's."""
    if name not in seconds:
        return "-"
    return f"{seconds[name] * 1e3:,.{3 if seconds[name] < 0.01 else 1}f} ms ({seconds[name] / seconds[baseline]:.2f}x)"


def table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print Markdown, each row as soon as it is known."""
    columns = list(header)
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _seconds(call: Call, device: torch.device, repeats: int) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    synchronize()
    return (time.perf_counter() - start) / repeats


def command(*arguments: object) -> tuple[float, int]:
    """Seconds, and the most resident bytes of the command and its children together, sampled five times a second."""
    import psutil  # the sections on attention do without it

    start, done, sizes = time.perf_counter(), threading.Event(), [0]
    line = [sys.executable, "-m", "vqfont.cli", *map(str, arguments)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                sizes.append(sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    _, errors = process.communicate()
    done.set()
    if process.returncode:
        raise RuntimeError(f"vqfont {arguments[0]} failed: {errors}")
    return time.perf_counter() - start, max(sizes)
