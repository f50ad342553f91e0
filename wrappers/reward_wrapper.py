"""Base classes for wrappers that compute the reward from a step's `info`."""

import warnings
from typing import Any

import gymnasium as gym
from gymnasium import wrappers
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper

from maple_gym.core.arrays import Bools
from maple_gym.core.errors import InputError, MapleWarning
from maple_gym.core.stack import ResetOptions, action_masks, check_numpy, layers_of, rows_to_reset
from maple_gym.wrappers.custom.concepts import WithConcepts
from maple_gym.wrappers.episode_statistics import Recorders, is_recorder, warn_of_remote_recorders

REWARD_TRANSFORMS = (
    gym.RewardWrapper,
    gym.vector.VectorRewardWrapper,
    wrappers.NormalizeReward,
    wrappers.vector.NormalizeReward,
)


class RewardMixin:
    """The `reset` and `step` of single and vector reward wrappers.

    A subclass implements `_step_with_reward`. Episode recorders inside it are given its returns.
    """

    env: Any
    _recorders: Recorders | None

    def reset(self, *, seed: Any = None, options: ResetOptions = None) -> Any:
        if recorders := self._recorders:
            recorders.returns[rows_to_reset(options, len(recorders.returns))] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        if self._recorders is None:
            return self._step_with_reward(action)
        return self._recorders.record(self._step_with_reward, action)

    def _step_with_reward(self, action: Any, /) -> Any:
        raise NotImplementedError


class RewardWrapper(RewardMixin, gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A single environment's reward wrapper, which `gym.make` can rebuild from `arguments`."""

    def __init__(self, env: gym.Env[Any, Any], **arguments: Any) -> None:
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **arguments)
        gym.Wrapper.__init__(self, env)
        inside = _recorders_in(env, type(self).__name__)
        self._recorders = Recorders([], [inside]) if inside else None


class VectorRewardWrapper(RewardMixin, VectorWrapper[Any, Any, Any]):
    """A vector environment's reward wrapper. `same_step` says if it allows same-step resets."""

    def __init__(self, env: VectorEnv[Any, Any, Any], *, same_step: bool = True) -> None:
        super().__init__(env)
        name, batch = type(self).__name__.removeprefix("Vector"), env.unwrapped
        check_numpy(name, env)
        rows: list[list[Any]] = [[] for _ in range(env.num_envs)]
        if isinstance(batch, SyncVectorEnv):
            rows = [_recorders_in(row, name) for row in batch.envs]
        warn_of_remote_recorders(batch, name)
        inside = _recorders_in(env, name)
        self._recorders = Recorders(inside, rows) if inside or any(rows) else None
        if not same_step and env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            raise InputError(f"{name} needs autoreset_mode left at its default.")

    def action_masks(self) -> Bools:
        """Return the environment's action masks, which Gymnasium's vector wrappers hide."""
        return action_masks(self.env)


def _recorders_in(env: Any, wrapper_name: str) -> list[Any]:
    """Return the recorders in `env` that see no reward, and warn of transforms that see none."""
    unrewarded: list[Any] = []
    for layer in layers_of(env):
        if isinstance(layer, WithConcepts):  # inside which the reward is the user's own
            break
        unrewarded = [] if isinstance(layer, RewardMixin) else [*unrewarded, layer]
    for layer in unrewarded:
        if isinstance(layer, REWARD_TRANSFORMS):
            message = f"{type(layer).__name__} has no effect inside {wrapper_name}. Put it outside."
            warnings.warn(message, MapleWarning, stacklevel=4)
    return list(filter(is_recorder, unrewarded))
