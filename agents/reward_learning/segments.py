"""An agent's episodes to ask about, and pairs of segments from any episodes."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.agents.policy import actions_of, masks_for, policy_of
from maple_gym.core.rollout import rollout, rollouts
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Trajectory, distinct
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.queries.sources import Groups

STARTS, PLAYS = 2, 4  # side by side


def play_episodes(
    agent: Any, envs: Sequence[gym.Env[Any, Any]], rng: np.random.Generator
) -> list[list[Trajectory]]:
    """Let the agent explore as it does in training, `PLAYS` times from each start."""
    task, space = task_of(envs[0]), envs[0].action_space
    starts = [start for _ in envs[::PLAYS] for start in [task.random_start(rng)] * PLAYS]

    def policy(seen: Any) -> Any:
        if agent.use_sde and rng.random() < 1 / max(agent.sde_sample_freq, 1):
            agent.policy.reset_noise(len(seen))
        return actions_of(agent, seen, space, deterministic=False)

    if masks_for(agent, envs[0])() is None:
        episodes = rollouts(envs, policy, starts)
    else:  # an action mask belongs to one environment
        masked = policy_of(agent, envs[0], deterministic=False)
        episodes = [rollout(envs[0], masked, start) for start in starts]
    return [episodes[first : first + PLAYS] for first in range(0, len(episodes), PLAYS)]


def random_pairs(
    groups: Groups, count: int, length: int, same_start: bool, rng: np.random.Generator
) -> list[Query]:
    """Draw pairs of segments. No pair comes twice, so there may be fewer than `count`.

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
