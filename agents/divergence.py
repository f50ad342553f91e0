"""Stopping training at a NaN or an infinity, and naming its cause."""

from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from maple_gym.core.errors import TrainingError
from maple_gym.wrappers.sb3.infos import endings_of


class FiniteInputs(BaseCallback):
    """A callback that checks observations and rewards before the agent can learn from them."""

    def _on_training_start(self) -> None:
        self._check("observation", self.model._last_obs)

    def _on_step(self) -> bool:
        self._check("observation", self.locals["new_obs"])
        self._check("reward", self.locals["rewards"])
        if self.locals["dones"].any():
            endings = endings_of(self.locals["infos"], self.locals["dones"])
            self._check("last observation", endings.observations, endings.rows)
        return True

    def _check(self, name: str, values: Any, rows: Any = None) -> None:
        if isinstance(values, dict):
            for key, part in values.items():
                self._check(f"{name}[{key!r}]", part, rows)
        elif values.dtype.kind == "f" and not np.isfinite(values).all():
            row, *place = first = np.argwhere(~np.isfinite(values))[0].tolist()
            raise TrainingError(
                f"Training stopped at step {self.num_timesteps:,}: the {name}{place or ''} of "
                f"environment {row if rows is None else rows[row]} is {values[tuple(first)]}. "
                "The agent has not learned from it."
            )


def nonfinite_parameter(agent: BaseAlgorithm) -> str | None:
    """Return the name of the policy's first parameter that is not finite, if there is one."""
    parameters = agent.policy.named_parameters()
    return next((name for name, values in parameters if not values.isfinite().all()), None)


def check_losses(agent: BaseAlgorithm, losses: dict[str, float]) -> None:
    for name, loss in losses.items():
        if not np.isfinite(loss):
            raise divergence_error(agent, f"{name} is {loss}")


def divergence_error(agent: BaseAlgorithm, symptom: str) -> TrainingError:
    rate = agent.lr_schedule(agent._current_progress_remaining)
    return TrainingError(
        f"Training diverged at step {agent.num_timesteps:,}: {symptom}, though all observations "
        f"and rewards were finite. Lower learning_rate ({rate:g}), or scale them down."
    )
