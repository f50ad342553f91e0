"""Let a policy play an episode."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.task import task_of
from maple_gym.core.trajectory import Start, Trajectory


def rollout(env: gym.Env[Any, Any], policy: Callable[[Any], Any], start: Start) -> Trajectory:
    """Play from `start` until the episode ends. `policy` maps an observation to an action."""
    task = task_of(env)
    observation, info = env.reset(options=start)
    actions, concepts, task_reward = [], np.zeros(len(task.concepts)), 0.0
    terminated = truncated = False
    while not (terminated or truncated):
        actions.append(policy(observation))
        observation, _, terminated, truncated, info = env.step(actions[-1])
        concepts += info["concepts"]
        task_reward += info["task_reward"]
    success = bool(info.get("is_success", False))
    return Trajectory(task, start, np.array(actions), concepts, task_reward, success)
