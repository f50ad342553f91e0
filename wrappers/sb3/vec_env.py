"""Stable-Baselines3's vector interface over Gymnasium's."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.errors import InputError
from maple_gym.core.simulation.vector import BatchEnv
from maple_gym.core.stack import action_masks, check_numpy, holder_of
from maple_gym.wrappers.sb3.infos import Endings, Infos, by_row, select_rows
from maple_gym.wrappers.sb3.partial_resets import allow_row_resets


class SB3VecEnv(VecEnv):
    """A Gymnasium vector environment as a `VecEnv`, which logs episodes as SB3's `Monitor` does.

    SB3 expects an ended episode to restart in the same step, so each step resets just those rows.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        batch = getattr(envs, "unwrapped", None)
        if not isinstance(batch, BatchEnv | SyncVectorEnv | AsyncVectorEnv):
            raise InputError(
                f"to_sb3 takes a vector environment from gym.make_vec that can reset single rows, "
                f"not {envs!r}. Stable-Baselines3 takes a single environment as it is."
            )
        if (mode := envs.metadata["autoreset_mode"]) is AutoresetMode.SAME_STEP:
            raise InputError(
                "to_sb3 restarts episodes itself. Leave autoreset_mode at its default."
            )
        is_manual = mode is AutoresetMode.DISABLED
        if isinstance(batch, AsyncVectorEnv) and not batch.shared_memory and not is_manual:
            raise InputError(  # its workers would reset each row a second time
                "Without shared memory, to_sb3 needs AsyncVectorEnv's autoreset_mode='Disabled'."
            )
        check_numpy("to_sb3", envs)
        allow_row_resets(envs)
        self.envs = envs
        self._start_time = time.time()
        self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.int64)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise InputError("Every environment of a batch must have the same reset options.")
        seeds: Any = self._seeds
        observations, info = self.envs.reset(seed=seeds, options=self._options[0] or None)
        self.reset_infos = by_row(info, self.num_envs)
        self._returns[:] = self._lengths[:] = 0
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.advance(self._actions)
        return observations, rewards, ended, infos.dictionaries

    def advance(self, actions: Any) -> tuple[Any, Floats, Bools, Infos]:
        """Step as `step` does, but leave `info` as arrays, so that no Python runs for each row."""
        observations, rewards, terminated, truncated, info = self.envs.step(actions)
        self._returns += rewards
        self._lengths += 1
        ended = terminated | truncated
        rows = ended.nonzero()[0]
        totals = self._returns[rows], self._lengths[rows]
        endings = Endings(rows, select_rows(observations, rows), ~terminated[rows], *totals)
        if len(rows):
            self._returns[rows] = self._lengths[rows] = 0
            observations, _ = self.envs.reset(options={"reset_mask": ended})
        infos = Infos(self.num_envs, info, endings, time.time() - self._start_time)
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Any]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        holder = holder_of(self.envs, attr_name)
        if _in_each_row(holder, attr_name):
            return self._select(holder.get_attr(attr_name), indices)
        return self._select([getattr(holder, attr_name)] * self.num_envs, indices)

    def has_attr(self, attr_name: str) -> bool:
        holder = holder_of(self.envs, attr_name)
        if _in_each_row(holder, attr_name):  # asking a worker for what it lacks would end it
            return all(holder.call("has_wrapper_attr", attr_name))
        return hasattr(holder, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        holder = holder_of(self._whole_batch(indices), attr_name)
        if _in_each_row(holder, attr_name):
            holder.set_attr(attr_name, [value] * self.num_envs)
        else:
            setattr(holder, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method in each row, or just once if it is the batch's, as `set_weights` is."""
        if method_name == "action_masks":
            return self._select(action_masks(self.envs), indices)
        holder = holder_of(self._whole_batch(indices), method_name)
        if _in_each_row(holder, method_name):
            return list(holder.call(method_name, *args, **kwargs))
        return [getattr(holder, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return self._select([wrapper_class is Monitor] * self.num_envs, indices)

    def _select(self, values: Any, indices: VecEnvIndices) -> list[Any]:
        return [values[row] for row in self._get_indices(indices)]

    def _whole_batch(self, indices: VecEnvIndices) -> VectorEnv[Any, Any, Any]:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise InputError(f"A batch changes as a whole, not only at indices={indices!r}.")
        return self.envs


def _in_each_row(holder: Any, name: str) -> bool:
    return isinstance(holder, SyncVectorEnv | AsyncVectorEnv) and not hasattr(holder, name)
