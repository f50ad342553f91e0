"""Behavioural cloning and offline DPO, which learn a policy from data and take no new steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from maple_gym.agents.reward_learning.ranking import FIRST_WINS, choice_loss
from maple_gym.core.system.devices import seeded
from maple_gym.core.trajectory import Trajectory, check_box
from maple_gym.preferences.feedback import Answer

CLONING_UPDATES, CLONING_LEARNING_RATE, STEPS_PER_BATCH = 1000, 3e-3, 256
DPO_UPDATES, DPO_LEARNING_RATE, PAIRS_PER_BATCH = 300, 1e-3, 32


def clone(
    env: gym.Env[Any, Any], demonstrations: Sequence[Trajectory], seed: int = 0
) -> ActorCriticPolicy:
    """Fit a policy by behavioural cloning, which minimizes −log π(a | s). `policy_of` takes it."""
    check_box("Cloning", env.observation_space)
    with seeded(seed):
        shape = {"pi": [64, 64], "vf": []}
        policy = ActorCriticPolicy(env.observation_space, env.action_space, lambda _: 0.0, shape)
    if demonstrations:
        (obs, actions), rng = _state_actions(demonstrations), np.random.default_rng(seed)

        def loss() -> Tensor:
            rows = rng.integers(len(obs), size=STEPS_PER_BATCH)
            return -policy.get_distribution(obs[rows]).log_prob(actions[rows]).mean()

        _minimize(policy, loss, CLONING_UPDATES, CLONING_LEARNING_RATE)
    return policy


@dataclass(frozen=True)
class Aligned:
    """A policy π that offline DPO has moved from its reference π₀."""

    policy: ActorCriticPolicy
    reference: ActorCriticPolicy
    beta: float

    @torch.no_grad()
    def utility(self, trajectory: Trajectory) -> float:
        """Return the reward that the policy implies for the trajectory."""
        return float(self.rewards([trajectory]))

    def rewards(self, trajectories: Sequence[Trajectory]) -> Tensor:
        """Return each trajectory's implicit reward, r = β Σ log π(a | s) / π₀(a | s)."""
        obs, actions = _state_actions(trajectories)
        with torch.no_grad():
            before = self.reference.get_distribution(obs).log_prob(actions)
        log_ratios = self.policy.get_distribution(obs).log_prob(actions) - before
        owners = torch.repeat_interleave(torch.tensor([len(t.actions) for t in trajectories]))
        return self.beta * torch.zeros(len(trajectories)).index_add(0, owners, log_ratios)


def align(
    env: gym.Env[Any, Any], answers: Sequence[Answer], beta: float = 1.0, seed: int = 0
) -> Aligned:
    """Fit a policy by offline DPO (Rafailov et al. 2023), minimizing −log σ(r(better) − r(worse)).

    As in that paper, the reference policy clones the preferred trajectories.
    """
    pairs = [(query, FIRST_WINS[f.choice]) for query, f in answers if f.choice != "skip"]
    policy = clone(env, [q.first if wins else q.second for q, wins in pairs], seed)
    aligned, rng = Aligned(policy, clone(env, ()), beta), np.random.default_rng(seed)
    aligned.reference.load_state_dict(policy.state_dict())

    def loss() -> Tensor:
        batch = [pairs[k] for k in rng.integers(len(pairs), size=PAIRS_PER_BATCH)]
        rewards = aligned.rewards([one for q, _ in batch for one in (q.first, q.second)])
        return choice_loss(rewards[::2] - rewards[1::2], torch.tensor([w for _, w in batch])).mean()

    _minimize(aligned.policy, loss, DPO_UPDATES if pairs else 0, DPO_LEARNING_RATE)
    return aligned


def _state_actions(trajectories: Sequence[Trajectory]) -> tuple[Tensor, Tensor]:
    obs = np.concatenate([one.observations[:-1] for one in trajectories])
    actions = np.concatenate([one.actions for one in trajectories])
    return torch.from_numpy(obs), torch.from_numpy(actions)


def _minimize(policy: nn.Module, loss: Callable[[], Tensor], updates: int, rate: float) -> None:
    optimizer = torch.optim.Adam(policy.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    for _ in range(updates):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()
