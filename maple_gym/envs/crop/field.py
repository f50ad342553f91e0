"""Step seasons a day at a time, side by side."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from maple_gym.envs.crop.concepts import Indicators
from maple_gym.envs.crop.engines.choice import Engine, Run
from maple_gym.envs.crop.engines.folders import Job
from maple_gym.envs.crop.engines.outputs import BARE, State
from maple_gym.envs.crop.engines.plain import PlainRun
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.schedule import Order, Schedule


class Field:
    """A field is one season under way, and is determined by its season, schedule and day.

    So its process can be let go at any time, as when it is pickled or moves to another thread, and
    `grow` brings a new one to the same day.

    Attributes:
        day: The number of days that have passed, and so the day on which an order takes effect.
        planted: The day of planting, once that has come.
    """

    def __init__(
        self, farm: Farm, engine: Engine, season: int, schedule: Schedule, day: int
    ) -> None:
        self.farm, self.season, self.schedule, self.day = farm, season, schedule, day
        self.state: State = {}
        self.planted: int | None = None
        self.over = False
        self._engine, self._water, self._needs_twin = engine, 0.0, True
        self._run: Run | None = None
        self._twin: PlainRun | None = None

    def take(self, order: Order, days: int) -> None:
        self.schedule = self.schedule.taking(order, self.day, days, self.farm.site.window)

    def indicators(self) -> Indicators:
        """Return the indicators so far. Efficiency is known only at harvest."""
        needs_twin = self.over and self.state["cumsumfert"]
        return Indicators.of(self.state, self._unfertilized() if needs_twin else None)

    def resume(self) -> None:
        """Begin the next day, or begin again from day 0 if this thread has no process to step."""
        if self._run and self._run.is_steppable():
            self.begin_day()
        else:
            self.close()
            self.day, self.planted, self._water, self._needs_twin = 0, None, 0.0, True
            self._run = self._engine(self.farm.folders, self.season, self.schedule)

    def begin_day(self) -> None:
        assert self._run
        self._run.begin_day(self.schedule)
        self._water += self.schedule.amir.get(self.day, 0)
        self.day += 1

    def end_day(self) -> None:
        assert self._run
        site = self.farm.site
        state, over = self._run.end_day()
        site.check_weather(self.season, self.day)
        if self.planted is None and state["istage"] != BARE:
            self.planted = self.day - 1
        state["dap"] = 0 if self.planted is None else self.day - self.planted
        if site.irrigation:  # the output files have whole mm
            state["totir"] = round(self._water, 1)
        self.state, self.over = state, over
        if over:
            self._run.close()
            self._run = None
        # The unfertilized twin gets the same water and planting day. Where those are not the
        # agent's, it need not wait for the harvest.
        settled = over or not (site.irrigation or site.window)
        if self._needs_twin and settled and state["cumsumfert"]:
            self._needs_twin = False
            if (job := self._twin_job()) not in self.farm.known:
                self._twin = PlainRun(self.farm.folders, [job])

    def close(self) -> None:
        for run in (self._run, self._twin):
            if run:
                run.close()
        self._run = self._twin = None

    def _twin_job(self) -> Job:
        return self.season, self.schedule.before(self.day).unfertilized()

    def _unfertilized(self) -> float:
        if twin := self._twin:
            self._twin = None
            self.farm.remember(self._twin_job(), twin.result()[0])
        return self.farm.summaries([self._twin_job()])[0].grnwt

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_run": None, "_twin": None}


def growing(fields: Iterable[Field], days: int) -> Iterator[Field]:
    """Advance each field by `days`, or to its harvest, and yield it when it is there.

    The processes work side by side. Fields that are over come last, when their unfertilized twins
    have had the most time. `days` may be 0 only for new fields.
    """
    goals = {field: field.day + days for field in fields}
    working = deque(field for field in goals if not field.over)
    for field in working:
        field.resume()
    while working:
        field = working.popleft()
        field.end_day()
        if field.over:
            continue
        if field.day < goals[field]:
            field.begin_day()
            working.append(field)
        else:
            yield field
    yield from (field for field in goals if field.over)


def grow(fields: Iterable[Field], days: int) -> None:
    list(growing(fields, days))
