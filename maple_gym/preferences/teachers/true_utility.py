"""What a simulated person truly wants, which the concepts may capture only in part."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, require
from maple_gym.core.concept import Concept
from maple_gym.core.trajectory import Trajectory, check_box, step_inputs
from maple_gym.preferences.queries.pool import Pool

WORST = 2.0  # standard deviations, beyond which a step is disliked no more


@dataclass(frozen=True, eq=False)
class HiddenReward:
    """A dislike of steps that lie far along one direction in observation and action."""

    actions: gym.Space[Any]
    centre: Floats
    direction: Floats
    size: float = 1.0

    @classmethod
    def drawn(cls, pool: Pool, weights: Floats, strength: float, rng: np.random.Generator) -> Self:
        """Draw one whose unexplained part moves a pair `strength` times as far as `weights` do."""
        task = require(pool.trajectories[0].task, Playable, "A hidden taste")
        with closing(task.fresh_env()) as env:
            check_box("A hidden taste", env.observation_space)
        steps = np.vstack(
            [
                step_inputs(t.observations[:-1], t.actions, env.action_space)
                for t in pool.trajectories
            ]
        )
        direction = rng.normal(size=steps.shape[1]) / (steps.std(axis=0) + 0.1)
        for half in np.split(
            np.arange(len(direction)), [gym.spaces.flatdim(env.observation_space)]
        ):
            direction[half] /= np.std(steps[:, half] @ direction[half]) or 1.0  # they count alike
        hidden_reward = cls(env.action_space, steps.mean(axis=0), direction / 2**0.5)

        gaps = pool.gaps(np.array([hidden_reward.along(one).sum() for one in pool.trajectories]))
        known = np.column_stack(pool.differences)
        unexplained = np.linalg.norm(gaps - known @ np.linalg.lstsq(known, gaps)[0])
        size = strength * np.linalg.norm(pool.differences.concepts @ weights) / (unexplained or 1)
        return replace(hidden_reward, size=float(size))

    def __call__(self, observations: Any, actions: Any) -> Floats:
        """Return each step's reward, which is never above 0, so that circling cannot pay."""
        far = (step_inputs(observations, actions, self.actions) - self.centre) @ self.direction
        return -self.size * far.clip(0, WORST)

    def along(self, trajectory: Trajectory) -> Floats:
        return self(trajectory.observations[:-1], trajectory.actions)


@dataclass(frozen=True, eq=False)
class TrueUtility:
    """A person's weights, and any hidden reward. `DenseReward` takes it as the true reward."""

    concepts: tuple[Concept, ...]
    weights: Floats
    hidden_reward: HiddenReward | None = None

    def __call__(self, observations: Any, actions: Any, concepts: Floats) -> Floats:
        """Return each step's reward, without the task reward."""
        return concepts @ self.weights + (
            self.hidden_reward(observations, actions) if self.hidden_reward else 0
        )

    def utility(self, trajectory: Trajectory, memory: float = 1.0) -> float:
        """Return Σₜ memory^(T − t) rₜ, so that with `memory` below 1 the last steps count most."""
        if self.hidden_reward is None and memory == 1:
            return float(trajectory.concepts @ self.weights + trajectory.task_reward)
        steps = trajectory.steps
        worths = steps.concepts @ self.weights + steps.task_rewards
        worths += self.hidden_reward.along(trajectory) if self.hidden_reward else 0
        return float(worths[::-1] @ memory ** np.arange(len(worths)))
