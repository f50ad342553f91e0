"""Pairs of trajectories as arrays, and what a reward model believes about them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.concept import TYPICAL_DIFFERENCE
from maple_gym.core.errors import InputError
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Query

USUAL_BETA = 4 / TYPICAL_DIFFERENCE  # how sharply the median person chooses


class Differences(NamedTuple):
    """For each pair, the first trajectory's totals less the second's."""

    concepts: Floats  # (pairs, concepts)
    task_reward: Floats  # (pairs,)

    @classmethod
    def totals_of(cls, trajectories: Sequence[Trajectory], concepts: int) -> Self:
        """Compare each trajectory with nothing, so that `margins` gives its utility."""
        return cls(
            np.reshape([one.concepts for one in trajectories], (-1, concepts)),
            np.array([one.task_reward for one in trajectories]),
        )

    def margins(self, weights: Floats) -> Floats:
        """Return (pairs, ...) U(first) − U(second), for `weights` of shape (concepts, ...)."""
        return ((self.concepts @ weights).T + self.task_reward).T

    def rows(self, which: Ints | slice) -> "Differences":
        return Differences(self.concepts[which], self.task_reward[which])

    def rescaled(self, ratios: Floats) -> "Differences":
        """Convert to other scales, and to the sampler's float32."""
        concepts = self.concepts * ratios
        return Differences(concepts.astype(np.float32), self.task_reward.astype(np.float32))


class Pairs:
    """A sequence of queries, with the arrays that likelihoods and query rules compute on.

    Attributes:
        indices: (pairs, 2) The places of each pair's two trajectories among the `trajectories`.
        ratios: The factors that have converted the `differences` to the weights' scales.
    """

    def __init__(
        self,
        trajectories: Sequence[Trajectory],
        indices: Ints,
        differences: Differences,
        ratios: Floats | float = 1.0,
    ) -> None:
        self.trajectories, self.indices = trajectories, indices
        self.differences, self.ratios = differences, ratios

    @classmethod
    def of(cls, queries: Sequence[Query], concepts: int) -> "Pairs":
        sides = [one for query in queries for one in (query.first, query.second)]
        gaps = (part[::2] - part[1::2] for part in Differences.totals_of(sides, concepts))
        return Pairs(sides, np.arange(len(sides)).reshape(-1, 2), Differences(*gaps))

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Query:
        first, second = self.indices[index]
        return Query(self.trajectories[first], self.trajectories[second])

    def rows(self, which: Ints) -> "Pairs":
        return Pairs(
            self.trajectories, self.indices[which], self.differences.rows(which), self.ratios
        )

    def rescaled(self, ratios: Floats) -> "Pairs":
        return Pairs(self.trajectories, self.indices, self.differences.rescaled(ratios), ratios)

    def gaps(self, values: Floats) -> Floats:
        """Return (pairs, ...) the first's value less the second's, given each trajectory's."""
        return values[self.indices[:, 0]] - values[self.indices[:, 1]]

    def margins(self, weights: Floats) -> Floats:
        """Return (pairs, particles) U(first) − U(second), for (concepts, particles) weights."""
        return self.differences.margins(weights)

    def step_rewards(self, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield each pair's two (steps, particles) arrays of rewards, the task reward included."""
        for first, second in self.indices.tolist():
            yield self._steps[first].margins(weights), self._steps[second].margins(weights)

    @cached_property
    def _steps(self) -> dict[int, Differences]:
        used = np.unique(self.indices).tolist()
        return {k: _steps_of(self.trajectories[k]).rescaled(np.asarray(self.ratios)) for k in used}


class Belief(Protocol):
    """A reward model as query rules see it: samples of a posterior, or an ensemble's members.

    A subclass need write only `utilities`. With `samples`, a model may use no more than so many.
    """

    def utilities(self, trajectories: Sequence[Trajectory], samples: int | None = None) -> Floats:
        """Return (trajectories, samples) utilities, the task reward included."""

    def margins(self, pairs: Pairs, samples: int | None = None) -> Floats:
        """Return (pairs, samples) U(first) − U(second)."""
        used, places = np.unique(pairs.indices, return_inverse=True)
        utilities = self.utilities([pairs.trajectories[k] for k in used], samples)[places]
        return utilities[:, 0] - utilities[:, 1]

    def probabilities(self, pairs: Pairs, samples: int | None = None) -> Floats:
        """Return (choices, pairs, samples) chances of "first", "second", and any other answers."""
        first = bradley_terry(self.margins(pairs, samples).astype(np.float64), USUAL_BETA)
        return np.stack([first, 1 - first])


def bradley_terry(margin: Floats, beta: Floats | float, lapse: float = 0.0) -> Floats:
    """Return P(first) = lapse / 2 + (1 − lapse) σ(β · margin). MAPLE's equation 1 has no lapse."""
    return 0.5 + (1 - lapse) / 2 * np.tanh(margin * (beta / 2))


def _steps_of(trajectory: Trajectory) -> Differences:
    """Return each step's concepts and task reward. Added concepts come at the last step."""
    _, concepts, task_rewards, _ = trajectory.steps
    reported, added = np.split(trajectory.concepts, [concepts.shape[1]])
    if not np.allclose(concepts.sum(axis=0, dtype=np.float64), reported, 1e-3, 1e-4):
        raise InputError(
            "A trajectory does not replay to its totals here, so its steps are unknown. Use the "
            "environment in which it was shown."
        )
    at_the_end = np.outer(np.arange(len(concepts)) == len(concepts) - 1, added)
    return Differences(np.hstack([concepts, at_the_end]), task_rewards)
