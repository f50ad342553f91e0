"""Look through a stack of wrappers, as `Env.get_wrapper_attr` does for a single environment."""

from collections.abc import Iterator
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from maple_gym.core.arrays import Bools
from maple_gym.core.capabilities import Playable
from maple_gym.core.errors import InputError

ResetOptions = dict[str, Any] | None
ResetResult = tuple[Any, dict[str, Any]]
StepResult = tuple[Any, Any, Any, Any, dict[str, Any]]

# By name, since importing the second needs a package that few have.
CONVERTING_WRAPPERS = {"DictInfoToList", "ArrayConversion"}


def layers_of(env: Any) -> Iterator[Any]:
    """Yield each wrapper from the outside in, and last the single or vector environment."""
    while isinstance(env, gym.Wrapper | VectorWrapper):
        yield env
        env = env.env
    yield env


def check_numpy(caller: str, envs: VectorEnv[Any, Any, Any]) -> None:
    """Refuse a stack whose steps are not NumPy's arrays with one `info` dictionary."""
    for layer in layers_of(envs):
        if CONVERTING_WRAPPERS & {kind.__name__ for kind in type(layer).__mro__}:
            raise InputError(
                f"{caller} reads NumPy's arrays and one info dictionary, which "
                f"{type(layer).__name__} converts. Leave that out, or apply it last."
            )


def rows_to_reset(options: ResetOptions, num_envs: int) -> Bools:
    """Return a reset's mask. Call this before resetting, since Gymnasium's layers pop the mask."""
    return np.array((options or {}).get("reset_mask", np.ones(num_envs)), np.bool_)


def holder_of(envs: VectorEnv[Any, Any, Any], name: str) -> Any:
    """Return the outermost layer that has the attribute, or else the innermost."""
    while isinstance(envs, VectorWrapper) and not hasattr(envs, name):
        envs = envs.env
    return envs


def action_masks(envs: VectorEnv[Any, Any, Any]) -> Bools:
    holder = holder_of(envs, "action_masks")
    native = hasattr(holder, "action_masks")
    return np.asarray(holder.action_masks() if native else holder.call("action_masks"))


def find_task(env: Any) -> Playable | None:
    """Return the task behind any stack of wrappers, or None where there is no task."""
    env = holder_of(env, "task")
    vector: Any = env if isinstance(env, VectorWrapper) else getattr(env, "unwrapped", env)
    try:
        if isinstance(env, gym.Env):
            found = env.get_wrapper_attr("task")
        else:  # batches of single environments, Gymnasium's and SB3's, hand out attributes
            found = vector.get_attr("task")[0] if _rows_have_tasks(vector) else vector.task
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


def _rows_have_tasks(envs: Any) -> bool:
    """Say whether a batch's environments have tasks. Asking a worker for one it lacks ends it."""
    if hasattr(envs, "call"):
        return all(envs.call("has_wrapper_attr", "task"))
    return hasattr(envs, "has_attr") and envs.has_attr("task")
