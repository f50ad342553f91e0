"""Let a policy play an episode."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.errors import InputError
from maple_gym.core.task import task_of
from maple_gym.core.trajectory import Start, Trajectory, action_rows

Policy = Callable[[Any], Any]  # from an observation to an action
LONGEST_EPISODE = 20_000  # steps


def rollout(env: gym.Env[Any, Any], policy: Policy, start: Start | None = None) -> Trajectory:
    """Play until the episode ends: from `start`, or else from one that `env.np_random` draws."""
    task = task_of(env)
    check_replayable(env)
    start = task.random_start(env.np_random) if start is None else start
    observation, info = env.reset(options=start)
    actions, concepts, task_reward = [], np.zeros(len(task.concepts)), 0.0
    for _ in range(LONGEST_EPISODE):
        actions.append(policy(observation))
        observation, _, terminated, truncated, info = env.step(actions[-1])
        concepts += info["concepts"]
        task_reward += info["task_reward"]
        if terminated or truncated:
            success = bool(info["is_success"]) if "is_success" in info else None
            rows = action_rows(env.action_space, actions)
            return Trajectory(task, start, rows, concepts, task_reward, success)
    raise InputError(
        f"An episode of {task.id} did not end in {LONGEST_EPISODE:,} steps. Put "
        "gymnasium.wrappers.TimeLimit around the environment before giving it concepts."
    )


def check_replayable(env: gym.Env[Any, Any]) -> None:
    while isinstance(env, gym.Wrapper) and "task" not in vars(env):
        if env.action_space != env.env.action_space:
            raise InputError(
                f"A trajectory holds the task's own actions, and {type(env).__name__} changes "
                "them. Roll out the environment inside it; agents.policy_of converts an agent's."
            )
        env = env.env
