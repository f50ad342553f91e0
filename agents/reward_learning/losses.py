"""The losses by which a neural reward model is fitted to compared segments."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor

from maple_gym.agents.reward_learning.ranking import choice_loss


@dataclass(frozen=True)
class LossBatch:
    """Compared segments, with the rewards that each member of an ensemble predicts for them.

    Attributes:
        rewards: (members, steps) Discounted and in logits, with the task reward. The segments lie
            end to end, each pair's first before its second.
        lengths: (2 × pairs,) The number of steps in each segment.
        labels: (pairs,) 1 if the person chose the first, 0 if the second, and 0.5 for a tie.
    """

    rewards: Tensor
    lengths: Tensor
    labels: Tensor

    @property
    def margins(self) -> Tensor:
        """(members, pairs) The first segment's return less the second's."""
        returns = segment_returns(self.rewards, self.lengths)
        return returns[:, ::2] - returns[:, 1::2]

    @property
    def step_rewards(self) -> list[tuple[Tensor, Tensor]]:
        """Each pair's two (members, steps) tensors of rewards."""
        segments = self.rewards.split(self.lengths.tolist(), dim=1)
        return list(zip(segments[::2], segments[1::2], strict=True))


@runtime_checkable
class Loss(Protocol):
    """What a likelihood is to a Bayesian method, in PyTorch so that it has a gradient."""

    def __call__(self, batch: LossBatch, /) -> Tensor:
        """Return the (members, pairs) losses, whose mean is minimized."""


@dataclass(frozen=True)
class CrossEntropy:
    """The cross-entropy of P(first) = lapse / 2 + (1 − lapse) σ(margin) (Christiano et al.)."""

    lapse: float = 0.0

    def __call__(self, batch: LossBatch) -> Tensor:
        return choice_loss(batch.margins, batch.labels, self.lapse)


def segment_returns(rewards: Tensor, lengths: Tensor) -> Tensor:
    """Sum (members, steps) rewards into (members, segments) returns."""
    returns = torch.zeros(len(rewards), len(lengths))
    return returns.index_add(1, torch.repeat_interleave(lengths), rewards)
