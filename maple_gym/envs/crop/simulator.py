"""A batch of fields, each with its own DSSAT."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Picture
from maple_gym.core.errors import InputError, MapleWarning, check_count
from maple_gym.core.simulation.simulator import Batch, Simulator
from maple_gym.core.trajectory import Start
from maple_gym.envs.crop.actions import Actions
from maple_gym.envs.crop.baselines import expert_schedule
from maple_gym.envs.crop.describe import SeasonLog
from maple_gym.envs.crop.engines.choice import ENGINES, choose_engine
from maple_gym.envs.crop.engines.installation import find_installation
from maple_gym.envs.crop.engines.outputs import State
from maple_gym.envs.crop.farm import YEARS_APART, farm_at
from maple_gym.envs.crop.field import Field, growing
from maple_gym.envs.crop.inputs.site import site_for
from maple_gym.envs.crop.observations import Observations
from maple_gym.envs.crop.options import Options
from maple_gym.envs.crop.scales import concepts_at
from maple_gym.envs.crop.schedule import Order, Schedule
from maple_gym.envs.crop.starts import Position, position_at

MAX_FIELDS = 1024  # each has up to two processes
# What a step adds to each total, under its name in the state.
INCREMENTS = {"anfer": "cumsumfert", "amir": "totir", "trnu": "wtnup", "growth": "topwt"}


class CropSimulator(Simulator):
    """A simulator in which each episode is one field's season."""

    fields: dict[int, Field]  # by row; empty before a reset
    _given: Position | None

    def __init__(self, size: int, options: Options) -> None:
        check_count("num_envs", size, 1)
        if size > MAX_FIELDS:
            raise InputError(f"num_envs is over the limit of {MAX_FIELDS:,}: each is a process.")
        installation = find_installation(options.executable)
        self.options = options
        self.farm = farm = farm_at(site_for(options, installation.data), installation)
        try:
            self.concepts = concepts_at(farm)
            season = farm.seasons[0]
            layers = len(farm.history((season, Schedule()))[0]["sw"])
            self.engine = choose_engine(options.engine, farm.folders, season)
        finally:
            farm.folders.clear()
        if not farm.splits[options.split]:
            raise InputError(
                f"A test split takes {YEARS_APART} seasons; the weather has {len(farm.seasons)}."
            )
        for note in farm.notes:
            warnings.warn(note, MapleWarning, stacklevel=2)
        self.actions, self.observations = Actions(farm.site), Observations(options.mode, layers)
        self.action_space, self.observation_space = self.actions.space, self.observations.space
        self.scales = np.array([concept.scale for concept in self.concepts])
        self._expert: dict[int | None, Schedule] = {}  # by the day of planting
        self._allocate(size)

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        self._streams[episode] = np.random.default_rng(rng.integers(2**63))

    def configure(self, options: Mapping[str, Any]) -> None:
        self._given = position_at(options, self.farm) if options else None

    def restart(self, which: Bools) -> None:
        rows = np.flatnonzero(which).tolist()
        for row in rows:
            if row in self.fields:
                self.fields[row].close()
            self.fields[row] = self.field_at(self._given or self.draw(self._streams[row]))
        self._advance(rows, 0)

    def step(self) -> None:
        self._check_reset()
        days = self.options.days_per_step
        for row, action in enumerate(self.batch.actions.tolist()):
            if not self.fields[row].over:
                self.fields[row].take(self.actions.order(action), days)
        self._advance(list(self.fields), days)

    def observe(self) -> Floats:
        return self.observations.of(self.states)

    def render(self, episode: int) -> Picture:
        from maple_gym.envs.crop.picture import draw_seasons

        season, past, day = self.position(episode)
        return draw_seasons([SeasonLog.of(self.farm, season, past)], [""], until=day)

    def start(self, episode: int) -> Start:
        return self.position(episode).as_start()

    def new_single(self) -> "CropSimulator":
        single = copy.copy(self)
        single.action_space = copy.deepcopy(self.action_space)
        single._allocate(1)
        return single

    def position(self, episode: int) -> Position:
        self._check_reset()
        field = self.fields[episode]
        return Position(field.season, field.schedule.before(field.day), field.day)

    def draw(self, rng: np.random.Generator) -> Position:
        seasons = self.farm.splits[self.options.split]
        return Position(seasons[int(rng.integers(len(seasons)))])

    def field_at(self, position: Position) -> Field:
        return Field(self.farm, ENGINES[self.engine], *position)

    def totals(self, field: Field) -> Floats:
        """Return each concept's scaled total since the season began."""
        return field.indicators().amounts() / self.scales

    def expert(self, episode: int) -> Order:
        self._check_reset()
        field, days = self.fields[episode], self.options.days_per_step
        if field.planted not in self._expert:
            self._expert[field.planted] = expert_schedule(self.farm.site, field.planted, days)
        return self._expert[field.planted].order(field.day, days)

    def close(self) -> None:
        """Release every process and folder. A later step replays the days so far, and goes on."""
        for field in self.fields.values():
            field.close()
        self.farm.folders.clear()

    def _advance(self, rows: list[int], days: int) -> None:
        try:
            rows_of = {self.fields[row]: row for row in rows}
            for field in growing(rows_of, days):  # the others work while one is reported
                self._report(rows_of[field], restarted=days == 0)
        except BaseException:  # some rows may have moved and others not, so none can go on
            self.close()
            self.fields = {}
            raise

    def _report(self, row: int, restarted: bool) -> None:
        field, batch = self.fields[row], self.batch
        state, totals = dict(field.state), self.totals(field)
        before = state if restarted else self.states[row]
        for gain, total in INCREMENTS.items():
            state[gain] = state[total] - before[total]
        state["day"], state["yrdoy"] = field.day, self.farm.site.yrdoys[field.day]
        batch.concepts[row] = 0 if restarted else totals - self._totals[row]
        batch.terminated[row] = field.over and not restarted
        self.states[row], self._totals[row] = state, totals

    def _allocate(self, size: int) -> None:
        actions = np.zeros((size, len(self.actions.names)), np.float32)
        self.batch = Batch.zeros(size, len(self.concepts))._replace(actions=actions)
        self.fields = {}
        self.states: list[State] = [{}] * size  # each row's, with what the last step added
        self._totals: list[Floats] = [np.zeros(0)] * size
        self._streams = [np.random.default_rng() for _ in range(size)]
        self._given = None

    def _check_reset(self) -> None:
        if len(self.fields) < len(self.states):
            raise InputError(
                "No season is under way. Call reset() first, and again after an error."
            )
