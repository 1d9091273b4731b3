"""Whole batches side by side. A CPU gains more by that than by sharing out each small operator among its cores."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from threading import Barrier, RLock
from weakref import WeakKeyDictionary

import torch
from torch import nn

from vqfont.torch_internals import has_hooks

_MOST_WORKERS = 4  # each holds a batch in memory, and all share Python's lock
_CPU_BATCH, _GPU_BATCH = 16, 256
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
    pool, waiting = ThreadPoolExecutor(workers, "vqfont-paint"), deque[Future[Result]]()
    started = Barrier(workers)
    try:
        list(pool.map(_take_threads, [threads // workers] * workers, [started] * workers))
        torch.set_num_threads(threads)  # the workers also changed what later threads start with
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        started.abort()
        pool.shutdown(cancel_futures=True)


def turns_for(module: nn.Module) -> AbstractContextManager:
    """What to hold while calling `module`: a lock, unless it is all plain blocks of ours and torch's, without hooks.

    Any other part may change its own state as it runs.
    """
    plain = ("vqfont.", "torch.nn.modules.")
    if all(type(part).__module__.startswith(plain) and not has_hooks(part) for part in module.modules()):
        return nullcontext()
    return _LOCKS.setdefault(module, RLock())


def _workers() -> int:
    threads = torch.get_num_threads()
    return threads // math.ceil(threads / _MOST_WORKERS)


def _take_threads(count: int, started: Barrier) -> None:
    torch.get_num_threads()  # a thread's first call sets its count, and would undo ours if it came later
    torch.set_num_threads(count)
    started.wait()  # so that each worker takes one of these calls
