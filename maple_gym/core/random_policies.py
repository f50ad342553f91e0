"""Random policies that differ from one another.

Actions drawn afresh at every step average out, and make all episodes look alike. A persistent
policy has a few actions of its own, and repeats each for a while (sticky actions).
"""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from maple_gym.core.rollout import Policy, rollout
from maple_gym.core.trajectory import Start, Trajectory

ACTION_COUNTS = (2, 3, 5, 20)  # how many actions a persistent policy has
PERSISTENCE = (0.0, 0.5, 0.8, 0.95)  # the chance of repeating the last action


def uniform(space: gym.Space[Any], rng: np.random.Generator) -> Policy:
    space = copy.deepcopy(space)
    space.seed(int(rng.integers(2**31)))
    return lambda _: space.sample()


def persistent_policy(space: gym.Space[Any], rng: np.random.Generator) -> Policy:
    draw = uniform(space, rng)
    actions = [draw(None) for _ in range(rng.choice(ACTION_COUNTS))]
    if isinstance(space, spaces.Box):
        zero, amplitude = np.clip(0, space.low, space.high), min(1.0, rng.uniform(0, 1.5))
        actions = [(zero + amplitude * (one - zero)).astype(space.dtype) for one in actions]
    persistence, action = rng.choice(PERSISTENCE), actions[0]

    def act(_: Any) -> Any:
        nonlocal action
        if rng.random() >= persistence:
            action = actions[int(rng.random() * len(actions))]
        return action

    return act


def random_walks(
    env: gym.Env[Any, Any], start: Start, rng: np.random.Generator, count: int = 2
) -> list[Trajectory]:
    """Return rollouts of persistent policies, which show a learner steps that no planner takes."""
    return [rollout(env, persistent_policy(env.action_space, rng), start) for _ in range(count)]
