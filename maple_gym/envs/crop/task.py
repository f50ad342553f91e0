"""The season as a `Task`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.advice import Advice, Bonus
from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.capabilities import PlannerKind, named_or_numbered
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.options import changed_as_json
from maple_gym.core.simulation.simulator import check_single
from maple_gym.core.system.cache import cached_json, digest
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.envs.crop.advice import advice_for, farm_to_advise
from maple_gym.envs.crop.baselines import expert_schedules
from maple_gym.envs.crop.describe import Story
from maple_gym.envs.crop.field import grow
from maple_gym.envs.crop.inputs.record import LONGEST_SEASON
from maple_gym.envs.crop.legend import legend_for
from maple_gym.envs.crop.planner import Extra, Planner
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.simulator import CropSimulator
from maple_gym.envs.crop.starts import Position, position_at
from maple_gym.envs.crop.training import training_for

BONUS_SEASONS = 2


class CropTask:
    """Implements `Task` and `Adviser`. Its planner is approximate, and knows the weather."""

    id = "DSSATCrop-v0"
    instructions = Instructions.beside(__file__)
    has_fast_planner = False  # a plan takes DSSAT about a second
    has_planner = True
    replays = False
    planner_kind: PlannerKind = "hindsight"

    def __init__(
        self, simulator: CropSimulator, make_env: Callable[..., gym.Env[Any, Any]]
    ) -> None:
        self.simulator, self._farm, self._make_env = simulator, simulator.farm, make_env
        self._step = simulator.options.days_per_step
        self.options: Mapping[str, Any] = changed_as_json(simulator.options)
        self.concepts = simulator.concepts
        has_others = simulator.options.split == "train" and self._farm.splits["test"]
        self.held_out: Mapping[str, Any] = {"split": "test"} if has_others else {}
        self.training = training_for(self._step)

    @property
    def legend(self) -> Legend:
        return legend_for(self.simulator.observations.names, self.simulator.actions, self._step)

    @property
    def data(self) -> str:
        return digest(self._farm.site)

    def fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        return self._make_env(self.simulator.spare(), render_mode)

    def current_start(self) -> Start:
        """Where a single environment stands now."""
        check_single(self.simulator)
        return self.simulator.start(0)

    def random_start(self, rng: np.random.Generator) -> Start:
        return self.simulator.draw(rng).as_start()

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        position = position_at(self.current_start() if start is None else start, self._farm)
        best = Planner(self._farm, [position], self._step).best(self._worth(weights))
        return self._played(position, [best])[0]

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """Those for anybody are cached, since every learner here begins with the same ones."""
        position, bits = position_at(start, self._farm), rng.bit_generator

        def found() -> list[Trajectory]:
            planner = Planner(self._farm, [position], self._step)
            return self._played(position, planner.alternatives(self.concepts, rng, people))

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
        return dict(zip(("expert", "null"), self._played(position, schedules), strict=True))

    def advise(self, weights: Weights, seed: int = 0, bonus: Bonus | None = None) -> Advice:
        """One dated schedule for all seasons, and how it fares in others."""
        farm = farm_to_advise(self._farm, self.simulator.options)
        rng, extra = np.random.default_rng(seed), bonus and self._bonus_of_schedules(bonus)
        return advice_for(farm, self._worth(weights), self._step, rng, extra)

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        units = (
            "grain kg/ha",
            "protein kg/ha",
            "N kg/ha",
            "passes",
            "grain/N",
            "leached kg/ha",
            "water mm",
        )
        pairs = zip(units, self.concepts, trajectory.amounts.values(), strict=True)
        return {unit: amount for unit, concept, amount in pairs if not concept.constant}

    def describe(self, trajectory: Trajectory) -> str:
        return self._story(trajectory).in_words()

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.envs.crop.picture import draw_stories

        stories = [self._story(trajectory) for trajectory in trajectories]
        return draw_stories(stories, named_or_numbered(trajectories, labels))

    def _worth(self, weights: Weights) -> Floats:
        return weight_vector(weights, self.concepts) / self.simulator.scales

    def _bonus_of_schedules(self, bonus: Bonus) -> Extra:
        """Average it over a few seasons only, since a language model may have to score each."""
        positions = [Position(season) for season in self._farm.splits["train"][:BONUS_SEASONS]]

        def mean_bonus(schedules: Sequence[Schedule]) -> Floats:
            return np.mean([bonus(self._played(one, schedules)) for one in positions], axis=0)

        return mean_bonus

    def _played(self, position: Position, schedules: Sequence[Schedule]) -> list[Trajectory]:
        """By the environment's own engine, so that a replay gives the same totals."""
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
            orders = (
                field.schedule.order(d, self._step) for d in range(day, field.day, self._step)
            )
            actions = [simulator.actions.action(order) for order in orders]
            trajectories.append(self._trajectory(position, actions, concepts))
        return trajectories

    def _trajectory(self, position: Position, actions: Any, concepts: Any) -> Trajectory:
        rows = np.array(actions, np.float32)
        return Trajectory(self, position.as_start(), rows, np.array(concepts), 0.0, None)

    def _story(self, trajectory: Trajectory) -> Story:
        season, schedule, first = position_at(trajectory.start, self._farm)
        for k, action in enumerate(trajectory.actions.tolist()):
            order = self.simulator.actions.order(action)
            schedule = schedule.taking(
                order, first + k * self._step, self._step, self._farm.site.window
            )
        return Story.of(self._farm, season, schedule)
