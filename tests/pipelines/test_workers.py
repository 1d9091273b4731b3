import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.paths import SAMPLE
from vqfont import VQFontPipeline
from vqfont.pipelines import build_generator
from vqfont.pipelines.cpu.workers import batch_size_for, map_in_parallel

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
