"""PyTorch's devices: whether one works, its memory, its threads and its random state."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from maple_gym.core.errors import InputError, MapleWarning, UnavailableError, first_line


def check_device(device: Any) -> None:
    """Refuse a device that cannot compute. Stable-Baselines3 would quietly take the CPU."""
    if device != "auto" and (fault := _fault_of(device)):
        raise InputError(f"The device {device!r} cannot be used ({fault}). Choose auto or cpu.")


def best_device() -> str:
    """Return "cuda" if there is a GPU that works, and otherwise "cpu"."""
    import torch

    if not torch.cuda.is_available():
        return "cpu"
    if fault := _fault_of("cuda"):
        message = f"The GPU cannot be used ({fault}), so the CPU takes its place."
        warnings.warn(message, MapleWarning, stacklevel=2)
    return "cpu" if fault else "cuda"


@contextmanager
def needing_memory(caller: str, remedy: str) -> Iterator[None]:
    """Turn running out of memory, on any device, into one line that names the `caller`."""
    import torch

    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # PyTorch's allocator for the CPU, cuBLAS and MPS raise a plain RuntimeError.
        signs = ("out of memory", "DefaultCPUAllocator", "ALLOC_FAILED")
        is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (is_typed or any(sign in str(error) for sign in signs)):
            raise
        cause = ". ".join(first_line(error).split(". ")[:2])
        raise UnavailableError(f"{caller} ran out of memory ({cause}). {remedy}") from error


@contextmanager
def seeded(seed: int, device: Any = "cpu") -> Iterator[None]:
    """Seed PyTorch for the CPU and this device, and then give back the states that they had.

    `torch.manual_seed` would also reseed every other GPU, for good.
    """
    import torch

    device = torch.device(device)
    others = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for other in others:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Give PyTorch one thread. With more, small networks are severalfold slower on a busy CPU."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _fault_of(device: Any) -> str:
    """Return why the device fails to run a kernel, if so. PyTorch also lists unsupported cards."""
    import torch

    if str(device).startswith("cuda") and not torch.cuda.is_available():
        return f"PyTorch {'finds no GPU' if torch.version.cuda else 'was built without CUDA'}"
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).tolist()
    except (RuntimeError, AssertionError, ImportError) as error:  # from builds without the backend
        return first_line(error)
    return ""
