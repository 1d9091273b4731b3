import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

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
