"""A wrapper that shows the agent the weights, so that one policy can learn every preference."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import random_weights
from maple_gym.core.errors import InputError
from maple_gym.core.stack import ResetOptions, ResetResult, StepResult, rows_to_reset, task_of
from maple_gym.wrappers.reward_wrapper import RewardWrapper, VectorRewardWrapper


class _RandomWeights:
    observed_weights: Floats  # (environments, concepts), for the episodes under way

    def _extend_space(self, env: Any, space: gym.Space[Any], size: int) -> spaces.Box:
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

    def _sample(self, rows: Bools, seed: Any = None) -> None:
        if seeds := [one for one in np.ravel([seed]).tolist() if one is not None]:
            self._rng = np.random.default_rng([len(self._concepts), *seeds])
        if count := int(rows.sum()):
            self.observed_weights[rows] = random_weights(self._concepts, self._rng, count)

    def _with_weights(self, observations: Floats) -> Floats:
        return np.concatenate([observations, self.observed_weights], axis=1, dtype=np.float32)


class ObservedWeights(_RandomWeights, RewardWrapper):
    """Sample weights for each episode, reward by them, and append them to the observation.

    Use it in place of `LearnedReward`, on a single or a vector environment. `agents.specialize`
    turns the agent that trains on it into any one person's.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorObservedWeights(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.observation_space = self._extend_space(env, env.observation_space, 1)

    def reset(self, *, seed: int | None = None, options: ResetOptions = None) -> ResetResult:
        observation, info = super().reset(seed=seed, options=options)
        self._sample(np.ones(1, np.bool_), seed)
        return self._with_weights(observation[None])[0], info

    def _step_with_reward(self, action: Any) -> StepResult:
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = float(self.observed_weights[0] @ info["concepts"]) + info["task_reward"]
        return self._with_weights(observation[None])[0], reward, terminated, truncated, info


class VectorObservedWeights(_RandomWeights, VectorRewardWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env, same_step=False)
        space = self._extend_space(env, env.single_observation_space, env.num_envs)
        self.single_observation_space = space
        self.observation_space = batch_space(space, env.num_envs)
        self._ended = np.zeros(env.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: ResetOptions = None) -> ResetResult:
        rows = rows_to_reset(options, self.num_envs)
        observations, info = super().reset(seed=seed, options=options)
        self._sample(rows, seed)
        self._ended = self._ended & ~rows
        return self._with_weights(observations), info

    def _step_with_reward(self, actions: Any) -> StepResult:
        observations, _, terminated, truncated, info = self.env.step(actions)
        self._sample(self._ended)
        self._ended = terminated | truncated
        terms = self.observed_weights * info.get("concepts", 0.0)
        rewards = terms.sum(axis=1, dtype=np.float64) + info.get("task_reward", 0.0)
        return self._with_weights(observations), rewards, terminated, truncated, info
