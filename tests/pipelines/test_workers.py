import math
import os
import shutil
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest
import torch

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.errors import VQFontError
from vqfont.fonts.making.processes import Processes
from vqfont.pipelines import build_generator, making
from vqfont.pipelines.cpu.workers import batch_size_for, map_in_parallel, processes_for
from vqfont.pipelines.stock import without_triton

CPU = torch.device("cpu")


@pytest.fixture
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("threads", "items", "each"), [(1, 9, 1), (2, 9, 1), (4, 2, 2), (12, 9, 3)], indirect=["threads"]
)
def test_workers_divide_the_threads_and_change_no_other_threads_count(threads, items, each):
    for item, found in enumerate(map_in_parallel(lambda item: (item, torch.get_num_threads()), range(items), CPU)):
        assert found == (item, each)
        with ThreadPoolExecutor(1) as newcomer:
            assert newcomer.submit(torch.get_num_threads).result() == torch.get_num_threads() == threads
    assert item == items - 1


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_batches_run_side_by_side(threads):
    both = threading.Barrier(2, timeout=60)
    assert sorted(map_in_parallel(lambda _: both.wait(), range(2), CPU)) == [0, 1]


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_an_error_reaches_the_reader_and_stops_the_work(threads):
    begun = []
    with pytest.raises(ZeroDivisionError):
        list(map_in_parallel(lambda item: begun.append(item) or 1 / (item - 3), range(1000), CPU))
    assert len(begun) < 10
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("vqfont-paint")]


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_a_small_job_is_shared_out_evenly(threads):
    assert [batch_size_for(count, CPU) for count in (0, 1, 10, 33, 6763)] == [1, 1, 5, 9, 16]


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_a_part_with_state_is_called_by_one_worker_at_a_time_and_no_worker_touches_the_warning_filters(
    threads, monkeypatch
):
    class Remembering(torch.nn.Conv2d):
        def forward(self, pictures):
            self.last = pictures
            time.sleep(0.02)
            raced.append(self.last is not pictures)
            return super().forward(self.last)

    def enter(self):
        callers.add(threading.current_thread().name)
        return plain_enter(self)

    raced, callers, plain_enter = [], set(), warnings.catch_warnings.__enter__
    monkeypatch.setattr(warnings.catch_warnings, "__enter__", enter)
    VQFontPipeline(build_generator("tiny", content_encoder=Remembering(1, 32, 8, 8)))("永和九年", SAMPLE, batch_size=1)
    assert len(raced) > 4 and not any(raced)
    assert not [name for name in callers if name.startswith("vqfont-paint")]


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_processes_finish_the_same_glyphs_as_threads_and_then_end(threads, monkeypatch, tmp_path):
    pipe, text, children = VQFontPipeline.from_pretrained(device=CPU), "永和九年岁在癸丑暮春之初鬱囊", []
    style = pipe.encode(shutil.copy(SAMPLE, tmp_path / "gone.ttf"))
    (tmp_path / "gone.ttf").unlink()
    alone, before = pipe(text, style), set(psutil.Process().children())
    monkeypatch.setattr(making, "processes_for", lambda *_: 2)
    shared = pipe(text, style, progress=lambda *_: children.append(set(psutil.Process().children()) - before))
    assert len(children[0]) == 2 and set(psutil.Process().children()) <= before
    assert all(np.allclose(shared.outlines[char].points, alone.outlines[char].points, atol=2e-3) for char in text)
    assert shared.doubtful == alone.doubtful


@pytest.mark.parametrize(
    ("threads", "on_cpu", "on_gpu"), [(1, 0, 1), (2, 1, 2), (4, 1, 4), (16, 3, 16), (64, 3, 16)], indirect=["threads"]
)
def test_processes_grow_with_the_cores_and_small_jobs_start_none(threads, on_cpu, on_gpu):
    gpu = torch.device("cuda")
    assert [processes_for(6763, CPU), processes_for(6763, gpu), processes_for(20, gpu)] == [on_cpu, on_gpu, 0]


def test_a_process_passes_on_its_error_and_goes_on():
    with Processes(math.sqrt, 1) as root:
        with pytest.raises(ValueError):
            root(-1)
        assert root(9) == 3


def test_a_process_that_dies_is_reported():
    with Processes(os._exit, 1) as die, pytest.raises(VQFontError, match="worker process stopped"):
        die(1)


def test_a_script_without_a_guard_runs_once_and_leaves_no_process_when_it_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os\n"
        "from vqfont.fonts.making.processes import Processes\n"
        "print((pid := Processes(os.getpid, 1))(), flush=True)\n"
        "input()\n"
    )
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        assert parent.stdout.read() == b""
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_copy_for_a_gpu_shares_its_weights_and_leaves_a_named_back_end_alone():
    generator = build_generator("tiny")
    generator.layout.attention.ssems[0].backend = "triton"
    stock = without_triton(generator)
    assert [one.attention.ssems[0].backend for one in (generator, stock, stock.layout)] == [
        "auto",
        "portable",
        "triton",
    ]
    assert all(a is b for a, b in zip(generator.parameters(), stock.parameters(), strict=True))
