"""How likely a person's answers are, given their weights: P(F_h | ω) in MAPLE's equation 5.

Here and in the sampler, particles lie along the last axis, where NumPy is fastest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints
from maple_gym.core.concept import TYPICAL_DIFFERENCE
from maple_gym.core.errors import InputError
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.pairs import USUAL_BETA, Differences, Pairs, bradley_terry

LAPSE = 0.02  # how often anyone answers at random, so that no slip can rule out the truth
FAINTEST, FARTHEST = 1e-3, 1e3  # bounds on a contrast
ROUNDING = 1e-6  # keeps a float32 probability above 0
# A person's traits are log-normal, as (median, standard deviation of the logarithm).
BETA = (USUAL_BETA, 1.0)  # how sharply they choose
ALIKE = (TYPICAL_DIFFERENCE / 4, 1.0)  # the distance at which two look the same to them
IDLE = (0.02, 2.5)  # the odds of skipping any question at all
TORN = (0.15, 2.5)  # the odds of being undecided when the two are worth exactly the same
TIES = (0.5, 2.5)  # the odds of saying "equal" when undecided, and not "skip"
TRAITS = np.array([BETA, ALIKE, IDLE, TORN, TIES], np.float32)
ATTENTION = 2.0  # the deviation of the logarithm of how readily they notice each concept


class Particles(NamedTuple):
    """Equally likely samples of a person's weights and traits."""

    weights: Floats  # (concepts, particles), of unit length
    traits: Floats  # (traits, particles), each standard normal before any answer
    varying: Bools  # (concepts,) whether trajectories can differ in each

    def thinned(self, count: int | None) -> "Particles":
        """Return about so many, evenly spaced, since neighbours may share an ancestor."""
        step = max(self.weights.shape[1] // count, 1) if count else 1
        return Particles(
            self.weights[:, ::step].copy(), self.traits[:, ::step].copy(), self.varying
        )


@runtime_checkable
class Likelihood(Protocol):
    """A model of how a person answers."""

    def __call__(self, pairs: Pairs, particles: Particles, /) -> Sequence[Floats]:
        """Return the (pairs, particles) probabilities of "first" and of "second".

        Those of "equal" and "skip" may follow. Otherwise such answers are no evidence.
        """


def probabilities(likelihood: Likelihood, pairs: Pairs, particles: Particles) -> Floats:
    """Return a likelihood's result as one (choices, pairs, particles) array, and check it."""
    chances = np.array(likelihood(pairs, particles))
    if chances.shape[1:] != (len(pairs), particles.weights.shape[1]) or not 2 <= len(chances) <= 4:
        raise InputError(
            "A likelihood must give two to four arrays of shape (pairs, particles), not the shape "
            f"{chances.shape} for {len(pairs)} pairs."
        )
    return chances


class HasTraits(Protocol):
    """A likelihood with parameters of its own, which are inferred together with the weights."""

    def trait_count(self, concepts: int) -> int: ...

    def beta_of(self, particles: Particles) -> Floats | float:
        """Return each particle's β, by which demonstrations, marks and corrections are read."""


@dataclass(frozen=True)
class BradleyTerry:
    """MAPLE's equation 1: P(first) = σ(β (U(first) − U(second)))."""

    beta: float = USUAL_BETA

    def __call__(self, pairs: Pairs, particles: Particles) -> Sequence[Floats]:
        first = bradley_terry(pairs.margins(particles.weights), self.beta, ROUNDING)
        return first, 1 - first

    def trait_count(self, concepts: int) -> int:
        return 0

    def beta_of(self, particles: Particles) -> float:
        return self.beta


@dataclass(frozen=True)
class TieSkipLikelihood:
    """Bradley–Terry for a person of unknown β, who may also tie and skip.

    The person is undecided when the two are alike in what they care about, or are worth about the
    same. They may also skip for no reason. Each rate is inferred, so a skip counts only as far as
    their skips show a pattern. With p the Bradley–Terry probability and d the pair's distance:

        P(a choice) = (1 − idle) (1 − torn · 4 p (1 − p)) d⁶ / (1 + d⁶)
    """

    def __call__(self, pairs: Pairs, particles: Particles) -> Sequence[Floats]:
        traits, attention = np.split(particles.traits, [len(TRAITS)])
        beta, alike, *odds = TRAITS[:, :1] * np.exp(TRAITS[:, 1:] * traits)
        idle, gives_up, ties = (0.999 * each / (1 + each) + ROUNDING for each in odds)
        squared = np.square(particles.weights)
        size = _size(squared, particles.varying)

        first = bradley_terry(pairs.margins(particles.weights), beta / size, LAPSE)
        torn = 4 * first * (1 - first)
        squares = Differences(*map(np.square, pairs.differences))
        apart = squares.margins(squared * np.exp(ATTENTION * attention)) / (alike * size) ** 2
        apart = np.minimum(apart, FARTHEST)
        contrast = apart * apart * apart + FAINTEST  # the odds that they see a difference
        chooses = (1 - idle) * (1 - gives_up * torn) * contrast / (1 + contrast)
        undecided = 1 + ROUNDING - idle - chooses
        skips = idle + (1 - ties) * undecided
        return chooses * first, chooses * (1 - first), ties * undecided, skips

    def trait_count(self, concepts: int) -> int:
        return len(TRAITS) + concepts

    def beta_of(self, particles: Particles) -> Floats:
        median, deviation = TRAITS[0]
        size = _size(particles.weights**2, particles.varying)
        return median * np.exp(deviation * particles.traits[0]) / size


class Options(NamedTuple):
    """A `Decision` as arrays. An option is worth the best trajectory that it leaves open."""

    totals: Differences  # of those trajectories, option by option
    firsts: Ints  # (options,) where each begins; the first option was taken

    @classmethod
    def of(cls, decision: Decision, ratios: Floats) -> Self:
        every = [one for option in decision.options for one in option]
        sizes = np.array([len(option) for option in decision.options])
        totals = Differences.totals_of(every, len(ratios)).rescaled(ratios)
        return cls(totals, np.cumsum(sizes) - sizes)

    def probability(self, weights: Floats, beta: Floats | float) -> Floats:
        """Return Luce's softmax, exp(β U₀) / Σ exp(β Uᵢ), with a lapse, for each particle."""
        worths = beta * np.maximum.reduceat(self.totals.margins(weights), self.firsts)
        top = worths[1:].max(axis=0)
        lead = worths[0] - top - np.log(np.exp(worths[1:] - top).sum(axis=0))
        return bradley_terry(lead, 1.0, LAPSE)


def _size(squared_weights: Floats, varying: Bools) -> Floats:
    """Return the length of the weights on concepts that vary, to which traits are relative.

    Otherwise every skip would suggest that the person cares only about what no question changes.
    """
    return np.sqrt(squared_weights[varying].sum(axis=0)) + ROUNDING
