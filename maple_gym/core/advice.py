"""Advice is a fixed plan that a person can follow with no agent at hand."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import format_amount
from maple_gym.core.tables import aligned
from maple_gym.core.trajectory import Trajectory

PERCENTILES = (10, 50, 90)
# A bonus gives each trajectory's utility beyond its concepts, beside weights of unit length.
Bonus = Callable[[Sequence[Trajectory]], Floats]


@dataclass(frozen=True)
class Advice:
    """Advice holds a plan and its simulated outcomes, and prints as text.

    Attributes:
        basis: A few sentences on what the plan was fitted to and tested on.
        plan: A table, by column.
        outcomes: For the advice and each baseline, by unit, one figure for each test episode.
    """

    basis: str
    plan: Mapping[str, Sequence[str | float]]
    outcomes: Mapping[str, Mapping[str, Floats]]

    def as_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([list(self.plan), *self._rows])
        return text.getvalue()

    def as_json(self) -> dict[str, Any]:
        """Return the advice as JSON values, with the `PERCENTILES` of each outcome as its range."""
        plan = [dict(zip(self.plan, row, strict=True)) for row in self._rows]
        ranges = {"percentiles": list(PERCENTILES), "ranges": self._ranges}
        return {"basis": self.basis, "plan": plan, **ranges}

    def __str__(self) -> str:
        plan = aligned([list(self.plan), *([*map(str, row)] for row in self._rows)])
        columns = [[_range(*ends) for ends in one.values()] for one in self._ranges.values()]
        units = next(iter(self.outcomes.values()))
        heading = ["median ({}th to {}th percentile)".format(*PERCENTILES[::2]), *self.outcomes]
        outcomes = aligned([heading, *zip(units, *columns, strict=True)])
        return "\n\n".join([plan if self._rows else "Apply nothing.", fill(self.basis), outcomes])

    @property
    def _ranges(self) -> dict[str, dict[str, list[float]]]:
        return {
            name: {unit: np.percentile(one[unit], PERCENTILES).tolist() for unit in one}
            for name, one in self.outcomes.items()
        }

    @property
    def _rows(self) -> list[tuple[str | float, ...]]:
        return list(zip(*self.plan.values(), strict=True))


def _range(low: float, median: float, high: float) -> str:
    ends = f" ({format_amount(low)} to {format_amount(high)})"
    return format_amount(median) + ends * (low != high)
