"""A recorded step gives what the step itself gives. Without a GPU, a stand-in for CUDA graphs replays it."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch

from vqfont.training.replay import WARM_UP, Replay


def run(wrap, device):
    """Descend on a changing batch. Returns each step's loss, and the weight at the end."""
    weight = torch.ones(3, device=device)

    def step(batch):
        inputs, (targets,) = batch
        error = weight * inputs - targets
        weight.sub_(0.1 * error * inputs)
        return error.square().sum()

    step, batches = wrap(step, weight), torch.randn(WARM_UP + 4, 2, 3, generator=torch.Generator().manual_seed(0))
    return [step((inputs.to(device), (targets.to(device),))).item() for inputs, targets in batches], weight


@pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA graphs need a GPU")
def test_on_a_gpu():
    torch.testing.assert_close(run(lambda step, _: Replay(step), "cuda"), run(lambda step, _: step, "cuda"))


def test_new_batches_reach_the_recorded_tensors(monkeypatch):
    def replayed(step, weight):
        recorded = []

        def watched(batch):
            recorded[:] = batch, step(batch)
            return recorded[1]

        @contextmanager
        def capture(*_, **__):  # recording runs no kernel
            before = weight.clone()
            yield
            weight.copy_(before)

        graph = SimpleNamespace(replay=lambda: recorded[1].copy_(step(recorded[0])))
        stream = SimpleNamespace(wait_stream=lambda _: None)
        stand_ins = {"CUDAGraph": lambda: graph, "Stream": lambda: stream, "graph": capture, "stream": nullcontext}
        for name, stand_in in (stand_ins | dict.fromkeys(["current_stream", "synchronize"], lambda: None)).items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        return Replay(watched)

    torch.testing.assert_close(run(replayed, "cpu"), run(lambda step, _: step, "cpu"))
