"""Step any DSSAT anywhere, by running the whole season again whenever the schedule changes."""

import os
from contextlib import closing

from maple_gym.envs.crop.engines.folders import FolderPool
from maple_gym.envs.crop.engines.outputs import DAILY, State, daily_states
from maple_gym.envs.crop.engines.process import Process
from maple_gym.envs.crop.schedule import Schedule


class ReplayedRun:
    """A replayed `Run` gives figures with the few digits of DSSAT's output files."""

    def __init__(self, folders: FolderPool, season: int, schedule: Schedule) -> None:
        self._folders, self._season, self._day = folders, season, 0
        self._owner = os.getpid()
        self._process: Process | None = None
        self._states: list[State] = []
        self._launch(schedule)

    def begin_day(self, schedule: Schedule) -> None:
        self._day += 1
        if schedule != self._schedule:
            self._launch(schedule)

    def end_day(self) -> tuple[State, bool]:
        if self._process is not None:
            with closing(self._process) as process:
                self._process = None
                process.wait()
                self._states = daily_states(process)
                if len(self._states) - 1 <= self._folders.site.days_of_weather(self._season):
                    process.check_warnings()  # or else a shortfall is told when its day comes
        return dict(self._states[self._day]), self._day == len(self._states) - 1

    def is_steppable(self) -> bool:
        return self._owner == os.getpid()

    def close(self) -> None:
        if self._process is not None:
            self._process.close()

    def _launch(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._process = Process(self._folders, [(self._season, schedule)], DAILY)
