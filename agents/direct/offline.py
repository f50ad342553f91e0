"""A policy straight from data, with no reward and no further steps: cloning, and DPO."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor

from maple_gym.agents.reward_learning.ranking import FIRST_WINS, choice_loss
from maple_gym.core.system.devices import seeded
from maple_gym.core.trajectory import Trajectory, check_arrays
from maple_gym.preferences.feedback import Answer

CLONING_UPDATES, CLONING_RATE, STEPS_A_BATCH = 1000, 3e-3, 256
DPO_UPDATES, DPO_RATE, PAIRS_A_BATCH = 300, 1e-3, 32


def clone(
    env: gym.Env[Any, Any], demonstrations: Sequence[Trajectory], seed: int = 0
) -> ActorCriticPolicy:
    """Behavioural cloning: make the demonstrated actions likely. `policy_of` takes the result."""
    check_arrays("Cloning", env.observation_space)
    with seeded(seed):
        shape = {"pi": [64, 64], "vf": []}
        policy = ActorCriticPolicy(env.observation_space, env.action_space, lambda _: 0.0, shape)
    if demonstrations:
        (seen, actions), rng = _steps(demonstrations), np.random.default_rng(seed)

        def loss() -> Tensor:
            rows = rng.integers(len(seen), size=STEPS_A_BATCH)
            return -policy.get_distribution(seen[rows]).log_prob(actions[rows]).mean()

        _descend(policy, loss, CLONING_UPDATES, CLONING_RATE)
    return policy


@dataclass(frozen=True)
class Aligned:
    """A policy that DPO has moved from its reference."""

    policy: ActorCriticPolicy
    reference: ActorCriticPolicy
    beta: float

    @torch.no_grad()
    def utility(self, trajectory: Trajectory) -> float:
        """The reward that it implies."""
        return float(self.rewards([trajectory]))

    def rewards(self, trajectories: Sequence[Trajectory]) -> Tensor:
        """(trajectories,) β log π / π₀."""
        seen, actions = _steps(trajectories)
        with torch.no_grad():
            before = self.reference.get_distribution(seen).log_prob(actions)
        gains = self.policy.get_distribution(seen).log_prob(actions) - before
        owners = torch.repeat_interleave(torch.tensor([len(t.actions) for t in trajectories]))
        return self.beta * torch.zeros(len(trajectories)).index_add(0, owners, gains)


def align(
    env: gym.Env[Any, Any], answers: Sequence[Answer], beta: float = 1.0, seed: int = 0
) -> Aligned:
    """Offline DPO (Rafailov et al. 2023). As there, the reference clones what was preferred."""
    told = [(query, FIRST_WINS[f.choice]) for query, f in answers if f.choice != "skip"]
    policy = clone(env, [q.first if wins else q.second for q, wins in told], seed)
    aligned, rng = Aligned(policy, clone(env, ()), beta), np.random.default_rng(seed)
    aligned.reference.load_state_dict(policy.state_dict())

    def loss() -> Tensor:
        batch = [told[k] for k in rng.integers(len(told), size=PAIRS_A_BATCH)]
        rewards = aligned.rewards([one for q, _ in batch for one in (q.first, q.second)])
        return choice_loss(rewards[::2] - rewards[1::2], torch.tensor([w for _, w in batch])).mean()

    _descend(aligned.policy, loss, DPO_UPDATES if told else 0, DPO_RATE)
    return aligned


def _steps(trajectories: Sequence[Trajectory]) -> tuple[Tensor, Tensor]:
    seen = np.concatenate([one.observations[:-1] for one in trajectories])
    actions = np.concatenate([one.actions for one in trajectories])
    return torch.from_numpy(seen), torch.from_numpy(actions)


def _descend(
    policy: ActorCriticPolicy, loss: Callable[[], Tensor], updates: int, rate: float
) -> None:
    optimizer = torch.optim.Adam(policy.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    for _ in range(updates):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()
