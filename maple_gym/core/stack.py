"""Looking through a stack of vector wrappers, as `Env.get_wrapper_attr` does for a single one."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from maple_gym.core.arrays import Bools


def holder_of(envs: VectorEnv[Any, Any, Any], name: str) -> Any:
    """The outermost layer that has the attribute, or else the innermost."""
    while isinstance(envs, VectorWrapper) and not hasattr(envs, name):
        envs = envs.env
    return envs


def action_masks(envs: VectorEnv[Any, Any, Any]) -> Bools:
    holder = holder_of(envs, "action_masks")
    native = hasattr(holder, "action_masks")
    return np.asarray(holder.action_masks() if native else holder.call("action_masks"))
