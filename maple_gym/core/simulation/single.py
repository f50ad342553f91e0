"""A simulator with a batch of one, as a `gymnasium.Env`."""

import operator
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import gymnasium as gym
import numpy as np

from maple_gym.core.arrays import Bools, Picture
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.simulation.simulator import DiscreteSimulator, HasSimulator, Simulator

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 4}
ONLY_ROW = np.ones(1, np.bool_)
S = TypeVar("S", bound=Simulator)


def check_render_mode(render_mode: str | None) -> str | None:
    if render_mode is not None:
        check_choice("render mode", render_mode, METADATA["render_modes"])
    return render_mode


class SingleEnv(gym.Env[Any, Any], ABC, Generic[S]):
    """An environment that reports `info["concepts"]` and `info["task_reward"]`, and no reward."""

    metadata = METADATA

    def __init__(self, task: HasSimulator[S], render_mode: str | None = None) -> None:
        self.task, self.simulator = task, task.simulator
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        self.render_mode = check_render_mode(render_mode)
        self._seeded = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None or not self._seeded:
            super().reset(seed=seed)
            self.simulator.seed(0, self.np_random)
            self._seeded = True
        self.simulator.configure(options or {})
        self.simulator.restart(ONLY_ROW)
        return self.simulator.observe()[0], self._reset_info()

    def render(self) -> Picture | None:
        return self.simulator.render(0) if self.render_mode else None

    @abstractmethod
    def _reset_info(self) -> dict[str, Any]: ...


class DiscreteEnv(SingleEnv[DiscreteSimulator]):
    """An environment with numbered actions. One with a goal also reports `info["is_success"]`."""

    def __init__(
        self, task: HasSimulator[DiscreteSimulator], render_mode: str | None = None
    ) -> None:
        super().__init__(task, render_mode)
        self._action_count = int(self.simulator.action_space.n)
        self._has_goal = self.simulator.has_goal

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self._action_count:
            raise InputError(f"The action {action!r} is outside {self.action_space}.")
        simulator = self.simulator
        actions, concepts, task_reward, terminated, success = simulator.batch
        actions[0] = index
        simulator.step()
        info = {"concepts": concepts[0].copy(), "task_reward": task_reward.item()}
        if self._has_goal:
            info["is_success"] = success.item()
        return simulator.observe()[0], 0.0, terminated.item(), False, info

    def action_masks(self) -> Bools:
        """Return whether each action has an effect of its own, as `MaskablePPO` asks."""
        return self.simulator.action_masks()[0]

    def _reset_info(self) -> dict[str, Any]:
        return {key: rows[0] for key, rows in self.simulator.reset_info().items()}
