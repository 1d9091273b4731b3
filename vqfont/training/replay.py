"""Recording a whole training step as a CUDA graph. Launching its kernels one by one takes longer than running them."""

from collections.abc import Callable
from typing import Any

import torch

from vqfont.tensors import map_tensors

WARM_UP = 3


class Replay:
    """Calls `step` a few times, then records it, and from then on only copies in new tensors and replays it.

    Its argument is a tree of CUDA tensors of fixed shapes, and each call overwrites the last one's result.
    """

    def __init__(self, step: Callable[[Any], Any]) -> None:
        self.step, self.calls = step, 0
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, inputs: Any) -> Any:
        self.calls += 1
        if self.calls <= WARM_UP:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                result = self.step(inputs)
            torch.cuda.synchronize()
            return result
        if self.calls == WARM_UP + 1:
            self.inputs = inputs
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                self.result = self.step(inputs)
        map_tensors(torch.Tensor.copy_, self.inputs, inputs)
        self.graph.replay()
        return self.result
