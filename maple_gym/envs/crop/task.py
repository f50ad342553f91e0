"""The season as a `Task`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from maple_gym.core.advice import Advice, Bonus
from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.capabilities import named_or_numbered
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.simulation.task import SimulatorTask
from maple_gym.core.system.cache import cached_json, digest
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.envs.crop.advice import advice_for, farm_to_advise
from maple_gym.envs.crop.baselines import expert_schedules
from maple_gym.envs.crop.describe import SeasonLog
from maple_gym.envs.crop.field import grow
from maple_gym.envs.crop.inputs.record import LONGEST_SEASON
from maple_gym.envs.crop.legend import legend_for
from maple_gym.envs.crop.planner import Planner, ScheduleBonus
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.simulator import CropSimulator
from maple_gym.envs.crop.starts import Position, position_at
from maple_gym.envs.crop.training import training_for

BONUS_SEASONS = 2
# The unit of each concept, as `measure` labels it.
UNITS = (
    "grain kg/ha",
    "protein kg/ha",
    "N kg/ha",
    "passes",
    "grain/N",
    "leached kg/ha",
    "water mm",
)


class CropTask(SimulatorTask[CropSimulator]):
    """The season as an `Adviser`. Its planner is approximate, and knows the weather in advance."""

    id = "DSSATCrop-v0"
    instructions = Instructions.beside(__file__)
    has_fast_planner = False  # a plan takes DSSAT about a second
    planner_kind = "hindsight"

    def __init__(self, simulator: CropSimulator, env_class: Callable[..., Any]) -> None:
        super().__init__(simulator, env_class)
        self._farm, self._step = simulator.farm, simulator.options.days_per_step
        self.concepts, self.training = simulator.concepts, training_for(self._step)
        if simulator.options.split == "train" and self._farm.splits["test"]:
            self.held_out = {"split": "test"}

    @property
    def legend(self) -> Legend:
        return legend_for(self.simulator.observations.names, self.simulator.actions, self._step)

    @property
    def data(self) -> str:  # type: ignore[override]
        return digest(self._farm.site)

    def random_start(self, rng: np.random.Generator) -> Start:
        return self.simulator.draw(rng).as_start()

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        position = position_at(self.current_start() if start is None else start, self._farm)
        best = Planner(self._farm, [position], self._step).best(self._weights_per_unit(weights))
        return self._run_schedules(position, [best])[0]

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """Plan for several weights. With no `people` the plans are cached, for all learners."""
        position, bits = position_at(start, self._farm), rng.bit_generator

        def found() -> list[Trajectory]:
            planner = Planner(self._farm, [position], self._step)
            return self._run_schedules(position, planner.alternatives(self.concepts, rng, people))

        def as_json() -> list[Any]:
            return [[(one.actions.tolist(), one.concepts.tolist()) for one in found()], bits.state]

        if people is not None or not isinstance(bits, np.random.PCG64):  # whose state is JSON
            return found()
        key = digest(self._farm.digest, self.simulator.engine, self._step, position, bits.state)
        played, bits.state = cached_json("crop", key, as_json)
        return [self._trajectory(position, *one) for one in played]

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        position = position_at(start, self._farm)
        schedules = [*expert_schedules(self._farm, [position], self._step), Schedule()]
        return dict(zip(("expert", "null"), self._run_schedules(position, schedules), strict=True))

    def advise(self, weights: Weights, seed: int = 0, bonus: Bonus | None = None) -> Advice:
        """Fit one dated schedule to many seasons, and report how it fares in others."""
        farm = farm_to_advise(self._farm, self.simulator.options)
        rng, extra = np.random.default_rng(seed), bonus and self._bonus_of_schedules(bonus)
        return advice_for(farm, self._weights_per_unit(weights), self._step, rng, extra)

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        pairs = zip(UNITS, self.concepts, trajectory.amounts.values(), strict=True)
        return {unit: amount for unit, concept, amount in pairs if not concept.constant}

    def describe(self, trajectory: Trajectory) -> str:
        return self._story(trajectory).in_words()

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.envs.crop.picture import draw_seasons

        stories = [self._story(trajectory) for trajectory in trajectories]
        return draw_seasons(stories, named_or_numbered(trajectories, labels))

    def _weights_per_unit(self, weights: Weights) -> Floats:
        return weight_vector(weights, self.concepts) / self.simulator.scales

    def _bonus_of_schedules(self, bonus: Bonus) -> ScheduleBonus:
        """Average the bonus over a few seasons only, as a language model may have to score each."""
        positions = [Position(season) for season in self._farm.splits["train"][:BONUS_SEASONS]]

        def mean_bonus(schedules: Sequence[Schedule]) -> Floats:
            return np.mean(
                [bonus(self._run_schedules(one, schedules)) for one in positions], axis=0
            )

        return mean_bonus

    def _run_schedules(self, position: Position, schedules: Sequence[Schedule]) -> list[Trajectory]:
        """Run the schedules on the environment's own engine, so that a replay matches them."""
        simulator, (season, past, day) = self.simulator, position
        with ExitStack() as stack:
            wholes = (Position(season, past.then(day, schedule), day) for schedule in schedules)
            fields = [stack.enter_context(closing(simulator.field_at(whole))) for whole in wholes]
            grow(fields, 0)
            before = [simulator.totals(field) for field in fields]
            grow(fields, LONGEST_SEASON + 1)
            gains = [simulator.totals(f) - had for f, had in zip(fields, before, strict=True)]
        trajectories = []
        for field, concepts in zip(fields, gains, strict=True):
            days = range(day, field.day, self._step)
            actions = [simulator.actions.action(field.schedule.order(d, self._step)) for d in days]
            trajectories.append(self._trajectory(position, actions, concepts))
        return trajectories

    def _trajectory(self, position: Position, actions: Any, concepts: Any) -> Trajectory:
        rows = np.array(actions, np.float32)
        return Trajectory(self, position.as_start(), rows, np.array(concepts), 0.0, None)

    def _story(self, trajectory: Trajectory) -> SeasonLog:
        season, schedule, first = position_at(trajectory.start, self._farm)
        for k, action in enumerate(trajectory.actions.tolist()):
            order, day = self.simulator.actions.order(action), first + k * self._step
            schedule = schedule.taking(order, day, self._step, self._farm.site.window)
        return SeasonLog.of(self._farm, season, schedule)
