"""Random numbers in compiled kernels. Each episode has one word of state, which no other uses."""

from typing import Any

import numpy as np

from maple_gym.core.simulation.compiled import leaf_kernel


def new_stream(rng: np.random.Generator) -> np.uint64:
    return rng.integers(2**64, dtype=np.uint64)


@leaf_kernel
def random_below(episode: Any, bound: int) -> int:
    """Draw from `range(bound)` by SplitMix64 (Steele et al. 2014), advancing `episode.stream`."""
    episode.stream += np.uint64(0x9E3779B97F4A7C15)
    bits = (episode.stream ^ (episode.stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)) % bound)
