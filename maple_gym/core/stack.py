"""Looking through a stack of vector wrappers, as `Env.get_wrapper_attr` does for a single one."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from maple_gym.core.arrays import Bools
from maple_gym.core.errors import InputError

# By name, since importing the second needs a package that few have.
NOT_PLAIN = {"DictInfoToList", "ArrayConversion"}


def layers_of(env: Any) -> Iterator[Any]:
    """Yield each wrapper of a single or a vector environment from the outside in, and then it."""
    while isinstance(env, gym.Wrapper | VectorWrapper):
        yield env
        env = env.env
    yield env


def check_plain(user: str, envs: VectorEnv[Any, Any, Any]) -> None:
    """Refuse a stack whose steps are not NumPy's arrays with one `info` dictionary."""
    for layer in layers_of(envs):
        if NOT_PLAIN & {kind.__name__ for kind in type(layer).__mro__}:
            raise InputError(
                f"{user} reads NumPy's arrays and one info dictionary, which "
                f"{type(layer).__name__} converts. Leave that out, or apply it last."
            )


def rows_to_reset(envs: VectorEnv[Any, Any, Any], options: Mapping[str, Any] | None) -> Bools:
    """Read the mask of a reset. Do so first, since Gymnasium's own layers pop it."""
    return np.array((options or {}).get("reset_mask", np.ones(envs.num_envs)), np.bool_)


def holder_of(envs: VectorEnv[Any, Any, Any], name: str) -> Any:
    """The outermost layer that has the attribute, or else the innermost."""
    while isinstance(envs, VectorWrapper) and not hasattr(envs, name):
        envs = envs.env
    return envs


def action_masks(envs: VectorEnv[Any, Any, Any]) -> Bools:
    holder = holder_of(envs, "action_masks")
    native = hasattr(holder, "action_masks")
    return np.asarray(holder.action_masks() if native else holder.call("action_masks"))
