"""A fixed plan that a person can follow with no agent at hand."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Weights

PERCENTILES = (10, 50, 90)


@dataclass(frozen=True)
class Advice:
    """
    Attributes:
        basis: A sentence or two on what it was fitted to and tried on.
        columns, rows: The plan, as a table.
        outcomes: For the advice and each rival, by unit, one figure for each episode tried.
    """

    basis: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    outcomes: Mapping[str, Mapping[str, Floats]]

    def as_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([self.columns, *self.rows])
        return text.getvalue()

    def as_json(self) -> dict[str, Any]:
        plan = [dict(zip(self.columns, row, strict=True)) for row in self.rows]
        return {
            "basis": self.basis,
            "plan": plan,
            "percentiles": list(PERCENTILES),
            "ranges": self.ranges(),
        }

    def ranges(self) -> dict[str, dict[str, list[float]]]:
        """The `PERCENTILES` of each outcome."""
        return {
            name: {
                unit: np.percentile(values, PERCENTILES).tolist()
                for unit, values in by_unit.items()
            }
            for name, by_unit in self.outcomes.items()
        }


@runtime_checkable
class Adviser(Protocol):
    """A task that can give some."""

    def advise(self, weights: Weights, seed: int = 0) -> Advice: ...
