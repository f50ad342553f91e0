"""Making Gymnasium's vector wrappers take a reset of only some rows, as `to_sb3` needs.

Each then holds what it would have held had those rows restarted by themselves on the next step.
"""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward, RecordEpisodeStatistics

from maple_gym.core.arrays import Bools
from maple_gym.core.stack import layers_of


def allow_row_resets(envs: VectorEnv[Any, Any, Any]) -> None:
    """Mend `reset` in each layer of the stack that needs it. A reset of all rows is unchanged."""
    for layer in layers_of(envs):
        for kinds, reset in MENDED.items():
            if isinstance(layer, kinds):
                layer.reset = partial(_reset, layer, reset)  # type: ignore[method-assign]


def _reset(layer: Any, of_rows: Any, *, seed: Any = None, options: Any = None) -> Any:
    if options and "reset_mask" in options:
        return of_rows(layer, options["reset_mask"], seed=seed, options=dict(options))
    return type(layer).reset(layer, seed=seed, options=options)


def _on_a_copy(layer: Any, rows: Bools, **arguments: Any) -> Any:
    """These layers pop the mask from the options, which those around them have yet to read."""
    return type(layer).reset(layer, **arguments)


def _observations(layer: Any, rows: Bools, **arguments: Any) -> Any:
    """Its own `reset` refuses a mask. Only the new observations may join the statistics."""
    observations, info = layer.env.reset(**arguments)
    if is_learning := layer.update_running_mean:
        layer.obs_rms.update(observations[rows])
    layer.update_running_mean = False
    normalized = layer.observations(observations)
    layer.update_running_mean = is_learning
    return normalized, info


def _rewards(layer: Any, rows: Bools, **arguments: Any) -> Any:
    """Its own `reset` would forget the running return of every row."""
    layer._prev_dones = np.where(rows, np.float32(0), layer._prev_dones)
    return layer.env.reset(**arguments)


MENDED = {
    (SyncVectorEnv, AsyncVectorEnv, RecordEpisodeStatistics): _on_a_copy,
    (NormalizeObservation,): _observations,
    (NormalizeReward,): _rewards,
}
