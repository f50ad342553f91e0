"""What the EM can estimate: exponential families, whose data are rows of statistics that add up."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import gammaln

from maple_gym.core.arrays import Floats

BORROWED = 1.0  # steps


class Family(Protocol):
    """`totals` are (components, statistics)."""

    @property
    def noise(self) -> Floats:
        """(statistics,) The `log_terms` of the uniform component."""

    def log_terms(self, totals: Floats) -> Floats:
        """The M-step. A row of statistics times these is its log-likelihood under the fit."""

    def log_evidence(self, totals: Floats) -> Floats:
        """(components,) The likelihood of those data, averaged over the prior."""


@dataclass(frozen=True)
class Kernels:
    """Statistics are counts of transitions, and `pseudocounts` (actions, states, states)."""

    pseudocounts: Floats

    @property
    def noise(self) -> Floats:
        return np.full(self.pseudocounts.size, -np.log(self.pseudocounts.shape[-1]))

    def leaning_to(self, totals: Floats) -> "Kernels":
        """With a little of these counts in the prior, for the rows that one kind seldom reaches."""
        counts = totals.reshape(self.pseudocounts.shape)
        steps = counts.sum(axis=-1, keepdims=True)
        return Kernels(self.pseudocounts + counts * BORROWED / (steps + BORROWED))

    def posterior(self, totals: Floats) -> Floats:
        """(components, actions, states, states) Each row's Dirichlet parameters."""
        return totals.reshape(-1, *self.pseudocounts.shape) + self.pseudocounts

    def means(self, totals: Floats) -> Floats:
        return (counts := self.posterior(totals)) / counts.sum(axis=-1, keepdims=True)

    def log_terms(self, totals: Floats) -> Floats:
        return np.log(self.means(totals)).reshape(totals.shape)

    def log_evidence(self, totals: Floats) -> Floats:
        return (_log_beta(self.posterior(totals)) - _log_beta(self.pseudocounts)).sum(axis=(1, 2))


@dataclass(frozen=True)
class Gaussian:
    """In one dimension, with noise that is uniform from `low` to `high`.

    The prior is normal-inverse-gamma: worth a hundredth of a value in the middle for the mean, and
    two values for a deviation of a tenth of the range.
    """

    low: float
    high: float

    @classmethod
    def spanning(cls, values: Floats) -> Self:
        return cls(float(np.min(values)), float(np.max(values)))

    def statistics(self, values: Floats) -> Floats:
        """(values, 3) 1, x and x², where x runs from −1 to 1 over the range."""
        return np.vander((np.asarray(values) - self._middle) / self._radius, 3, increasing=True)

    def moments(self, totals: Floats) -> tuple[Floats, Floats]:
        """(components,) The means, and the standard deviations."""
        _, mean, shape, scale = self._posterior(totals)
        return self._middle + self._radius * mean, self._radius * np.sqrt(scale / shape)

    @property
    def noise(self) -> Floats:
        return np.array([-np.log(2), 0, 0])

    def log_terms(self, totals: Floats) -> Floats:
        _, mean, shape, scale = self._posterior(totals)
        variance = scale / shape
        constant = -(np.log(2 * np.pi * variance) + mean**2 / variance) / 2
        return np.column_stack([constant, mean / variance, -0.5 / variance])

    def log_evidence(self, totals: Floats) -> Floats:
        def normalizer(totals: Floats) -> Floats:
            weight, _, shape, scale = self._posterior(totals)
            return gammaln(shape) - shape * np.log(scale) - np.log(weight) / 2

        return normalizer(totals) - normalizer(0 * totals) - totals[:, 0] / 2 * np.log(2 * np.pi)

    def _posterior(self, totals: Floats) -> tuple[Floats, ...]:
        count, total, squares = totals.T
        mean = total / (weight := count + 0.01)
        return weight, mean, 1 + count / 2, 0.2**2 + (squares - total * mean) / 2

    @property
    def _middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def _radius(self) -> float:
        return (self.high - self.low) / 2 or 1.0


def _log_beta(counts: Floats) -> Floats:
    return gammaln(counts).sum(axis=-1) - gammaln(counts.sum(axis=-1))
