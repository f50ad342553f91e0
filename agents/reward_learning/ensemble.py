"""An ensemble of reward networks on observations and actions, fitted to compared segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from maple_gym.agents.reward_learning.losses import Loss, LossBatch, segment_returns
from maple_gym.agents.reward_learning.ranking import FIRST_WINS
from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Trajectory, step_inputs
from maple_gym.preferences.feedback import Answer
from maple_gym.preferences.pairs import USUAL_BETA, Belief

# The reward for one of the networks' units. Their sums are the logits, as in the papers, and the
# task reward then counts as it does for a person of the usual β.
UNIT = 1 / USUAL_BETA
LEARNING_RATE, WEIGHT_DECAY, PAIRS_A_BATCH = 3e-3, 0.1, 32
FITTED = 0.97  # the accuracy on the answers at which PEBBLE stops
CROPS = (0.7, 0.9)  # of a segment, as QPA takes 35 to 45 steps of 50


class TrainableReward(Belief, Protocol):
    """A deep method's reward model. A subclass writes `utilities`, `__call__` and `learn`."""

    def __call__(self, observations: Any, actions: Any, concepts: Any = None) -> Floats:
        """Return each step's reward, without the task reward, which is known."""

    def learn(self, answers: Sequence[Answer]) -> None:
        """Add these answers to the earlier ones, and fit them all."""

    def utility(self, trajectory: Trajectory) -> float:
        """Return the trajectory's undiscounted return, the task reward included."""
        rewards = self(trajectory.observations[:-1], trajectory.actions)
        return float(rewards.sum() + trajectory.task_reward)


@runtime_checkable
class RewardFactory(Protocol):
    """What makes a new reward model for each training run."""

    def __call__(
        self, envs: VectorEnv[Any, Any, Any], loss: Loss, rng: np.random.Generator, /
    ) -> TrainableReward: ...


@dataclass(frozen=True)
class EnsembleConfig:
    """The `RewardFactory` of a `RewardEnsemble`. `DeepMethod` says what each setting means."""

    members: int = 3
    width: int = 64
    discount: float = 1.0
    bootstrap: bool = False
    crop: bool = False
    segment: int = 50
    updates: int = 200

    def __call__(
        self, envs: VectorEnv[Any, Any, Any], loss: Loss, rng: np.random.Generator
    ) -> "RewardEnsemble":
        return RewardEnsemble(self, envs, loss, rng)


class _Pair(NamedTuple):
    first: Tensor  # (steps, inputs + 1), with the task reward last
    second: Tensor
    label: float


class RewardEnsemble(TrainableReward):
    """Networks of two hidden layers, whose mean is the reward. `DenseReward` takes it."""

    def __init__(
        self,
        config: EnsembleConfig,
        envs: VectorEnv[Any, Any, Any],
        loss: Loss,
        rng: np.random.Generator,
    ) -> None:
        self.concepts, self._space = task_of(envs).concepts, envs.single_action_space
        self._config, self._loss, self._rng = config, loss, rng
        inputs = spaces.flatdim(envs.single_observation_space) + spaces.flatdim(self._space)
        self._centre, self._spread = torch.zeros(inputs), torch.ones(inputs)
        sizes = pairwise([inputs, config.width, config.width, 1])
        self._layers = [_layer(config.members, *size, rng) for size in sizes]
        parameters = [parameter for layer in self._layers for parameter in layer]
        self._optimizer = torch.optim.AdamW(
            parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        self._pairs: list[_Pair] = []
        self._counts = torch.zeros(config.members, 0)  # how often each member has each pair

    @torch.no_grad()
    def __call__(self, observations: Any, actions: Any, concepts: Any = None) -> Floats:
        inputs = torch.from_numpy(step_inputs(observations, actions, self._space))
        means = [self._outputs(some).mean(dim=0) for some in inputs.split(8192)]
        return UNIT * torch.cat(means).numpy()

    @torch.no_grad()
    def utilities(self, trajectories: Sequence[Trajectory], samples: int | None = None) -> Floats:
        returns = segment_returns(*self._rewards([*map(self._steps, trajectories)]))
        return UNIT * returns.T.double().numpy()

    def learn(self, answers: Sequence[Answer]) -> None:
        """Add these answers to the earlier ones, and fit them all. A skip is no evidence."""
        new = [
            _Pair(self._steps(query.first), self._steps(query.second), FIRST_WINS[told.choice])
            for query, told in answers
            if told.choice != "skip"
        ]
        if new and not self._pairs:
            steps = torch.cat([side[:, :-1] for pair in new for side in pair[:2]])
            self._centre, self._spread = steps.mean(dim=0), steps.std(dim=0) + 0.1
        shape, updates = (len(self._counts), len(new)), self._config.updates
        counts = self._rng.poisson(1, shape) if self._config.bootstrap else np.ones(shape)
        self._pairs += new
        self._counts = torch.cat([self._counts, torch.tensor(counts).float()], dim=1)
        while self._pairs and updates > 0:
            order = self._rng.permutation(len(self._pairs))
            batches = np.array_split(order, -(-len(order) // PAIRS_A_BATCH))
            updates -= len(batches)
            if np.mean([self._update(batch.tolist()) for batch in batches]) > FITTED:
                break

    def _update(self, which: list[int]) -> float:
        """Take one gradient step, and return the accuracy, in which a tie counts as right."""
        pairs, counts = [self._cropped(self._pairs[k]) for k in which], self._counts[:, which]
        rewards, lengths = self._rewards([side for pair in pairs for side in pair[:2]])
        batch = LossBatch(rewards, lengths, torch.tensor([pair.label for pair in pairs]))
        if (losses := self._loss(batch)).shape != counts.shape:
            raise InputError(f"A loss must have the shape (members, pairs), not {losses.shape}.")
        self._optimizer.zero_grad()
        (counts * losses).mean().backward()
        self._optimizer.step()
        is_right = batch.margins * (batch.labels - 0.5) >= 0
        return float((counts * is_right).sum() / counts.sum().clamp(min=1))

    def _rewards(self, segments: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return a `LossBatch`'s rewards, γᵗ (network + task reward), and the segments' lengths."""
        steps, lengths = torch.cat([*segments]), torch.tensor([len(one) for one in segments])
        times = torch.arange(len(steps)) - (lengths.cumsum(0) - lengths).repeat_interleave(lengths)
        rewards = self._outputs(steps[:, :-1]) + steps[:, -1] / UNIT
        return rewards * self._config.discount**times, lengths

    def _outputs(self, inputs: Tensor) -> Tensor:
        """Return the (members, steps) outputs of all networks at once."""
        *hidden, (head, offset) = self._layers
        layer = ((inputs - self._centre) / self._spread).expand(len(head), -1, -1)
        for weight, bias in hidden:
            layer = nn.functional.leaky_relu_(torch.baddbmm(bias, layer, weight))
        return torch.baddbmm(offset, layer, head).squeeze(2)

    def _steps(self, one: Trajectory) -> Tensor:
        inputs = step_inputs(one.observations[:-1], one.actions, self._space)
        return torch.from_numpy(np.column_stack([inputs, one.steps.task_rewards])).float()

    def _cropped(self, pair: _Pair) -> _Pair:
        """Crop two full segments. A shorter one is a whole episode, whose ending must stay."""
        whole = self._config.segment
        if not (self._config.crop and len(pair.first) == len(pair.second) == whole):
            return pair
        length = max(round(whole * self._rng.uniform(*CROPS)), 1)
        one, other = self._rng.integers(whole - length + 1, size=2)
        return pair._replace(first=pair.first[one:][:length], second=pair.second[other:][:length])


def _layer(members: int, inputs: int, outputs: int, rng: np.random.Generator) -> list[Tensor]:
    """Draw the weights and the biases as `nn.Linear` does."""
    draws = (rng.uniform(-1, 1, (members, rows, outputs)) / inputs**0.5 for rows in (inputs, 1))
    return [torch.tensor(draw, dtype=torch.float32, requires_grad=True) for draw in draws]
