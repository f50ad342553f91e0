"""Replaying a step as a CUDA graph, which launches all of its kernels at the cost of one."""

import gc
from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

REHEARSALS = 3  # plain calls before a capture, in which CUDA's libraries set themselves up


class Cuda:
    """PyTorch's recipe for capturing a whole network: rehearse on a side stream, then record."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)

    def rehearse(self, step: Callable[[], Tensor]) -> Tensor:
        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            result = step()
        usual.wait_stream(self._stream)
        result.record_stream(usual)
        return result

    def record(self, step: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """Recording runs nothing."""
        gc.collect()  # an old graph that was freed during the capture would spoil it
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self._device), torch.cuda.graph(graph, stream=self._stream):
            result = step()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay


def recorder_for(device: torch.device) -> Cuda | None:
    return Cuda(device) if device.type == "cuda" else None


class Replayed:
    """Calls `step`, or on CUDA replays it, with one graph for each set of arguments.

    A replay runs no Python. So whatever varies must reach `step` through tensors that are written
    in place, `step` must never read a value back, and the next call may overwrite its result.
    """

    def __init__(self, step: Callable[..., Tensor], device: torch.device) -> None:
        self._step, self._recorder = step, recorder_for(device)
        self._rehearsals: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, Callable[[], Tensor]] = {}

    def __call__(self, *arguments: Hashable) -> Tensor:
        if self._recorder is None:
            return self._step(*arguments)
        if arguments not in self.graphs:
            self._rehearsals[arguments] += 1
            if self._rehearsals[arguments] <= REHEARSALS:
                return self._recorder.rehearse(lambda: self._step(*arguments))
            self.graphs[arguments] = self._recorder.record(lambda: self._step(*arguments))
        return self.graphs[arguments]()
