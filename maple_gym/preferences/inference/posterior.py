"""The posterior at one moment, and its summaries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import Concept
from maple_gym.core.errors import check_share
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import CHOICES, Answer
from maple_gym.preferences.inference.likelihoods import Differences, Likelihood, Particles
from maple_gym.preferences.inference.priors import Prior
from maple_gym.preferences.inference.smc import sample_posterior


@dataclass(frozen=True, eq=False)
class Belief:
    """A preference stays in the scales of its home, the place where it began, wherever it is used.

    Nothing is computed until it is needed.

    Attributes:
        concepts: Those of the place where it is used.
        ratios: They turn weights at home into weights here.
        stated: Weights at home that stand in for the posterior's mean, as a saved file's do.
    """

    concepts: Sequence[Concept]
    ratios: Floats
    prior: Prior
    likelihood: Likelihood
    answers: Sequence[Answer]
    decisions: Sequence[Decision]
    seed: Sequence[int]
    stated: Floats | None = None

    @cached_property
    def particles(self) -> Particles:
        """At home."""
        differences = Differences.of([query for query, _ in self.answers], len(self.concepts))
        choices = np.array([CHOICES.index(told.choice) for _, told in self.answers], np.int64)
        rng = np.random.default_rng(self.seed)
        decisions = [one.as_options(self.ratios) for one in self.decisions if len(one.options) > 1]
        return sample_posterior(
            self.prior, self.likelihood, differences.rescaled(self.ratios), choices, rng, decisions
        )

    @cached_property
    def home_weights(self) -> Floats:
        if self.stated is not None:
            return self.stated
        return _unit(self.particles.weights.mean(axis=1, dtype=np.float64))

    @cached_property
    def weights(self) -> Floats:
        return _unit(self.home_weights * self.ratios)

    @cached_property
    def samples(self) -> Floats:
        """(particles, concepts)"""
        return _unit(self.particles.weights.T * self.ratios)

    def intervals(self, probability: float) -> dict[str, tuple[float, float]]:
        """The shortest, since a central one would hold more than it claims of a weight at 0."""
        check_share("probability", probability)
        ordered = np.sort(self.samples, axis=0)
        span = math.ceil(round(float(probability), 7) * len(ordered)) - 1
        lows = (ordered[span:] - ordered[: len(ordered) - span]).argmin(axis=0)
        return {
            concept.name: (float(ordered[low, k]), float(ordered[low + span, k]))
            for k, (concept, low) in enumerate(zip(self.concepts, lows, strict=True))
        }


def varying_in_either(home: Sequence[Concept], here: Sequence[Concept]) -> Bools:
    """The concepts that an answer may tell about. If none does, all are alike in that."""
    fixed = np.array([a.constant and b.constant for a, b in zip(home, here, strict=True)])
    return ~fixed | fixed.all()


def _unit(weights: Floats) -> Floats:
    return weights / np.linalg.norm(weights, axis=-1, keepdims=True)
