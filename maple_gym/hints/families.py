"""The EM fits exponential families, whose data are rows of sufficient statistics that add up."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import gammaln

from maple_gym.core.arrays import Floats

POOLED_STEPS = 1.0  # the weight of the pooled histories in each row's prior


class Family(Protocol):
    """A family has a conjugate prior. `totals` are summed statistics, (components, statistics)."""

    @property
    def noise(self) -> Floats:
        """The uniform component has these `log_terms`, of shape (statistics,)."""

    def log_terms(self, totals: Floats) -> Floats:
        """Do the M-step, and return η such that log p(x | component) = η · statistics(x)."""

    def log_evidence(self, totals: Floats) -> Floats:
        """Return each component's log marginal likelihood, log ∫ p(data | θ) p(θ) dθ."""


@dataclass(frozen=True)
class Kernels:
    """Each row of a transition kernel is Dirichlet–categorical, and the statistics are counts."""

    pseudocounts: Floats  # (actions, states, states)

    @property
    def noise(self) -> Floats:
        return np.full(self.pseudocounts.size, -np.log(self.pseudocounts.shape[-1]))

    def shrunk_to(self, totals: Floats) -> "Kernels":
        """Add a little of these counts to the prior, for rows that a cluster seldom reaches."""
        counts = totals.reshape(self.pseudocounts.shape)
        steps = counts.sum(axis=-1, keepdims=True)
        return Kernels(self.pseudocounts + counts * POOLED_STEPS / (steps + POOLED_STEPS))

    def posterior(self, totals: Floats) -> Floats:
        """Return each row's Dirichlet parameters, (components, actions, states, states)."""
        return totals.reshape(-1, *self.pseudocounts.shape) + self.pseudocounts

    def means(self, totals: Floats) -> Floats:
        return (counts := self.posterior(totals)) / counts.sum(axis=-1, keepdims=True)

    def log_terms(self, totals: Floats) -> Floats:
        return np.log(self.means(totals)).reshape(totals.shape)

    def log_evidence(self, totals: Floats) -> Floats:
        return (_log_beta(self.posterior(totals)) - _log_beta(self.pseudocounts)).sum(axis=(1, 2))


@dataclass(frozen=True)
class Gaussian:
    """This family is the Gaussian in one dimension, with uniform noise from `low` to `high`.

    The prior is normal-inverse-gamma: worth a hundredth of a value in the middle for the mean, and
    two values for a deviation of a tenth of the range.
    """

    low: float
    high: float

    @classmethod
    def spanning(cls, values: Floats) -> Self:
        return cls(float(np.min(values)), float(np.max(values)))

    def statistics(self, values: Floats) -> Floats:
        """Return 1, x and x² for each value, where x runs from −1 to 1 over the range."""
        return np.vander((np.asarray(values) - self._middle) / self._radius, 3, increasing=True)

    def moments(self, totals: Floats) -> tuple[Floats, Floats]:
        """Return each component's mean, and each one's standard deviation."""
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
