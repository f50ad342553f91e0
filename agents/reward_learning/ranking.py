"""Learning from ranked episodes and from answers, in PyTorch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

FIRST_WINS = {"first": 1.0, "second": 0.0, "equal": 0.5}


def choice_loss(margins: Tensor, first_wins: Tensor | float, lapse: float = 0.0) -> Tensor:
    """Return the cross-entropy of P(first) = lapse / 2 + (1 − lapse) σ(margin)."""
    logs = logsigmoid(torch.stack([margins, -margins]))
    if lapse:
        logs = torch.logaddexp(logs + math.log(1 - lapse), logs.new_tensor(math.log(lapse / 2)))
    return -(first_wins * logs[0] + (1 - first_wins) * logs[1])


@dataclass(frozen=True)
class Ranked:
    """Episodes that are compared within groups, each of which shares a start.

    Attributes:
        episodes: (steps,) The episode that each step belongs to.
        groups: (episodes,) The group of each episode, numbered from 0.
        utilities: (episodes,) What each episode is worth.
    """

    episodes: Tensor
    groups: Tensor
    utilities: Tensor

    def batches(self, groups: int) -> Iterator[tuple[Tensor, "Ranked"]]:
        """Yield shuffled batches of so many groups, as their steps' indices and their ranking."""
        count = int(self.groups.max()) + 1
        turns = torch.randperm(count, device=self.groups.device)[self.groups] // groups
        for turn in range(int(turns.max()) + 1):
            chosen = turns == turn
            steps = chosen[self.episodes].nonzero().squeeze(1)
            episodes = (chosen.cumsum(0) - 1)[self.episodes[steps]]
            yield steps, Ranked(episodes, self.groups[chosen], self.utilities[chosen])

    def margins(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Return the lead of each pair's better episode, in summed `scores` and in utility."""
        totals = scores.new_zeros(len(self.groups)).index_add(0, self.episodes, scores)
        gaps = self.utilities[:, None] - self.utilities
        paired = (self.groups[:, None] == self.groups).triu(diagonal=1)
        signs = torch.where(gaps < 0, -1, 1)
        return ((totals[:, None] - totals) * signs)[paired], gaps.abs()[paired]
