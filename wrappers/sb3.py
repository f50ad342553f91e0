"""Stable-Baselines3's vector interface over Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from maple_gym.core.errors import InputError
from maple_gym.core.vector import BatchEnv
from maple_gym.wrappers.stack import action_masks, holder_of


class SB3VecEnv(VecEnv):
    """SB3 wants an ended episode restarted in the same step, so this resets just those rows."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(
            getattr(envs, "unwrapped", None), BatchEnv | SyncVectorEnv | AsyncVectorEnv
        ):
            raise InputError(
                f"to_sb3 takes a vector environment from gym.make_vec that can reset single rows, "
                f"not {envs!r}. Stable-Baselines3 takes a single environment as it is."
            )
        if envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            raise InputError(
                "to_sb3 restarts episodes itself. Leave autoreset_mode at its default."
            )
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise InputError("Every environment of a batch must have the same reset options.")
        seeds: Any = self._seeds
        observations, info = self.envs.reset(seed=seeds, options=self._options[0] or None)
        self.reset_infos = self._rows(info)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        ended, infos = terminated | truncated, self._rows(info)
        if ended.any():
            for row in np.flatnonzero(ended):
                infos[row]["terminal_observation"] = observations[row].copy()
                infos[row]["TimeLimit.truncated"] = bool(truncated[row] and not terminated[row])
            observations, _ = self.envs.reset(options={"reset_mask": ended})
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[Any]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        holder = holder_of(self.envs, attr_name)
        if _in_each_row(holder, attr_name):
            return self._some(holder.get_attr(attr_name), indices)
        return self._some([getattr(holder, attr_name)] * self.num_envs, indices)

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
        """A method of the batch, such as `set_weights`, is called once for all rows."""
        if method_name == "action_masks":
            return self._some(action_masks(self.envs), indices)
        holder = holder_of(self._whole_batch(indices), method_name)
        if _in_each_row(holder, method_name):
            return list(holder.call(method_name, *args, **kwargs))
        return [getattr(holder, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return self._some([False] * self.num_envs, indices)

    def _some(self, values: Any, indices: VecEnvIndices) -> list[Any]:
        return [values[row] for row in self._get_indices(indices)]

    def _whole_batch(self, indices: VecEnvIndices) -> VectorEnv[Any, Any, Any]:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise InputError(f"A batch changes as a whole, not only at indices={indices!r}.")
        return self.envs

    def _rows(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        """Gymnasium has an array a key, and under `_key` the rows that have it."""
        rows: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key, values in info.items():
            if not key.startswith("_"):
                values = self._rows(values) if isinstance(values, dict) else values
                for row in np.flatnonzero(info.get(f"_{key}", np.ones(len(rows)))).tolist():
                    rows[row][key] = values[row]
        return rows


def _in_each_row(holder: Any, name: str) -> bool:
    return isinstance(holder, SyncVectorEnv | AsyncVectorEnv) and not hasattr(holder, name)
