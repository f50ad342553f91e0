"""Training with the shipped settings, and summarizing the result, for other benchmarks."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym import agents
from maple_gym.wrappers import LearnedReward


def trained(
    name: str, env_id: str, wrap: Callable[[Any], Any], seed: int = 0, **options: Any
) -> tuple[Any, float]:
    """Return a trained agent and the seconds that it took. `wrap` adds the reward."""
    with closing(gym.make(env_id, **options)) as env:
        config = agents.recipe_for(name, wrap(env))
    with closing(gym.make_vec(env_id, config.num_envs, **options)) as envs:
        began = time.perf_counter()
        agent = agents.make(name, wrap(envs), seed=seed).learn(config.steps)
        return agent, time.perf_counter() - began


def paid_by(weights: Any) -> Callable[[Any], Any]:
    return lambda env: LearnedReward(env, weights)


def driving(runs: list[tuple[dict[str, dict[str, float]], float]]) -> str:
    """Summarize routing agents over seeds, from each run's evaluation summary and seconds."""
    arrived, gains = [rows["agent"]["success"] for rows, _ in runs], []
    for rows, _ in runs:
        ours, best, quickest = (rows[who]["cost"] for who in ("agent", "planner", "quickest"))
        gains.append((quickest - ours) / (quickest - best))
    return (
        f"arrives {min(arrived):.1%} to {max(arrived):.1%}, gain {min(gains):.0%} to "
        f"{max(gains):.0%}, {np.mean([seconds for _, seconds in runs]):.0f} s"
    )
