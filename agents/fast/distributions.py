"""Action distributions that never wait for the host, with the batch along the last axis.

Noise is drawn batch first, so that a seed gives the actions that it gives Stable-Baselines3.
"""

import math

import torch
from torch import Tensor

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
MASKED_LOGIT = -1e8  # the logit of a masked action, as in sb3-contrib


class Categorical:
    """A distribution over numbered actions, which are (1, batch) floats as in a buffer."""

    def __init__(self, logits: Tensor, masks: Tensor) -> None:
        """Take (actions, batch) logits and masks. Masks with no rows allow every action."""
        logits = logits.masked_fill(masks == 0, MASKED_LOGIT) if len(masks) else logits
        self._log_probs = logits.log_softmax(dim=0)

    def sample(self) -> Tensor:
        # argmax p / q with q ~ Exp(1), as in `torch.multinomial`
        noise = self._log_probs.new_empty(self._log_probs.T.shape).exponential_()
        return (self._log_probs.exp() / noise.T).max(dim=0, keepdim=True).indices.float()

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(0, actions.long()).squeeze(0)

    def mean_entropy(self) -> Tensor:
        return (self._log_probs.softmax(dim=0) * self._log_probs).sum() / -self._log_probs.shape[1]


class Gaussian:
    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self._mean, self._log_std = mean, log_std

    def sample(self) -> Tensor:
        return self._reparameterize(self._noise())

    def squashed_sample(self) -> tuple[Tensor, Tensor]:
        """Return a = tanh u, and log N(u) − Σ log(1 − a²) (Haarnoja et al. 2018, appendix C)."""
        noise = self._noise()
        actions = self._reparameterize(noise).tanh()
        log_jacobian = (1 - actions.square() + 1e-6).log()
        return actions, (self._log_density(noise) - log_jacobian).sum(dim=0)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_density((actions - self._mean) / self._log_std.exp()).sum(dim=0)

    def mean_entropy(self) -> Tensor:
        return (0.5 + LOG_ROOT_TWO_PI + self._log_std).sum(dim=0).mean()

    def _noise(self) -> Tensor:
        return self._mean.new_empty(self._mean.T.shape).normal_().T.contiguous()

    def _reparameterize(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self._mean, self._log_std.exp(), noise)

    def _log_density(self, noise: Tensor) -> Tensor:
        return -0.5 * noise.square() - LOG_ROOT_TWO_PI - self._log_std
