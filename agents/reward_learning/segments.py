"""Episodes to ask about, and pairs of segments from them."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.agents.policy import actions_of
from maple_gym.core.random_policies import random_walks
from maple_gym.core.rollout import rollouts
from maple_gym.core.stack import task_of
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory, distinct
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.queries.pool import task_pool

Groups = list[list[Trajectory]]  # each shares a start
STARTS, PLAYS = 2, 4  # side by side


def played(agent: Any, envs: Sequence[gym.Env[Any, Any]], rng: np.random.Generator) -> Groups:
    """The agent explores as it does in training, `PLAYS` times from each start."""
    task, space = task_of(envs[0]), envs[0].action_space
    starts = [start for _ in envs[::PLAYS] for start in [task.random_start(rng)] * PLAYS]

    def policy(seen: Any) -> Any:
        if agent.use_sde and rng.random() < 1 / max(agent.sde_sample_freq, 1):
            agent.policy.reset_noise(len(seen))
        return actions_of(agent, seen, space, deterministic=False)

    episodes = rollouts(envs, policy, starts)
    return [episodes[first : first + PLAYS] for first in range(0, len(episodes), PLAYS)]


def offline_episodes(task: Task, rng: np.random.Generator) -> Groups:
    """The Bayesian methods' pool, and random walks from its starts."""
    with closing(task.fresh_env()) as env:
        return [
            [*group, *random_walks(env, group[0].start, rng)] for group in task_pool(task).groups
        ]


def random_pairs(
    groups: Groups, count: int, length: int, same_start: bool, rng: np.random.Generator
) -> list[Query]:
    """No pair comes twice, so there may be fewer than `count`.

    With `same_start`, the two segments cover the same steps of episodes from one start.
    """
    groups = groups if same_start else [[one for group in groups for one in group]]
    groups = [group for group in map(distinct, groups) if len(group) > 1]
    drawn: dict[frozenset[Any], Query] = {}
    for _ in range(10 * count if groups else 0):
        group = groups[rng.integers(len(groups))]
        pair = [group[k] for k in rng.choice(len(group), 2, replace=False)]
        latest = [max(len(one.actions) - length, 0) for one in pair]
        firsts = (
            [rng.integers(min(latest) + 1)] * 2 if same_start else rng.integers(np.add(latest, 1))
        )
        cuts = list(zip(pair, map(int, firsts), strict=True))
        if (key := frozenset(cuts)) not in drawn:
            drawn[key] = Query(*(one.segment(first, length) for one, first in cuts))
        if len(drawn) == count:
            break
    return list(drawn.values())
