"""PEBBLE's intrinsic reward (Lee, Smith and Abbeel 2021), whose sum estimates state entropy."""

import numpy as np
import torch

from maple_gym.core.arrays import Floats

NEIGHBOUR = 5
REMEMBERED = 2000  # states


class StateEntropyReward:
    """The logarithm of the distance to the fifth nearest of the `visited` states, standardized."""

    def __init__(self, visited: Floats, rng: np.random.Generator) -> None:
        kept = rng.permutation(visited)[:REMEMBERED]
        self._states = torch.tensor(kept).flatten(1)
        usual = self._log_distances(kept)
        self._mean, self._deviation = usual.mean(), usual.std() or 1.0

    def __call__(self, observations: Floats) -> Floats:
        return (self._log_distances(observations) - self._mean) / self._deviation

    def _log_distances(self, observations: Floats) -> Floats:
        """Return log(1 + distance), since a discrete state can come again exactly."""
        rank = min(NEIGHBOUR + 1, len(self._states))  # a visited state is its own nearest
        blocks = torch.tensor(observations).flatten(1).split(4096)
        nearest = (torch.cdist(some, self._states).topk(rank, largest=False)[0] for some in blocks)
        return torch.cat([distances[:, -1] for distances in nearest]).log1p().numpy()
