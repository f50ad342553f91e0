"""What the two ways to step DSSAT have in common."""

from collections.abc import Callable
from typing import Protocol

from maple_gym.envs.crop.engines.folders import Folders
from maple_gym.envs.crop.engines.outputs import State
from maple_gym.envs.crop.schedule import Schedule


class Run(Protocol):
    """One season, a day at a time. DSSAT works between `begin_day` and `end_day`, so runs overlap.

    A new run has begun its own set-up, of which the first `end_day` gives the state.
    """

    def begin_day(self, schedule: Schedule) -> None:
        """Of the days gone by, `schedule` says what it said then."""

    def end_day(self) -> tuple[State, bool]:
        """The state, which the caller may add to, and whether the season is over."""

    def is_at_hand(self) -> bool:
        """Whether this thread of this process can step it."""

    def close(self) -> None: ...


Engine = Callable[[Folders, int, Schedule], Run]  # from a season, and its schedule as far as known
