"""One function in several processes, for work that holds Python's lock.

They are fresh interpreters that import only what the function needs. `multiprocessing` would either fork a process
that has threads and a GPU, or run the user's script again in each.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Self

from vqfont.errors import VQFontError
from vqfont.fonts.face import Face

# A worker leaves Ctrl-C to its parent, and finds modules where the parent does.
_PROGRAM = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
from {__name__} import _serve
_serve()
"""
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class Processes[**Arguments, Result]:
    """Calls `function` in whichever of `count` processes is free. Threads share it, and each waits for its answer."""

    def __init__(self, function: Callable[Arguments, Result], count: int) -> None:
        _Pickler(pickled := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(function)
        line, environment = [sys.executable, "-P", "-c", _PROGRAM, *sys.path], dict.fromkeys(_ONE_THREAD, "1")
        self._all: list[Any] = [
            subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | environment)
            for _ in range(count)
        ]
        self._free = SimpleQueue[tuple[Any, bytes]]()  # each with what it has yet to be sent
        for process in self._all:
            self._free.put((process, pickled.getvalue()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in self._all:
            process.kill()
        for process in self._all:
            with suppress(OSError), process:  # closes its pipes, and waits for it
                pass

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        request = pickle.dumps((arguments, options))
        process, unsent = self._free.get()
        try:
            process.stdin.writelines([unsent, request])
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise VQFontError(
                "A worker process stopped, perhaps for lack of memory. Set OMP_NUM_THREADS to use fewer."
            ) from None
        finally:
            self._free.put((process, b""))
        if error:
            raise error
        return result


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A user's face goes with its bytes, since its file may have changed or gone."""
        if type(value) is not Face:
            return NotImplemented
        index = value.index if value.data[:4] == b"ttcf" else 0
        return partial(Face, location=value.location, data=value.data), (value.path, index)


def _serve() -> None:
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing printed gets among the answers
    with suppress(EOFError, BrokenPipeError):  # the parent has gone
        function = pickle.load(requests)
        while True:
            arguments, options = pickle.load(requests)
            answer: tuple[object, Exception | None]
            try:
                answer = function(*arguments, **options), None
            except Exception as error:
                answer = None, error
            pickle.dump(answer, answers)
            answers.flush()
