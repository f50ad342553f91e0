"""A schedule says what a farmer does in a season, and when."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

# The most in one day, as in gym-DSSAT: kg N/ha and mm.
MOST_ANFER, MOST_AMIR = 200, 50


class Order(NamedTuple):
    """An order is one decision, at DSSAT's precision: whole kg N/ha, and mm to a tenth."""

    anfer: float = 0.0
    amir: float = 0.0
    plant: bool = False


@dataclass(frozen=True)
class Schedule:
    """A schedule holds a season's decisions. Day 0 is the one on which the simulation starts.

    Attributes:
        anfer: kg N/ha, by day.
        amir: mm of water, by day.
        planting: The day, where the agent chooses it. None is the last that is allowed.
        fertilized: False also withholds the experiment's own fertilizer.
    """

    anfer: Mapping[int, float] = field(default_factory=dict)
    amir: Mapping[int, float] = field(default_factory=dict)
    planting: int | None = None
    fertilized: bool = True

    def __hash__(self) -> int:
        return hash((frozenset(self.anfer.items()), frozenset(self.amir.items()), self.planting))

    def adding(self, day: int, anfer: float = 0, amir: float = 0) -> "Schedule":
        """Return the schedule with these doses too. One day's add up, to the daily limit."""
        if not (anfer or amir):
            return self
        nitrogen = _added(self.anfer, day, anfer, MOST_ANFER)
        return Schedule(nitrogen, _added(self.amir, day, amir, MOST_AMIR), self.planting)

    def taking(self, order: Order, day: int, days: int, window: range | None) -> "Schedule":
        """Add the order for a step of `days`, during which the planting `window` may open."""
        schedule = self.adding(day, order.anfer, order.amir)
        may_plant = order.plant and self.planting is None
        if may_plant and window and window[0] - days < day <= window[-1]:
            return replace(schedule, planting=max(day, window[0]))
        return schedule

    def order(self, day: int, days: int) -> Order:
        """Return the decision for the step of `days` that begins on `day`."""
        plant = self.planting in range(day, day + days)
        return Order(self.anfer.get(day, 0), self.amir.get(day, 0), plant)

    def before(self, day: int) -> "Schedule":
        anfer, amir = ({d: x for d, x in doses.items() if d < day} for doses in self._doses)
        planted = self.planting is not None and self.planting < day
        return Schedule(anfer, amir, self.planting if planted else None)

    def then(self, day: int, other: "Schedule") -> "Schedule":
        """Follow this schedule, and from `day` on the other, whose planting waits for that day."""
        anfer, amir = (
            {**past, **{d: x for d, x in doses.items() if d >= day}}
            for past, doses in zip(self._doses, other._doses, strict=True)
        )
        later = None if other.planting is None else max(other.planting, day)
        return Schedule(anfer, amir, later if self.planting is None else self.planting)

    def unfertilized(self) -> "Schedule":
        return replace(self, anfer={}, fertilized=False)

    def as_json(self) -> dict[str, Any]:
        """Return the doses and the planting day as reset options, leaving out what is empty."""
        anfer, amir = ([list(dose) for dose in sorted(doses.items())] for doses in self._doses)
        parts = {"anfer": anfer or None, "amir": amir or None, "planting": self.planting}
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def _doses(self) -> tuple[Mapping[int, float], Mapping[int, float]]:
        return self.anfer, self.amir


def _added(doses: Mapping[int, float], day: int, dose: float, most: int) -> Mapping[int, float]:
    return {**doses, day: float(min(round(doses.get(day, 0) + dose, 1), most))} if dose else doses
