"""An ensemble of reward networks on observations and actions, fitted to compared segments."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from maple_gym.agents.reward_learning.ranking import FIRST_WINS, choice_loss
from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.trajectory import Trajectory, step_inputs
from maple_gym.preferences.feedback import Answer, Query
from maple_gym.preferences.inference.likelihoods import BETA

# Reward for one of the networks' units. Their sums are the logits, as in the papers, and the task
# reward then counts as it does for a person of the usual β.
UNIT = 1 / BETA[0]
LEARNING_RATE, WEIGHT_DECAY, PAIRS_A_BATCH = 3e-3, 0.1, 32
FITTED = 0.97  # the accuracy on the answers at which PEBBLE stops
CROPS = (0.7, 0.9)  # of a segment, as QPA takes 35 to 45 steps of 50


class _Pair(NamedTuple):
    first: Tensor  # (steps, inputs + 1) The task reward is last.
    second: Tensor
    first_wins: float


class NeuralReward:
    """`DenseReward` takes it. It is paid besides the task reward, which is known.

    Args:
        members: Of the ensemble, whose mean is the reward.
        discount: Of a segment's later steps, in the Bradley–Terry model.
        lapse: How often the person is taken to answer at random.
        bootstrap: Whether each member has its own resample of the answers.
        crop_from: Pairs of segments that both have this length are cropped at random.
    """

    def __init__(
        self,
        concepts: tuple[Concept, ...],
        inputs: int,
        action_space: Any,
        rng: np.random.Generator,
        *,
        members: int = 3,
        width: int = 64,
        discount: float = 1.0,
        lapse: float = 0.0,
        bootstrap: bool = False,
        crop_from: int | None = None,
    ) -> None:
        self.concepts, self._space, self._rng = concepts, action_space, rng
        self._discount, self._lapse = discount, lapse
        self._bootstrap, self._crop_from = bootstrap, crop_from
        self._centre, self._spread = torch.zeros(inputs), torch.ones(inputs)
        self._layers = [
            _layer(members, *sizes, rng) for sizes in pairwise([inputs, width, width, 1])
        ]
        parameters = [parameter for layer in self._layers for parameter in layer]
        self._optimizer = torch.optim.AdamW(
            parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        self._pairs: list[_Pair] = []
        self._counts = torch.zeros(members, 0)  # how often each member has each pair

    @torch.no_grad()
    def __call__(self, observations: Any, actions: Any, concepts: Any = None) -> Floats:
        inputs = torch.from_numpy(step_inputs(observations, actions, self._space))
        means = [self._outputs(some).mean(dim=0) for some in inputs.split(8192)]
        return UNIT * torch.cat(means).numpy()

    def utility(self, trajectory: Trajectory) -> float:
        rewards = self(trajectory.observations[:-1], trajectory.actions)
        return float(rewards.sum() + trajectory.task_reward)

    @torch.no_grad()
    def logits(self, queries: Sequence[Query]) -> Tensor:
        """(members, queries) For the first."""
        return self._margins([self._pair(query) for query in queries])

    def learn(self, answers: Sequence[Answer], updates: int) -> None:
        """Add these to the earlier answers, and fit them all. A skip is no evidence."""
        new = [
            self._pair(q, FIRST_WINS[told.choice]) for q, told in answers if told.choice != "skip"
        ]
        if new and not self._pairs:
            steps = torch.cat([side[:, :-1] for pair in new for side in pair[:2]])
            self._centre, self._spread = steps.mean(dim=0), steps.std(dim=0) + 0.1
        shape = (len(self._counts), len(new))
        counts = self._rng.poisson(1, shape) if self._bootstrap else np.ones(shape)
        self._pairs += new
        self._counts = torch.cat([self._counts, torch.tensor(counts).float()], dim=1)
        while self._pairs and updates > 0:
            order = self._rng.permutation(len(self._pairs))
            batches = np.array_split(order, -(-len(order) // PAIRS_A_BATCH))
            updates -= len(batches)
            if np.mean([self._update(batch.tolist()) for batch in batches]) > FITTED:
                break

    def _update(self, batch: list[int]) -> float:
        """Returns the accuracy, in which a tie counts as right."""
        pairs, counts = [self._cropped(self._pairs[k]) for k in batch], self._counts[:, batch]
        margins, wins = self._margins(pairs), torch.tensor([pair.first_wins for pair in pairs])
        self._optimizer.zero_grad()
        (counts * choice_loss(margins, wins, self._lapse)).mean().backward()
        self._optimizer.step()
        return float((counts * (margins * (wins - 0.5) >= 0)).sum() / counts.sum().clamp(min=1))

    def _margins(self, pairs: Sequence[_Pair]) -> Tensor:
        segments = [side for pair in pairs for side in pair[:2]]
        steps, lengths = torch.cat(segments), torch.tensor([len(side) for side in segments])
        owners = torch.repeat_interleave(lengths)
        times = torch.arange(len(steps)) - (lengths.cumsum(0) - lengths)[owners]
        rewards = (self._outputs(steps[:, :-1]) + steps[:, -1] / UNIT) * self._discount**times
        totals = torch.zeros(len(rewards), len(segments)).index_add(1, owners, rewards)
        return totals[:, ::2] - totals[:, 1::2]

    def _outputs(self, inputs: Tensor) -> Tensor:
        """(members, steps)"""
        *hidden, (head, offset) = self._layers
        layer = ((inputs - self._centre) / self._spread).expand(len(head), -1, -1)
        for weight, bias in hidden:
            layer = nn.functional.leaky_relu_(torch.baddbmm(bias, layer, weight))
        return torch.baddbmm(offset, layer, head).squeeze(2)

    def _pair(self, query: Query, first_wins: float = 0.5) -> _Pair:
        def rows(one: Trajectory) -> Tensor:
            inputs = step_inputs(one.observations[:-1], one.actions, self._space)
            return torch.from_numpy(np.column_stack([inputs, one.steps.task_rewards])).float()

        return _Pair(rows(query.first), rows(query.second), first_wins)

    def _cropped(self, pair: _Pair) -> _Pair:
        """A shorter segment is a whole episode, whose ending no crop may lose."""
        if not (whole := len(pair.first)) == len(pair.second) == self._crop_from:
            return pair
        length = max(round(whole * self._rng.uniform(*CROPS)), 1)
        one, other = self._rng.integers(whole - length + 1, size=2)
        return pair._replace(first=pair.first[one:][:length], second=pair.second[other:][:length])


def _layer(members: int, inputs: int, outputs: int, rng: np.random.Generator) -> list[Tensor]:
    """The weights and the biases, drawn as `nn.Linear` draws them."""
    draws = (rng.uniform(-1, 1, (members, rows, outputs)) / inputs**0.5 for rows in (inputs, 1))
    return [torch.tensor(draw, dtype=torch.float32, requires_grad=True) for draw in draws]
