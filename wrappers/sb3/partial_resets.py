"""Make Gymnasium's vector wrappers accept a reset of only some rows, as `to_sb3` needs.

Each wrapper is left as it would be had those rows been reset automatically on the next step.
"""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward, RecordEpisodeStatistics

from maple_gym.core.stack import ResetOptions, layers_of

# These pop the mask from the options, which the layers around them have yet to read.
POPPING_LAYERS = (SyncVectorEnv, AsyncVectorEnv, RecordEpisodeStatistics)


def allow_row_resets(envs: VectorEnv[Any, Any, Any]) -> None:
    """Patch `reset` in each layer of the stack that needs it. A reset of all rows is unchanged."""
    for layer in layers_of(envs):
        if isinstance(layer, (*POPPING_LAYERS, NormalizeObservation, NormalizeReward)):
            layer.reset = partial(_reset, layer)  # type: ignore[method-assign]


def _reset(layer: Any, *, seed: Any = None, options: ResetOptions = None) -> Any:
    if not options or "reset_mask" not in options or isinstance(layer, POPPING_LAYERS):
        return type(layer).reset(layer, seed=seed, options=options and dict(options))
    rows = options["reset_mask"]
    observations, info = layer.env.reset(seed=seed, options=dict(options))
    if isinstance(layer, NormalizeReward):  # whose `reset` would forget every row's running return
        layer._prev_dones = np.where(rows, np.float32(0), layer._prev_dones)
        return observations, info
    # NormalizeObservation's `reset` refuses a mask. Only new observations may join its statistics.
    if is_learning := layer.update_running_mean:
        layer.obs_rms.update(observations[rows])
    layer.update_running_mean = False
    normalized = layer.observations(observations)
    layer.update_running_mean = is_learning
    return normalized, info
