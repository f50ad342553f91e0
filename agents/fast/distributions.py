"""Action distributions that never wait for the host, with the batch along the last axis.

Noise is drawn batch first, so that a seed gives the actions that it gives Stable-Baselines3.
"""

import math

import torch
from torch import Tensor

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
FORBIDDEN = -1e8  # the logit of a masked action, as in sb3-contrib


class Categorical:
    """Actions are (1, batch) floats, as they lie in a buffer."""

    def __init__(self, logits: Tensor, masks: Tensor) -> None:
        """`masks` has no rows where every action is allowed."""
        logits = logits.masked_fill(masks == 0, FORBIDDEN) if len(masks) else logits
        self._logs = logits.log_softmax(dim=0)

    def sample(self) -> Tensor:
        waits = self._logs.new_empty(self._logs.T.shape).exponential_()
        return (self._logs.exp() / waits.T).max(dim=0, keepdim=True).indices.float()

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._logs.gather(0, actions.long()).squeeze(0)

    def mean_entropy(self) -> Tensor:
        return (self._logs.softmax(dim=0) * self._logs).sum() / -self._logs.shape[1]


class Gaussian:
    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self._mean, self._log_std = mean, log_std

    def sample(self) -> Tensor:
        return self._shifted(self._noise())

    def squashed_sample(self) -> tuple[Tensor, Tensor]:
        """tanh of a sample, and its log density (Haarnoja et al. 2018, appendix C)."""
        noise = self._noise()
        actions = self._shifted(noise).tanh()
        stretch = (1 - actions.square() + 1e-6).log()
        return actions, (self._log_density(noise) - stretch).sum(dim=0)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_density((actions - self._mean) / self._log_std.exp()).sum(dim=0)

    def mean_entropy(self) -> Tensor:
        return (0.5 + LOG_ROOT_TWO_PI + self._log_std).sum(dim=0).mean()

    def _noise(self) -> Tensor:
        return self._mean.new_empty(self._mean.T.shape).normal_().T.contiguous()

    def _shifted(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self._mean, self._log_std.exp(), noise)

    def _log_density(self, noise: Tensor) -> Tensor:
        return -0.5 * noise.square() - LOG_ROOT_TWO_PI - self._log_std
