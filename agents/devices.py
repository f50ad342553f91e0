"""Where an agent trains."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from maple_gym.core.system.devices import best_device

# Stable-Baselines3's own PPO is faster on a CPU than on an H100 at a batch of 2,048, and slower at
# 16,384. Below this size, launching kernels one by one costs more than a GPU saves.
LARGE_BATCH = 4096


def faster_device(*, graphs: bool, images: bool, batch_size: int) -> torch.device:
    gains = graphs or images or batch_size >= LARGE_BATCH
    return torch.device(best_device() if gains else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small gain nothing from more, and lose severalfold on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
