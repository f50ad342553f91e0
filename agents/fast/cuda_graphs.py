"""Replaying a step as a CUDA graph, which launches all of its kernels at the cost of one."""

import ctypes
import gc
import warnings
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial

import torch
from torch import Tensor

from maple_gym.core.errors import MapleWarning, first_line

Step = Callable[[], Tensor]
WARM_UPS = 3  # plain calls before a capture, in which CUDA's libraries set themselves up
_agree = partial(torch.allclose, rtol=1e-4, atol=1e-6, equal_nan=True)
_spare_streams: defaultdict[torch.device, list[torch.cuda.Stream]] = defaultdict(list)


class GraphRecorder:
    """A recorder of one graph, by PyTorch's recipe: warm up on a side stream, then capture there.

    The stream is this graph's alone. `torch.cuda.Stream` hands out the same 32 in turn, and freeing
    a graph frees the cuBLAS workspace of every other on its stream (PyTorch issue 193402).
    """

    def __init__(self, device: torch.device) -> None:
        self._device, spare = device, _spare_streams[device]
        self._stream = spare.pop() if spare else _new_stream(device)
        weakref.finalize(self, spare.append, self._stream)

    def warm_up(self, step: Step) -> Tensor:
        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            result = step()
        usual.wait_stream(self._stream)
        result.record_stream(usual)
        return result

    def record(self, step: Step) -> Step:
        """Capture the step without running it, and return the function that replays it."""
        gc.collect()  # an old graph that was freed during the capture would spoil it
        pool = torch.cuda.graph_pool_handle()
        try:
            self._capture(step, pool)
        except RuntimeError:
            # PyTorch leaves its allocator and its random generator as if they were still capturing.
            with suppress(RuntimeError):
                torch._C._cuda_endAllocateToPool(self._stream.device_index, pool)
            self._capture(partial(torch.ones, 1, device=self._device), None)
            raise
        return self._replay

    def _capture(self, step: Step, pool: "torch.cuda._POOL_HANDLE | None") -> None:
        self._graph = torch.cuda.CUDAGraph()
        # The outer context restores the caller's stream, which `graph` does not after a failure.
        with torch.cuda.stream(self._stream), torch.cuda.graph(self._graph, pool, self._stream):
            self._result = step()

    def _replay(self) -> Tensor:
        self._graph.replay()
        return self._result


def recorder_for(device: torch.device) -> GraphRecorder | None:
    return GraphRecorder(device) if device.type == "cuda" else None


class GraphedStep:
    """A callable that runs `step`, or on CUDA replays one graph of it for each set of arguments.

    A replay runs no Python. So whatever varies must reach `step` through tensors that are written
    in place, `step` must never read a value back, and the next call may overwrite its result.

    Args:
        state: Every tensor that the step changes. A graph is kept only if its first replay gives
            the result and the state that a plain call does.

    Attributes:
        fault: Why no more graphs are captured, once one has failed.
    """

    def __init__(
        self, step: Callable[..., Tensor], device: torch.device, state: Sequence[Tensor] = ()
    ) -> None:
        self._step, self._device, self._state = step, device, state
        self._recorders: dict[Hashable, GraphRecorder | None] = {}
        self._warm_ups: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, Step] = {}
        self.fault: str | None = None

    def __call__(self, *arguments: Hashable) -> Tensor:
        if graph := self.graphs.get(arguments):
            return graph()
        if arguments not in self._recorders:
            self._recorders[arguments] = recorder_for(self._device)
        if self.fault or (recorder := self._recorders[arguments]) is None:
            return self._step(*arguments)
        step = partial(self._step, *arguments)
        self._warm_ups[arguments] += 1
        if self._warm_ups[arguments] <= WARM_UPS:
            return recorder.warm_up(step)

        restore = self._save_state()
        expected = [tensor.detach().clone() for tensor in (recorder.warm_up(step), *self._state)]
        restore()
        try:
            graph = recorder.record(step)
        except RuntimeError as error:
            self.fault = f"a CUDA graph that could not be captured ({first_line(error)})"
        else:
            if all(map(_agree, (result := graph(), *self._state), expected)):
                self.graphs[arguments] = graph
                return result
            self.fault = "a CUDA graph whose replay differed from a plain step"
        message = f"Training goes on more slowly, because of {self.fault}."
        warnings.warn(message, MapleWarning, stacklevel=2)
        restore()
        return step()

    def _save_state(self) -> Callable[[], None]:
        """Return a function that puts the state and the random generator back as they are now."""
        saved = [tensor.detach().clone() for tensor in self._state]
        generator = torch.default_generator
        if self._device.type == "cuda":
            index = torch.cuda.current_stream(self._device).device_index
            generator = torch.cuda.default_generators[index]
        position = generator.get_state()

        @torch.no_grad()
        def restore() -> None:
            generator.set_state(position)
            for tensor, before in zip(self._state, saved, strict=True):
                tensor.copy_(before)

        return restore


def _new_stream(device: torch.device) -> torch.cuda.Stream:
    handle = ctypes.c_void_p()
    with torch.cuda.device(device):
        torch.cuda.check_error(torch.cuda.cudart().cudaStreamCreate(ctypes.addressof(handle)))
        return torch.cuda.ExternalStream(handle.value)
