"""Weights as part of the observation, so that one policy can learn every preference."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import random_weights
from maple_gym.core.errors import InputError
from maple_gym.core.stack import rows_to_reset, task_of
from maple_gym.wrappers.reward_wrapper import Paying, Result, VectorPaying


class _Drawing:
    """What the single and the vector wrapper share.

    Attributes:
        observed_weights: (environments, concepts) Those of the episodes under way.
    """

    def _prepare(self, env: Any, space: gym.Space[Any], size: int) -> spaces.Box:
        if not (isinstance(space, spaces.Box) and len(space.shape) == 1):
            raise InputError(
                f"ObservedWeights appends to a vector, not to {space}. Apply Gymnasium's "
                "FlattenObservation first."
            )
        self._concepts, self._rng = task_of(env).concepts, np.random.default_rng()
        self.observed_weights = np.zeros((size, len(self._concepts)), np.float32)
        ones = np.ones(len(self._concepts))
        low, high = (np.append(*ends) for ends in ((space.low, -ones), (space.high, ones)))
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def _draw(self, which: Bools, seed: Any = None) -> None:
        if seeds := [one for one in np.ravel([seed]).tolist() if one is not None]:
            self._rng = np.random.default_rng([len(self._concepts), *seeds])
        if count := int(which.sum()):
            self.observed_weights[which] = random_weights(self._concepts, self._rng, count)

    def _shown(self, observations: Floats) -> Floats:
        return np.concatenate([observations, self.observed_weights], axis=1, dtype=np.float32)


class ObservedWeights(_Drawing, Paying):
    """Draws a person for each episode, rewards as they would, and shows the agent their weights.

    It takes the place of `LearnedReward`, for a single or a vector environment.
    `agents.specialize` turns the agent that trains on it into any one person's.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorObservedWeights(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        Paying.__init__(self, env)
        self.observation_space = self._prepare(env, env.observation_space, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        self._draw(np.ones(1, np.bool_), seed)
        return self._shown(observation[None])[0], info

    def _paid_step(self, action: Any) -> Result:
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = float(self.observed_weights[0] @ info["concepts"]) + info["task_reward"]
        return self._shown(observation[None])[0], reward, terminated, truncated, info


class VectorObservedWeights(_Drawing, VectorPaying):
    """What `ObservedWeights` gives for a vector environment."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        if env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            raise InputError("ObservedWeights needs autoreset_mode left at its default.")
        space = self._prepare(env, env.single_observation_space, env.num_envs)
        self.single_observation_space = space
        self.observation_space = batch_space(space, env.num_envs)
        self._ended = np.zeros(env.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        which = rows_to_reset(self, options)
        observations, info = super().reset(seed=seed, options=options)
        self._draw(which, seed)
        self._ended = self._ended & ~which
        return self._shown(observations), info

    def _paid_step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, _, terminated, truncated, info = self.env.step(actions)
        self._draw(self._ended)
        self._ended = terminated | truncated
        worth = (self.observed_weights * info.get("concepts", 0.0)).sum(axis=1, dtype=np.float64)
        rewards = worth + info.get("task_reward", 0.0)
        return self._shown(observations), rewards, terminated, truncated, info
