"""Continuous actions for a discrete environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorActionWrapper, VectorEnv
from gymnasium.vector.utils import batch_space

from maple_gym.core.errors import InputError


class ContinuousActions(gym.ActionWrapper[Any, Any, Any], RecordConstructorArgs):
    """Give a discrete environment, single or vector, the `Box` of actions that SAC needs.

    The agent gives each discrete action a score from -1 to 1, and the highest is taken.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorContinuousActions(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.action_space = _score_space(env.action_space)

    def action(self, action: Any) -> Any:
        return _decoded(action, self.action_space, self.env.action_space)


class VectorContinuousActions(VectorActionWrapper[Any, Any, Any, Any]):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self.single_action_space = _score_space(env.single_action_space)
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    def actions(self, actions: Any) -> Any:
        return _decoded(actions, self.action_space, self.env.single_action_space)


def _score_space(space: gym.Space[Any]) -> spaces.Box:
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"ContinuousActions needs Discrete actions, not {space}.")
    return spaces.Box(-1, 1, (int(space.n),), np.float32)


def _decoded(action: Any, space: gym.Space[Any], discrete: Any) -> Any:
    scores = np.asarray(action)
    # Agents that rescale their output can overshoot a bound by a rounding error.
    if scores.shape != space.shape or not (np.abs(scores) <= 1 + 1e-5).all():
        raise InputError(f"The action {scores.tolist()!s:.80} is outside {space}.")
    return argmax_action(scores, discrete)


def argmax_action(scores: Any, discrete: Any) -> Any:
    """Return the action of the `Discrete` space that has the highest score, for each row."""
    return discrete.start + scores.argmax(axis=-1)
