"""Convert between where a season stands and the JSON values that `reset` takes."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.core.trajectory import Start
from maple_gym.envs.crop.actions import Actions
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.schedule import Order, Schedule

KEYS = ("season", "day", "anfer", "amir", "planting")


class Position(NamedTuple):
    season: int
    past: Schedule = Schedule()
    day: int = 0

    def as_start(self) -> Start:
        day = {"day": self.day} if self.day else {}
        return {"season": self.season} | day | self.past.as_json()


def position_at(start: Mapping[str, Any], farm: Farm) -> Position:
    for key in start:
        check_choice("reset option", key, KEYS)
    season, day, seasons = start.get("season"), start.get("day", 0), farm.seasons
    if not isinstance(season, Integral) or int(season) not in seasons:
        kind = "a year of the weather" if farm.site.measured else "a seed for the weather"
        raise InputError(f"season must be {kind}, {seasons[0]} to {seasons[-1]}; not {season!r}.")
    check_count("day", day, 0)
    planting, window = start.get("planting"), farm.site.window or ()
    if planting is not None and not (planting in window and planting < day):
        raise InputError(f"planting must be a past day of the planting window, not {planting!r}.")
    past, actions = Schedule(planting=planting), Actions(farm.site)
    for name in ("anfer", "amir"):
        for when, amount in _doses(name, start.get(name, []), day):
            order = actions.order(actions.action(Order(**{name: amount})).tolist())
            past = past.adding(when, order.anfer, order.amir)
    if day and day > (days := farm.summaries([(int(season), past)])[0].days):
        raise InputError(f"day must be within the season, which lasts {days} days; not {day}.")
    return Position(int(season), past, int(day))


def _doses(name: str, given: Any, today: int) -> list[tuple[int, Any]]:
    pairs: Any = given if isinstance(given, list | tuple) else [None]
    if not all(isinstance(p, list | tuple) and len(p) == 2 and p[0] in range(today) for p in pairs):
        wanted = f"[day, amount] for days before {today}"
        raise InputError(f"{name} must list {wanted}, not {given!r:.80}.")
    return [(int(day), amount) for day, amount in pairs]
