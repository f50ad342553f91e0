"""How likely a person's answers are, given their weights.

Here and in the sampler, particles lie along the last axis, where NumPy is fastest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints
from maple_gym.core.concept import TYPICAL_DIFFERENCE
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Query

LAPSE = 0.02  # how often anyone answers at random, so that no slip can rule out the truth
FAINTEST, FARTHEST = 1e-3, 1e3  # bounds on a contrast
ROUNDING = 1e-6  # keeps a float32 probability above 0
# A person's traits are log-normal, as (median, standard deviation of the logarithm).
BETA = (4 / TYPICAL_DIFFERENCE, 1.0)  # how sharply they choose
ALIKE = (TYPICAL_DIFFERENCE / 4, 1.0)  # the distance at which two look the same to them
IDLE = (0.02, 2.5)  # the odds of skipping any question at all
TORN = (0.15, 2.5)  # the odds of being undecided when the two are worth exactly the same
TIES = (0.5, 2.5)  # the odds of saying "equal" when undecided, and not "skip"
HABITS = np.array([BETA, ALIKE, IDLE, TORN, TIES], np.float32)
ATTENTION = 2.0  # the deviation of the logarithm of how readily they notice each concept


class Differences(NamedTuple):
    """The first trajectory's totals less the second's."""

    concepts: Floats  # (queries, concepts)
    task_reward: Floats  # (queries,)

    @classmethod
    def of(cls, queries: Sequence[Query], concepts: int) -> Self:
        return cls(
            np.reshape([q.first.concepts - q.second.concepts for q in queries], (-1, concepts)),
            np.array([q.first.task_reward - q.second.task_reward for q in queries]),
        )

    @classmethod
    def from_nothing(cls, trajectories: Sequence[Trajectory], concepts: int) -> Self:
        """Their own totals, so that `margins` gives their utilities."""
        return cls(
            np.reshape([one.concepts for one in trajectories], (-1, concepts)),
            np.array([one.task_reward for one in trajectories]),
        )

    def margins(self, weights: Floats) -> Floats:
        """(queries, ...) How much better the first is under `weights` (concepts, ...)."""
        return ((self.concepts @ weights).T + self.task_reward).T

    def rows(self, which: Ints) -> "Differences":
        return Differences(self.concepts[which], self.task_reward[which])

    def rescaled(self, ratios: Floats) -> "Differences":
        """In other scales, and in the sampler's precision."""
        concepts = self.concepts * ratios
        return Differences(concepts.astype(np.float32), self.task_reward.astype(np.float32))


class Particles(NamedTuple):
    """Equally likely people."""

    weights: Floats  # (concepts, particles), of unit length
    traits: Floats  # (traits, particles), each standard normal before any answer

    def some(self, count: int) -> "Particles":
        """Evenly spaced, since neighbours may share an ancestor."""
        step = self.weights.shape[1] // count
        return Particles(self.weights[:, ::step].copy(), self.traits[:, ::step].copy())


class Likelihood(Protocol):
    choices: ClassVar[int]

    @property
    def traits(self) -> int: ...

    def sharpness(self, people: Particles) -> Floats | float:
        """(particles,) Each one's β."""

    def probabilities(self, differences: Differences, people: Particles) -> Sequence[Floats]:
        """(queries, particles) For each of the first few `CHOICES`. Others are no evidence."""


@dataclass(frozen=True)
class BradleyTerry:
    """MAPLE's equation 1."""

    beta: float
    choices: ClassVar[int] = 2
    traits = 0

    def sharpness(self, people: Particles) -> float:
        return self.beta

    def probabilities(self, differences: Differences, people: Particles) -> Sequence[Floats]:
        first = bradley_terry(differences.margins(people.weights), self.beta, ROUNDING)
        return first, 1 - first


@dataclass(frozen=True)
class TieSkipLikelihood:
    """Bradley–Terry for somebody of unknown β, who may also tie and skip.

    They are undecided when the two are alike in what they care about, or when they are torn. They
    may also skip for no reason. How much of each is inferred, so a skip counts only as far as
    their skips show a pattern.

    Attributes:
        varying: (concepts,) Their traits are relative to the weight that they put on these. Else
            every skip would suggest that they care only about something that no question changes.
    """

    varying: Bools
    choices: ClassVar[int] = 4

    @property
    def traits(self) -> int:
        return len(HABITS) + len(self.varying)

    def sharpness(self, people: Particles) -> Floats:
        median, deviation = HABITS[0]
        return median * np.exp(deviation * people.traits[0]) / self._size(people.weights**2)

    def probabilities(self, differences: Differences, people: Particles) -> Sequence[Floats]:
        habits, attention = np.split(people.traits, [len(HABITS)])
        beta, alike, *odds = HABITS[:, :1] * np.exp(HABITS[:, 1:] * habits)
        idle, gives_up, ties = (0.999 * each / (1 + each) + ROUNDING for each in odds)
        squared = np.square(people.weights)
        size = self._size(squared)

        first = bradley_terry(differences.margins(people.weights), beta / size)
        torn = 4 * first * (1 - first)
        squares = Differences(differences.concepts**2, differences.task_reward**2)
        apart = squares.margins(squared * np.exp(ATTENTION * attention)) / (alike * size) ** 2
        apart = np.minimum(apart, FARTHEST)
        contrast = apart * apart * apart + FAINTEST  # the odds that they see a difference
        chooses = (1 - idle) * (1 - gives_up * torn) * contrast / (1 + contrast)
        undecided = 1 + ROUNDING - idle - chooses
        return (
            chooses * first,
            chooses * (1 - first),
            ties * undecided,
            idle + (1 - ties) * undecided,
        )

    def _size(self, squared_weights: Floats) -> Floats:
        return np.sqrt(squared_weights[self.varying].sum(axis=0)) + ROUNDING


class Options(NamedTuple):
    """What somebody decided between. An option is worth the best trajectory that it leaves open."""

    totals: Differences  # of those trajectories, option by option
    firsts: Ints  # (options,) Where each begins. The first is the one that was taken.

    def chance(self, weights: Floats, beta: Floats | float) -> Floats:
        """(particles,) Luce's softmax, which is Bradley–Terry against all the others together."""
        worths = beta * np.maximum.reduceat(self.totals.margins(weights), self.firsts)
        top = worths[1:].max(axis=0)
        return bradley_terry(worths[0] - top - np.log(np.exp(worths[1:] - top).sum(axis=0)), 1.0)


def bradley_terry(margin: Floats, beta: Floats | float, lapse: float = LAPSE) -> Floats:
    """P(first) = lapse / 2 + (1 − lapse) σ(β · margin). MAPLE's equation 1 has no lapse."""
    return 0.5 + (1 - lapse) / 2 * np.tanh(margin * (beta / 2))
