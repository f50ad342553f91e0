"""Looking through a stack of vector wrappers, as `Env.get_wrapper_attr` does for a single one."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from maple_gym.core.arrays import Bools
from maple_gym.core.capabilities import Playable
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


def find_task(env: Any) -> Playable | None:
    """Do as `task_of` does, but return None where there is no task."""
    env = holder_of(env, "task")
    vector: Any = env if isinstance(env, VectorWrapper) else getattr(env, "unwrapped", env)
    try:
        if isinstance(env, gym.Env):
            found = env.get_wrapper_attr("task")
        else:  # batches of single environments, Gymnasium's and SB3's, hand out attributes
            found = vector.get_attr("task")[0] if _has_rows(vector) else vector.task
    except AttributeError:
        return None
    return cast(Playable, found) if hasattr(found, "concepts") else None


def task_of(env: Any) -> Playable:
    """Find the task behind any stack of wrappers: single, vector or Stable-Baselines3's."""
    if (task := find_task(env)) is None:
        raise InputError(
            f"{env!r} reports no concepts. Pass a maple-gym environment, or give this one some "
            "with maple_gym.wrappers.WithConcepts."
        )
    return task


def owns_task(layer: Any) -> bool:
    """Say whether this very wrapper gives the task, as `WithConcepts` does."""
    return "task" in vars(layer) or hasattr(type(layer), "task")


def _has_rows(envs: Any) -> bool:
    """Say whether a batch's environments have tasks. Asking a worker for one it lacks ends it."""
    if hasattr(envs, "call"):
        return all(envs.call("has_wrapper_attr", "task"))
    return hasattr(envs, "has_attr") and envs.has_attr("task")
