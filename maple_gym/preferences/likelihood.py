"""How likely a person's answers are, given their weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.preferences.feedback import Choice, Query

LAPSE = 0.02  # how often anyone answers at random, so that no slip can rule out the truth
# An "equal" counts as half an answer each way, and a "skip" as none.
VOTES: dict[Choice, tuple[float, float]] = {
    "first": (1.0, 0.0),
    "second": (0.0, 1.0),
    "equal": (0.5, 0.5),
    "skip": (0.0, 0.0),
}


class Differences(NamedTuple):
    """The first trajectory's totals less the second's."""

    concepts: Floats  # (queries, concepts)
    task_reward: Floats  # (queries,)

    @classmethod
    def of(cls, queries: Sequence[Query], concepts: int) -> "Differences":
        return cls(
            np.reshape([q.first.concepts - q.second.concepts for q in queries], (-1, concepts)),
            np.array([q.first.task_reward - q.second.task_reward for q in queries]),
        )

    def margins(self, weights: Floats) -> Floats:
        """(..., queries) How much better the first is under `weights` (..., concepts)."""
        return weights @ self.concepts.T + self.task_reward


def bradley_terry(margin: Floats, beta: Floats | float, lapse: float = LAPSE) -> Floats:
    """P(first) = lapse / 2 + (1 − lapse) σ(β · margin). MAPLE's equation 1 has no lapse."""
    return 0.5 + (1 - lapse) / 2 * np.tanh(beta * margin / 2)


def log_likelihood(first: Floats, votes: Floats) -> Floats:
    """Of `votes` (queries, 2), where `first` (..., queries) is P(first)."""
    return np.log(first) @ votes[:, 0] + np.log1p(-first) @ votes[:, 1]
