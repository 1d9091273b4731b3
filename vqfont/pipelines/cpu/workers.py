"""Whole batches side by side. A CPU gains more by that than by sharing out each small operator among its cores."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from threading import Barrier, RLock
from weakref import WeakKeyDictionary

import torch
from torch import nn

from vqfont.torch_internals import has_hooks

PLAIN = ("vqfont.", "torch.nn.modules.")  # where the modules whose ways we know come from
_MOST_WORKERS = 4  # each holds a batch in memory, and all share Python's lock
_CPU_BATCH, _GPU_BATCH = 16, 256
_LEAST_SHARE = 100  # glyphs that repay the start of a process
_THREADS_A_PROCESS = 6  # on a CPU, one process finishes what this many threads paint
_MOST_CORES = 16  # that finishing counts on. Each process takes 0.17 GB
_LOCKS: WeakKeyDictionary[nn.Module, RLock] = WeakKeyDictionary()


def batch_size_for(count: int, device: torch.device) -> int:
    """The size of batch for `count` glyphs. On a CPU, a small job is cut finer, to keep every worker busy."""
    if device.type != "cpu":
        return _GPU_BATCH if device.type == "cuda" else _CPU_BATCH
    workers = _workers()
    return math.ceil(count / (workers * math.ceil(count / (workers * _CPU_BATCH)))) if count else 1


def map_in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> Iterator[Result]:
    """`map`, in order and only a little ahead of the reader. On a CPU, workers divide torch's threads among them."""
    threads, workers = torch.get_num_threads(), min(_workers(), len(items))
    if device.type != "cpu" or workers < 2:
        yield from map(work, items)
        return
    pool, started = ThreadPoolExecutor(workers, "vqfont-paint"), Barrier(workers)
    try:
        list(pool.map(_take_threads, [threads // workers] * workers, [started] * workers))
        torch.set_num_threads(threads)  # the workers also changed what later threads start with
        yield from map_ahead(pool, work, items, 2 * workers)
    finally:
        started.abort()
        pool.shutdown(cancel_futures=True)


def map_ahead[Item, Result](
    pool: ThreadPoolExecutor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """`map` in a pool, which takes items only so far `ahead` of the reader."""
    waiting = deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def processes_for(count: int, device: torch.device) -> int:
    """How many processes should finish `count` glyphs. With none, that is left to the threads that paint."""
    cores = min(torch.get_num_threads(), _MOST_CORES)
    if device.type == "cpu":  # there a process competes with the painting for the cores, and repays its start later
        cores, count = math.ceil(cores / _THREADS_A_PROCESS) * (cores > 1), count // 4
    return min(cores, count // _LEAST_SHARE)


def turns_for(module: nn.Module) -> AbstractContextManager:
    """What to hold while calling `module`: a lock, unless it is all plain blocks of ours and torch's, without hooks.

    Any other part may change its own state as it runs.
    """
    if all(type(part).__module__.startswith(PLAIN) and not has_hooks(part) for part in module.modules()):
        return nullcontext()
    return _LOCKS.setdefault(module, RLock())


def _workers() -> int:
    threads = torch.get_num_threads()
    return threads // math.ceil(threads / _MOST_WORKERS)


def _take_threads(count: int, started: Barrier) -> None:
    torch.get_num_threads()  # a thread's first call sets its count, and would undo ours if it came later
    torch.set_num_threads(count)
    started.wait()  # so that each worker takes one of these calls
