"""A priority queue of edges for compiled searches: a binary heap of packed integers.

Non-negative floats sort as their bits do, so an entry is `cost << 32 | edge`. `queue[0]` is the
number of entries, which puts the children of `i` at `2i` and `2i + 1`. With Numba's `heapq` in its
place, a search of Porto takes twice as long.
"""

import numpy as np

from maple_gym.core.arrays import Ints
from maple_gym.core.simulation.compiled import kernel, leaf_kernel


@kernel
def new_queue(capacity: int) -> Ints:
    queue = np.empty(capacity + 2, np.int64)
    queue[0] = 0
    return queue


@leaf_kernel
def push(queue: Ints, cost: float, edge: int) -> None:
    queue[0] += 1
    _sift_up(queue, queue[0], np.int64(np.float32(cost).view(np.int32)) << 32 | edge)


@leaf_kernel
def pop(queue: Ints) -> int:
    """Remove the cheapest edge. The hole sinks to a leaf first, which needs no branch on data."""
    cheapest, last = queue[1], queue[queue[0]]
    queue[0] -= 1
    size, hole = queue[0], 1
    while 2 * hole <= size:
        child = 2 * hole + (queue[2 * hole + 1] < queue[2 * hole]) * (2 * hole < size)
        queue[hole], hole = queue[child], child
    _sift_up(queue, hole, last)
    return int(cheapest & 0xFFFFFFFF)


@leaf_kernel
def _sift_up(queue: Ints, hole: int, entry: np.int64) -> None:
    while hole > 1 and queue[hole >> 1] > entry:
        queue[hole] = queue[hole >> 1]
        hole >>= 1
    queue[hole] = entry
