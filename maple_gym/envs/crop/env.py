"""The two entry points of DSSATCrop-v0."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.errors import InputError
from maple_gym.core.simulation.single import SingleEnv
from maple_gym.core.simulation.vector import BatchEnv
from maple_gym.envs.crop.options import Options
from maple_gym.envs.crop.schedule import Order
from maple_gym.envs.crop.simulator import CropSimulator
from maple_gym.envs.crop.task import CropTask


class _CropMixin:
    """The members that the single and the vector environment share."""

    simulator: CropSimulator

    @property
    def engine(self) -> str:
        """The engine that runs DSSAT, which is "pause" or "replay"."""
        return self.simulator.engine

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.simulator.actions.names

    @property
    def observation_names(self) -> tuple[str, ...]:
        return self.simulator.observations.names

    def action(self, anfer: float = 0, amir: float = 0, plant: bool = False) -> Floats:
        """Make one environment's action from `anfer` in kg N/ha and `amir` in mm of water."""
        return self.simulator.actions.action(Order(anfer, amir, plant))

    def order(self, action: Any) -> Order:
        """Return the `anfer` (kg N/ha), `amir` (mm) and `plant` that one action asks for."""
        actions = self.simulator.actions
        return actions.order(actions.checked(action, ()).tolist())

    def _valid(self, actions: Any, shape: tuple[int, ...]) -> Floats:
        try:
            return self.simulator.actions.checked(actions, shape)
        except InputError:
            self.simulator.close()  # the caller may never come back; if they do, nothing is lost
            raise


class CropEnv(_CropMixin, SingleEnv[CropSimulator]):
    """The single environment over a task that exists already, as `task.fresh_env` makes it."""

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        simulator = self.simulator
        simulator.batch.actions[0] = self._valid(action, ())
        simulator.step()
        info = self._reset_info()
        info["concepts"], info["task_reward"] = simulator.batch.concepts[0].copy(), 0.0
        if terminated := simulator.batch.terminated.item():
            info["indicators"] = simulator.fields[0].indicators()._asdict()
        return simulator.observe()[0], 0.0, terminated, False, info

    def expert_action(self) -> Floats:
        """Return what gym-DSSAT's expert would do now. Its null policy is `action()`."""
        return self.action(*self.simulator.expert(0))

    def close(self) -> None:
        self.simulator.close()

    def _reset_info(self) -> dict[str, Any]:
        state = self.simulator.states[0]
        return {"state": state | {"sw": state["sw"].copy()}}


class DSSATCropEnv(CropEnv):
    """A season of maize in DSSAT 4.8's CERES-Maize, by default at gym-DSSAT's site in Florida.

    **Action.** A `Box` from -1 to 1. Nitrogen and water each have two numbers: whether to apply
    any (above 0.5), and how much. Zeros do nothing, and `action(anfer=27)` makes one from amounts.

    **Observation.** The day and gym-DSSAT's variables for the mode, scaled. `info["state"]` has all
    of them in gym-DSSAT's units.

    **Reward.** Always 0. `info["concepts"]` holds the step's seven concepts.

    **End.** The episode terminates at harvest, or when the crop fails. `info["indicators"]` then
    sums up the season.

    Args:
        mode: What the agent decides: "fertilization", "irrigation" or "all".
        choose_planting: True, or the first and last day of the year, lets it also plant.
        days_per_step: Between decisions. A dose is given on the first.
        split: "test" draws the seasons that "train" never does.
        experiment, treatment: A FileX, and the number or name of one of its treatments.
        weather: "generated", a .CLI file to generate it from, or measured weather: .WTH or CSV
            files, or a folder of them.
        latitude: Of a CSV file's station.
        soil, soil_id: A .SOL file, and a profile's code.
        cultivar, cultivar_id: A .CUL file, and a cultivar's code.
        engine: "pause", "replay", or "auto" for the first of those that works.
        executable: A DSSAT 4.8 of your own.
        render_mode: "rgb_array" for a chart of the season so far.
    """

    Options = Options

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(CropTask(CropSimulator(1, Options.parse(options)), CropEnv), render_mode)


class DSSATCropVectorEnv(_CropMixin, BatchEnv[CropSimulator]):
    """A batch of `num_envs` fields that share every core, with the options of `DSSATCropEnv`."""

    def expert_action(self) -> Floats:
        """Return what gym-DSSAT's expert would do now, with a row per environment."""
        return np.array([self.action(*self.simulator.expert(row)) for row in range(self.num_envs)])

    def close_extras(self, **kwargs: Any) -> None:
        self.simulator.close()

    def _make_task(self, size: int, options: dict[str, Any]) -> CropTask:
        return CropTask(CropSimulator(size, Options.parse(options)), CropEnv)

    def _checked(self, actions: Any) -> Floats:
        return self._valid(actions, (self.num_envs,))

    def _reset_info(self, which: Bools) -> dict[str, Any]:
        states = {row: self.simulator.states[row] for row in np.flatnonzero(which).tolist()}
        return self._columns("state", states)

    def _step_info(self, moved: Bools) -> dict[str, Any]:
        fields = self.simulator.fields
        harvested = np.flatnonzero(self.simulator.batch.terminated).tolist()
        indicators = {row: fields[row].indicators()._asdict() for row in harvested}
        return self._reset_info(np.ones_like(moved)) | self._columns("indicators", indicators)

    def _columns(self, key: str, rows: Mapping[int, Mapping[str, Any]]) -> dict[str, Any]:
        """Lay out dictionaries as a vector `info` does, with an array and a mask for each name."""
        if not rows:
            return {}
        where, columns = list(rows), {}
        mask = np.zeros(self.num_envs, np.bool_)
        mask[where] = True
        for name in rows[where[0]]:
            values = np.array([row[name] for row in rows.values()])
            if len(where) < self.num_envs:
                values, some = np.zeros((self.num_envs, *values.shape[1:]), values.dtype), values
                values[where] = some
            columns[name], columns[f"_{name}"] = values, mask.copy()
        return {key: columns, f"_{key}": mask}
