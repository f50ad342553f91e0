"""Choose an engine that steps DSSAT: pausing where that works, and replay elsewhere."""

import platform
import warnings
from collections.abc import Callable
from contextlib import closing
from typing import Protocol

import numpy as np

from maple_gym.core.errors import DSSATError, MapleWarning, UnavailableError, first_line
from maple_gym.envs.crop.engines.folders import FolderPool
from maple_gym.envs.crop.engines.installation import Installation
from maple_gym.envs.crop.engines.outputs import State
from maple_gym.envs.crop.engines.pausing import PausedRun
from maple_gym.envs.crop.engines.plain import run_daily
from maple_gym.envs.crop.engines.replay import ReplayedRun
from maple_gym.envs.crop.engines.symbols import CannotPauseError
from maple_gym.envs.crop.schedule import Schedule


class Run(Protocol):
    """A run steps one season. DSSAT works between `begin_day` and `end_day`, so runs overlap.

    A new run has begun its own set-up, of which the first `end_day` gives the state.
    """

    def begin_day(self, schedule: Schedule) -> None:
        """Start the next day. `schedule` must be unchanged for the days gone by."""

    def end_day(self) -> tuple[State, bool]:
        """Return the state, which the caller may add to, and whether the season is over."""

    def is_steppable(self) -> bool:
        """Say whether this thread of this process can step the run."""

    def close(self) -> None: ...


Engine = Callable[[FolderPool, int, Schedule], Run]  # from a season, and its schedule so far
ENGINES: dict[str, Engine] = {"pause": PausedRun, "replay": ReplayedRun}
INTEGERS = ("grnwt", "topwt", "rtdep", "totir", "wtdep")  # printed with no decimals

_obstacles: dict[Installation, str] = {}  # to pausing; empty where there is none
_warned: set[Installation] = set()


def choose_engine(wanted: str, folders: FolderPool, season: int) -> str:
    """Return the name of one of `ENGINES`, after a trial of pausing on `season`."""
    if wanted == "replay":
        return wanted
    if (installation := folders.installation) not in _obstacles:
        _obstacles[installation] = _obstacle(folders, season)
    if not (obstacle := _obstacles[installation]):
        return "pause"
    if wanted == "pause":
        raise UnavailableError(f"DSSAT cannot be paused: {obstacle}. Choose the engine replay.")
    if installation not in _warned:
        _warned.add(installation)
        message = (
            f"DSSAT cannot be paused: {obstacle}. So each dose runs the season again, which is "
            "slow where doses are many. A larger days_per_step makes them fewer."
        )
        warnings.warn(message, MapleWarning, stacklevel=2)
    return "replay"


def _obstacle(folders: FolderPool, season: int) -> str:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return "that takes Linux on x86-64"
    try:
        with closing(PausedRun(folders, season, Schedule())) as run:
            run.end_day()
            if not folders.installation.shipped:
                _compare(run, folders, season)
    except (CannotPauseError, DSSATError, OSError) as error:
        return first_line(error)
    return ""


def _compare(run: PausedRun, folders: FolderPool, season: int) -> None:
    """Check memory against the output files, as another compiler may keep a variable elsewhere."""
    window = folders.site.window
    schedule = Schedule({9: 60, 50: 60}, {9: 20, 50: 20}, window[0] if window else None)
    for printed in run_daily(folders, (season, schedule))[1:]:
        run.begin_day(schedule)
        for name, value in run.end_day()[0].items():
            if np.abs(value - printed[name]).max() > (0.51 if name in INTEGERS else 0.051):
                raise CannotPauseError(f"{name} in its memory differs from its output files")
