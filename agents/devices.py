"""Where an agent trains."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from maple_gym.core.errors import InputError, first_line

# Stable-Baselines3's own PPO is faster on a CPU than on an H100 at a batch of 2,048, and slower at
# 16,384. Below this size, launching kernels one by one costs more than a GPU saves.
LARGE_BATCH = 4096


def check_device(device: str | torch.device) -> None:
    """Stable-Baselines3 would quietly fall back to the CPU."""
    if device == "auto":
        return
    if str(device).startswith("cuda") and not torch.cuda.is_available():
        lack = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise InputError(
            f"The device {device!r} cannot be used (PyTorch {lack}). Choose auto or cpu."
        )
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:  # a build that lacks the backend asserts
        raise InputError(
            f"The device {device!r} cannot be used ({first_line(error)}). Choose auto or cpu."
        ) from error


def faster_device(*, graphs: bool, images: bool, batch_size: int) -> torch.device:
    gains = graphs or images or batch_size >= LARGE_BATCH
    return torch.device("cuda" if gains and torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small gain nothing from more, and lose severalfold on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
