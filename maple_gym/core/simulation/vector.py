"""A simulator as a native `gymnasium.vector.VectorEnv`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Generic

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from maple_gym.core.arrays import Bools, Floats, Ints, Picture, Records
from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.core.simulation.simulator import DiscreteSimulator, HasSimulator
from maple_gym.core.simulation.single import METADATA, S, check_render_mode


class BatchEnv(VectorEnv[Any, Any, Any], ABC, Generic[S]):
    """A batch in which, after `reset(seed=s)`, row `i` plays as a `SingleEnv` seeded `s + i`.

    By default, the step after an episode's end only starts the next one. It is no transition: its
    concepts and task reward are zero, and `info["_concepts"]` is false. `autoreset_mode` takes
    Gymnasium's other two modes as `SyncVectorEnv` does.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        check_choice("autoreset mode", mode, [known.value for known in AutoresetMode])
        self.autoreset_mode = AutoresetMode(mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.task = self._make_task(num_envs, options)
        self.simulator = simulator = self.task.simulator
        if max_episode_steps is not None:
            check_count("max_episode_steps", max_episode_steps, 1)
        self.num_envs = len(simulator.batch.actions)
        self.single_observation_space = simulator.observation_space
        self.single_action_space = simulator.action_space
        self.observation_space = batch_space(simulator.observation_space, self.num_envs)
        self.action_space = batch_space(simulator.action_space, self.num_envs)
        self.render_mode = check_render_mode(render_mode)
        self._step_limit = max_episode_steps or np.iinfo(np.int64).max
        self._steps = np.zeros(self.num_envs, np.int64)
        self._ended = np.zeros(self.num_envs, np.bool_)
        self._seeded = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Restart every row, or only those of `options["reset_mask"]`."""
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is None:
            self.simulator.configure(options)
            mask = np.ones(self.num_envs, np.bool_)
        elif options or not self._seeded or np.shape(mask) != (self.num_envs,):
            raise InputError(
                f"reset_mask takes {self.num_envs} booleans and no other option, and must follow "
                "a reset of every environment."
            )
        which = np.array(mask, np.bool_)
        if seed is not None or not self._seeded:
            self._seed(seed, which)
        self._restart(which)
        return self.simulator.observe(), self._reset_info(which)

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, dict[str, Any]]:
        batch = self.simulator.batch
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise InputError(
                f"The episode of environment {self._ended.argmax()} has ended, and autoreset is "
                "disabled. Reset it first, with options={'reset_mask': ...}."
            )
        batch.actions[:] = self._checked(actions)
        self.simulator.step()
        self._steps += 1
        moved = ~self._ended
        if not moved.all():
            self._restart(~moved)
        terminated, truncated = batch.terminated.copy(), self._steps >= self._step_limit
        self._ended = ended = terminated | truncated
        observations, info = self.simulator.observe(), self._info(moved)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            last = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(ended).tolist():
                last[row] = observations[row]
            final = {"final_obs": last, "final_info": _only(ended, info)}
            final |= {f"_{key}": ended.copy() for key in final}
            self._restart(ended)
            observations, info = self.simulator.observe(), self._info(~ended) | final
        return observations, np.zeros(self.num_envs), terminated, truncated, info

    def render(self) -> tuple[Picture, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self.simulator.render(episode) for episode in range(self.num_envs))

    @abstractmethod
    def _make_task(self, size: int, options: dict[str, Any]) -> HasSimulator[S]: ...

    @abstractmethod
    def _checked(self, actions: Any) -> Records: ...

    @abstractmethod
    def _reset_info(self, which: Bools) -> dict[str, Any]:
        """Return the `info` of a reset of these rows."""

    @abstractmethod
    def _step_info(self, moved: Bools) -> dict[str, Any]:
        """Return a step's `info` besides its concepts. Rows that have not moved have restarted."""

    def _info(self, moved: Bools) -> dict[str, Any]:
        batch = self.simulator.batch
        return self._step_info(moved) | {
            "concepts": batch.concepts.copy(),
            "_concepts": moved,
            "task_reward": batch.task_reward.copy(),
            "_task_reward": moved.copy(),
        }

    def _seed(self, seed: int | Sequence[int | None] | None, which: Bools) -> None:
        seeds: Sequence[int | None] = [None] * self.num_envs
        if isinstance(seed, int | Integral):
            super().reset(seed=int(seed))
            seeds = range(int(seed), int(seed) + self.num_envs)
        elif seed is not None:
            seeds = seed
        if len(seeds) != self.num_envs:
            raise InputError(f"Got {len(seeds)} seeds for {self.num_envs} environments.")
        for episode in np.flatnonzero(which).tolist():
            if seeds[episode] is not None:
                self.simulator.seed(episode, seeding.np_random(seeds[episode])[0])
            elif not self._seeded:
                self.simulator.seed(episode, self.np_random)
        self._seeded = True

    def _restart(self, which: Bools) -> None:
        self.simulator.restart(which)
        self._steps[which] = 0
        self._ended = self._ended & ~which


class DiscreteBatchEnv(BatchEnv[DiscreteSimulator]):
    """The vector form of a `DiscreteEnv`."""

    def action_masks(self) -> Bools:
        """Return whether each action has an effect of its own, as (num_envs, actions)."""
        return self.simulator.action_masks()

    def _step_info(self, moved: Bools) -> dict[str, Any]:
        news = {} if moved.all() else self._reset_info(~moved)
        if self.simulator.has_goal:
            news["is_success"], news["_is_success"] = (
                self.simulator.batch.success.copy(),
                moved.copy(),
            )
        return news

    def _reset_info(self, which: Bools) -> dict[str, Any]:
        reset_info = self.simulator.reset_info()
        return reset_info | {f"_{key}": which.copy() for key in reset_info}

    def _checked(self, actions: Any) -> Ints:
        array = np.asarray(actions)
        if array.shape != (self.num_envs,) or array.dtype.kind not in "iu":
            raise InputError(
                f"Actions must be {self.num_envs} integers, not an array of {array.dtype} with "
                f"shape {array.shape}."
            )
        outside = (array < 0) | (array >= self.simulator.action_space.n)
        if outside.any():
            row, space = outside.argmax(), self.single_action_space
            raise InputError(f"The action {array[row]} of environment {row} is outside {space}.")
        return array


def _only(rows: Bools, info: dict[str, Any]) -> dict[str, Any]:
    """Return the info of these rows, with zeros and false masks in the others."""
    kept: dict[str, Any] = {}
    for key, values in info.items():
        if isinstance(values, dict):
            kept[key] = _only(rows, values)
        else:
            kept[key] = np.zeros_like(values)
            kept[key][rows] = values[rows]
    return kept
