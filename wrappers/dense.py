"""A wrapper whose reward is a fitted function of each step."""

from typing import Any, Protocol

import numpy as np
from gymnasium.vector import VectorEnv

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.errors import InputError
from maple_gym.core.stack import ResetOptions, ResetResult, StepResult, task_of
from maple_gym.wrappers.reward_wrapper import RewardMixin, RewardWrapper, VectorRewardWrapper


class StepReward(Protocol):
    """A reward for each step, as `agents.trex` and `agents.learn_from_comparisons` fit."""

    @property
    def concepts(self) -> tuple[Concept, ...]: ...

    def __call__(self, observations: Any, actions: Any, concepts: Floats) -> Floats:
        """Return a batch of steps' rewards, without task reward. `observations` precede them."""


class _FittedReward(RewardMixin):
    def _set_reward(self, reward: StepReward) -> None:
        if not callable(reward):
            raise InputError(
                "DenseReward takes what agents.trex gives. For weights, use LearnedReward."
            )
        if task_of(self.env).concepts != reward.concepts:
            raise InputError(
                "That reward was fitted in an environment with other concepts or scales."
            )
        self._reward = reward

    def reset(self, *, seed: Any = None, options: ResetOptions = None) -> ResetResult:
        observation, info = super().reset(seed=seed, options=options)
        self._previous = np.array(observation)
        return observation, info


class DenseReward(_FittedReward, RewardWrapper):
    """Reward each step with `reward(observation, action, concepts) + info["task_reward"]`.

    `env` may be a single or a vector environment.
    """

    def __new__(cls, env: Any = None, reward: Any = None) -> Any:
        if isinstance(env, VectorEnv):
            return VectorDenseReward(env, reward)
        return super().__new__(cls)

    def __init__(self, env: Any, reward: StepReward) -> None:
        super().__init__(env, reward=reward)
        self._set_reward(reward)

    def _step_with_reward(self, action: Any) -> StepResult:
        observation, _, terminated, truncated, info = self.env.step(action)
        (reward,) = self._reward(self._previous[None], np.array([action]), info["concepts"][None])
        self._previous = np.array(observation)
        return observation, float(reward) + info["task_reward"], terminated, truncated, info


class VectorDenseReward(_FittedReward, VectorRewardWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], reward: StepReward) -> None:
        super().__init__(env, same_step=False)
        self._set_reward(reward)

    def _step_with_reward(self, actions: Any) -> StepResult:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        rewards = 0 * rewards
        if "concepts" in info:
            fitted = self._reward(self._previous, np.asarray(actions), info["concepts"])
            rewards = (fitted + info["task_reward"]) * info["_concepts"]
        self._previous = observations.copy()
        return observations, rewards, terminated, truncated, info
