"""Make environments from an id and options, as a command names them."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import SyncVectorEnv, VectorEnv

from maple_gym.core.errors import InputError, first_line, match_choice
from maple_gym.core.stack import task_of
from maple_gym.wrappers.added import AddedConcepts, VectorAddedConcepts


def make_single(env_id: str, options: Mapping[str, Any]) -> gym.Env[Any, Any]:
    """Make a single environment, and refuse one that reports no concepts."""
    if taken := options.keys() & inspect.signature(gym.make_vec).parameters:
        raise InputError(f"{taken.pop()} is not an option of the environment.")
    spec = spec_of(env_id)
    try:
        env = gym.make(spec, **options)
    except TypeError as error:
        if "unexpected keyword argument" not in str(error):
            raise
        raise InputError(f"{spec.id}: {first_line(error).split(' was raised from')[0]}.") from error
    task_of(env)
    return env


def make_batch(env: gym.Env[Any, Any], size: int) -> VectorEnv[Any, Any, Any]:
    """Make `size` environments like `env`: its native vector form, or else copies."""
    if isinstance(env, AddedConcepts) and native_spec(env.env):
        return VectorAddedConcepts(make_batch(env.env, size), env.task.added)
    if (spec := native_spec(env)) is None:
        return SyncVectorEnv([partial(deepcopy, env)] * size)
    return gym.make_vec(spec, size)


def native_spec(env: gym.Env[Any, Any]) -> EnvSpec | None:
    """Return the spec from which `gym.make_vec` makes the native vector form of `env`, if any."""
    spec = env.spec
    native = spec and spec.vector_entry_point and not spec.additional_wrappers
    return spec if native else None


def spec_of(env_id: str) -> EnvSpec:
    """Return the spec of a registered id, or of `module:Id` for one that the module registers."""
    module, _, name = env_id.rpartition(":")
    others = {key for key, spec in gym.registry.items() if "maple_gym" not in str(spec.entry_point)}
    if module:
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise InputError(f"{env_id} cannot be loaded: {first_line(error)}.") from error
    if name not in gym.registry:
        name = match_choice("environment", name, [key for key in gym.registry if key not in others])
    return gym.registry[name]
