"""The posterior over weights at one moment, and its summaries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import Concept, scale_ratios
from maple_gym.core.errors import check_share
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import CHOICES, Answer
from maple_gym.preferences.inference import likelihoods
from maple_gym.preferences.inference.priors import PriorDistribution
from maple_gym.preferences.inference.smc import Evidence, sample_posterior
from maple_gym.preferences.pairs import Belief, Differences, Pairs


@dataclass(frozen=True, eq=False)
class Posterior(Belief):
    """The Bayesian reward model. Nothing is computed until it is needed.

    It is inferred in the scales in which learning began, and converted for use elsewhere, so that
    physical trade-offs stay the same.

    Attributes:
        concepts: The concepts of the task in which it is used.
        original_concepts: The same concepts, with the scales in which learning began.
        stated: Weights in the original scales that stand in for the mean, as a saved file's do.
    """

    concepts: Sequence[Concept]
    original_concepts: Sequence[Concept]
    prior: PriorDistribution
    likelihood: likelihoods.Likelihood
    answers: Sequence[Answer]
    decisions: Sequence[Decision]
    seed: Sequence[int]
    stated: Floats | None = None

    @cached_property
    def ratios(self) -> Floats:
        """The factors that turn weights in the original scales into weights here."""
        return scale_ratios(self.original_concepts, self.concepts)

    @cached_property
    def particles(self) -> likelihoods.Particles:
        """Samples in the original scales."""
        evidence = Evidence(
            Pairs.of([q for q, _ in self.answers], len(self.concepts)).rescaled(self.ratios),
            np.array([CHOICES.index(told.choice) for _, told in self.answers], np.int64),
            varying_in_either(self.original_concepts, self.concepts),
            [
                likelihoods.Options.of(one, self.ratios)
                for one in self.decisions
                if len(one.options) > 1
            ],
        )
        rng = np.random.default_rng(self.seed)
        return sample_posterior(self.prior, self.likelihood, evidence, rng)

    @cached_property
    def original_weights(self) -> Floats:
        if self.stated is not None:
            return self.stated
        return _unit(self.particles.weights.mean(axis=1, dtype=np.float64))

    @cached_property
    def weights(self) -> Floats:
        return _unit(self.original_weights * self.ratios)

    @cached_property
    def samples(self) -> Floats:
        """(particles, concepts) Equally likely weights, of unit length."""
        return _unit(self.particles.weights.T * self.ratios)

    def intervals(self, probability: float) -> dict[str, tuple[float, float]]:
        """Return shortest intervals. A central one would hold too much of a weight at 0."""
        check_share("probability", probability)
        ordered = np.sort(self.samples, axis=0)
        span = math.ceil(round(float(probability), 7) * len(ordered)) - 1
        lows = (ordered[span:] - ordered[: len(ordered) - span]).argmin(axis=0)
        return {
            concept.name: (float(ordered[low, k]), float(ordered[low + span, k]))
            for k, (concept, low) in enumerate(zip(self.concepts, lows, strict=True))
        }

    def utilities(self, trajectories: Sequence[Trajectory], samples: int | None = None) -> Floats:
        totals = Differences.totals_of(trajectories, len(self.concepts)).rescaled(self.ratios)
        return totals.margins(self.particles.thinned(samples).weights)

    def margins(self, pairs: Pairs, samples: int | None = None) -> Floats:
        return pairs.rescaled(self.ratios).margins(self.particles.thinned(samples).weights)

    def probabilities(self, pairs: Pairs, samples: int | None = None) -> Floats:
        particles = self.particles.thinned(samples)
        return likelihoods.probabilities(self.likelihood, pairs.rescaled(self.ratios), particles)


def varying_in_either(one: Sequence[Concept], other: Sequence[Concept]) -> Bools:
    """Say which concepts an answer may tell about. If none varies, all count as varying."""
    fixed = np.array([a.constant and b.constant for a, b in zip(one, other, strict=True)])
    return ~fixed | fixed.all()


def _unit(weights: Floats) -> Floats:
    return weights / np.linalg.norm(weights, axis=-1, keepdims=True)
