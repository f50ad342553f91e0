"""What is believed of a person before any comparison: P(ω | F_l) in MAPLE's equation 5."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import TYPICAL_DIFFERENCE, Concept

MISREAD = 0.1  # the chance that the words say nothing true: that share of the prior is flat
# Both are log-normal, as (median, standard deviation of the logarithm).
BOOST = (7.0, 0.5)  # how far a fully emphasized concept outweighs one that was not mentioned
BETA = (4 / TYPICAL_DIFFERENCE, 1.0)  # how sharply the person chooses


class Particles(NamedTuple):
    """Equally likely people."""

    weights: Floats  # (particles, concepts), of unit length
    beta: Floats  # (particles, 1)


@dataclass(frozen=True)
class Prior:
    """Given as a map from standard normal noise to people, which the sampler can explore.

    With no emphasis the weights are uniform over the directions that are allowed.
    """

    emphasis: Floats  # (concepts,) From 0 to 1.
    signed: Bools

    @classmethod
    def from_readings(cls, concepts: Sequence[Concept], readings: Sequence[Floats]) -> "Prior":
        """Each text is another chance to have asked for a concept."""
        unasked = np.prod(1 - np.reshape(readings, (-1, len(concepts))), axis=0)
        return cls(1 - unasked, np.array([concept.signed for concept in concepts]))

    @property
    def dimensions(self) -> int:
        return len(self.emphasis) + 3

    def people(self, noise: Floats) -> Particles:
        """From (particles, dimensions) noise."""
        each, (misread, boost, beta) = noise[:, :-3], noise[:, -3:].T[..., None]
        asked = self.emphasis * _log_normal(boost, *BOOST) * (misread > ndtri(MISREAD))
        size = -ndtri(ndtr(-each) / 2)  # half-normal, and rising with the noise so it has one mode
        weights = np.where(self.signed, each + asked, size + asked * np.sqrt(size))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        return Particles(weights, _log_normal(beta, *BETA))


def _log_normal(noise: Floats, median: float, spread: float) -> Floats:
    return median * np.exp(spread * noise)
