"""Reward from a function of each step."""

from typing import Any, Protocol

import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.errors import InputError
from maple_gym.core.stack import task_of
from maple_gym.wrappers.reward_wrapper import Paying, Result, VectorPaying


class StepReward(Protocol):
    """What `agents.trex` gives, and the reward of `agents.learn_from_comparisons`."""

    @property
    def concepts(self) -> tuple[Concept, ...]: ...

    def __call__(self, observations: Any, actions: Any, concepts: Floats) -> Floats:
        """For a batch of steps, from what was seen before each. It leaves out the task reward."""


def _checked(env: Any, reward: StepReward) -> StepReward:
    if not callable(reward):
        raise InputError(
            "DenseReward takes what agents.trex gives. For weights, use LearnedReward."
        )
    if task_of(env).concepts != reward.concepts:
        raise InputError("That reward was fitted in an environment with other concepts or scales.")
    return reward


class DenseReward(Paying):
    """Pays a fitted `reward` and the task reward, for a single or a vector environment."""

    def __new__(cls, env: Any = None, reward: Any = None) -> Any:
        return (
            VectorDenseReward(env, reward) if isinstance(env, VectorEnv) else super().__new__(cls)
        )

    def __init__(self, env: Any, reward: StepReward) -> None:
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, reward=reward)
        Paying.__init__(self, env)
        self._reward = _checked(env, reward)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        self._seen = np.array([observation])
        return observation, info

    def _paid_step(self, action: Any) -> Result:
        observation, _, terminated, truncated, info = self.env.step(action)
        (reward,) = self._reward(self._seen, np.array([action]), info["concepts"][None])
        self._seen = np.array([observation])
        return observation, float(reward) + info["task_reward"], terminated, truncated, info


class VectorDenseReward(VectorPaying):
    """What `DenseReward` gives for a vector environment."""

    def __init__(self, env: VectorEnv[Any, Any, Any], reward: StepReward) -> None:
        super().__init__(env)
        if env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            raise InputError("DenseReward needs autoreset_mode left at its default.")
        self._reward = _checked(env, reward)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        observations, info = super().reset(seed=seed, options=options)
        self._seen = observations.copy()
        return observations, info

    def _paid_step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        rewards = 0 * rewards
        if "concepts" in info:
            paid = self._reward(self._seen, np.asarray(actions), info["concepts"])
            rewards = (paid + info["task_reward"]) * info["_concepts"]
        self._seen = observations.copy()
        return observations, rewards, terminated, truncated, info
