"""Reward redistribution: a reward for each step, from concepts that score whole trajectories.

It uses the ranking loss of T-REX (Brown et al. 2019), whence the name `trex`. The method "t-rex",
which learns from a person's comparisons, is one of the `DEEP_METHODS`.
"""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from maple_gym.agents.reward_learning.ranking import Ranked, choice_loss
from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, require
from maple_gym.core.concept import (
    TYPICAL_DIFFERENCE,
    Concept,
    Weights,
    spread_within,
    weight_vector,
)
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.random_policies import random_walks
from maple_gym.core.system.devices import seeded
from maple_gym.core.trajectory import Trajectory, by_start, check_box, step_inputs
from maple_gym.preferences.added import split_added, with_totals
from maple_gym.preferences.learner import Maple

WIDTH, UPDATES, GROUPS_A_BATCH = 64, 1000, 16
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.1
STEP_SIZE = 0.05  # the network's unit, as a share of what trajectories typically differ by


@dataclass(frozen=True, eq=False)
class RedistributedReward:
    """The environment's own concepts at their weights, and a network for the added ones.

    Attributes:
        accuracy: The share of pairs from starts left out of the fit that the network ranks as the
            added concepts do.
    """

    concepts: tuple[Concept, ...]
    accuracy: float
    _weights: Floats
    _space: gym.Space[Any]
    _network: nn.Module
    _unit: float

    def __call__(self, observations: Any, actions: Any, concepts: Floats) -> Floats:
        with torch.no_grad():
            learned = self._network(_inputs(observations, actions, concepts, self._space))
        return concepts @ self._weights + self._unit * learned.numpy()


def trex(
    learner: Maple,
    weights: Weights | None = None,
    *,
    trajectories: Iterable[Trajectory] | None = None,
    starts: int = 500,
    seed: int = 0,
) -> RedistributedReward:
    """Spread the worth of a learner's added concepts over the steps that earn it.

    Give the result to `DenseReward`. Training then scores no trajectory, and asks no model.

    Args:
        weights: Weights to use in place of the learner's.
        trajectories: What to rank, each against those of its start. By default they are the task's
            alternatives and some random walks, from so many `starts`.
    """
    check_count("starts", starts, 2)
    task, added = split_added(learner.task)
    base = require(task, Playable, "trex")
    vector = learner.weight_vector if weights is None else weight_vector(weights, learner.concepts)
    known = len(base.concepts)
    if not (added and vector[known:].any()):
        raise InputError(
            "No added concept has any weight, so LearnedReward is already dense, and exact."
        )
    with closing(base.fresh_env()) as env:
        check_box("trex", env.observation_space)
        if trajectories is None:
            trajectories = _varied(base, env, starts, np.random.default_rng(seed))
    groups = [group for group in by_start(trajectories) if len(group) > 1]
    if len(groups) < 2:
        raise InputError("trex needs at least two starts, each with two different trajectories.")
    ranked = [with_totals(learner.task, group) for group in groups]
    worths = [
        np.array([one.concepts[known:] @ vector[known:] for one in group]) for group in ranked
    ]
    spread = float(spread_within(worths)) or 1.0

    cut = max(len(groups) // 10, 1)
    left_out, kept = (
        _as_tensors(groups[some], [worth / spread for worth in worths[some]], env.action_space)
        for some in (slice(cut), slice(cut, None))
    )
    with seeded(seed):
        network = _fitted(*kept)
        accuracy = _accuracy(network, *left_out)
    unit = STEP_SIZE * spread
    return RedistributedReward(
        base.concepts, accuracy, vector[:known], env.action_space, network, unit
    )


def _varied(
    task: Playable, env: gym.Env[Any, Any], starts: int, rng: np.random.Generator
) -> list[Trajectory]:
    trajectories = []
    for _ in range(starts):
        start = task.random_start(rng)
        trajectories += task.alternatives(start, rng) + random_walks(env, start, rng)
    return trajectories


def _fitted(inputs: Tensor, ranked: Ranked) -> nn.Module:
    """Minimize Bradley–Terry's cross-entropy, with soft labels that also set the scale."""
    layers = [nn.Linear(inputs.shape[1], WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Linear(WIDTH, 1), nn.Flatten(0))
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, UPDATES)
    epochs = (ranked.batches(GROUPS_A_BATCH) for _ in range(UPDATES))
    for steps, batch in islice(chain.from_iterable(epochs), UPDATES):
        margins, gaps = batch.margins(STEP_SIZE * network(inputs[steps]))
        optimizer.zero_grad()
        choice_loss(margins, gaps.sigmoid()).mean().backward()
        optimizer.step()
        schedule.step()
    return network


@torch.no_grad()
def _accuracy(network: nn.Module, inputs: Tensor, ranked: Ranked) -> float:
    pairs = (batch.margins(network(inputs[steps])) for steps, batch in ranked.batches(1))
    return torch.cat([margins[gaps > 1e-6] > 0 for margins, gaps in pairs]).float().mean().item()


def _as_tensors(
    groups: Sequence[Sequence[Trajectory]], worths: Sequence[Floats], space: gym.Space[Any]
) -> tuple[Tensor, Ranked]:
    every = [one for group in groups for one in group]
    steps = [_inputs(one.observations[:-1], one.actions, one.step_concepts, space) for one in every]
    episodes, numbers = (
        torch.repeat_interleave(torch.tensor([*map(len, whole)])) for whole in (steps, groups)
    )
    return torch.cat(steps), Ranked(episodes, numbers, torch.tensor(np.hstack(worths)).float())


def _inputs(observations: Any, actions: Any, concepts: Floats, space: gym.Space[Any]) -> Tensor:
    columns = [step_inputs(observations, actions, space), concepts / TYPICAL_DIFFERENCE]
    return torch.from_numpy(np.hstack(columns, dtype=np.float32))
