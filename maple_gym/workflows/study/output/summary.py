"""Summarise seeds by interquartile means with bootstrap intervals (Agarwal et al. 2021)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import trim_mean

from maple_gym.workflows.study.runs import METRICS, Outcome, Run

RESAMPLES = 2000
Row = dict[str, Any]  # of results.csv


class Statistic(NamedTuple):
    """A statistic is an interquartile mean, with its 95% percentile bootstrap interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Cell:
    """A cell summarises one method at one budget, and has no statistics if any seed failed."""

    method: str
    questions: int
    asked: float  # the mean, which a method may leave below its budget
    policy: str
    seeds: int
    failed: int
    statistics: Mapping[str, Statistic]


@dataclass(frozen=True)
class Section:
    environment: str
    teacher: str
    cells: Sequence[Cell]

    @property
    def title(self) -> str:
        return f"{self.environment}, teacher: {self.teacher}"

    @property
    def metrics(self) -> list[str]:
        return [name for name in METRICS if any(name in cell.statistics for cell in self.cells)]

    @property
    def curves(self) -> dict[str, list[Cell]]:
        methods = dict.fromkeys(cell.method for cell in self.cells)
        return {name: [cell for cell in self.cells if cell.method == name] for name in methods}

    def at(self, budgets: Sequence[int] | None) -> list[Cell]:
        """Select each method's cells at these budgets, or else its last, and every failed one."""
        shown = []
        for curve in self.curves.values():
            chosen = [cell for cell in curve if cell.questions in (budgets or ())] or curve[-1:]
            shown += [cell for cell in curve if cell in chosen or cell.failed]
        return shown


def rows_of(run: Run, outcome: Outcome) -> list[Row]:
    columns = ("questions", "status", "asked", "policy", *METRICS)
    blank: Row = run.names | {"seed": run.seed} | dict.fromkeys(columns) | {"status": "ok"}
    if outcome.error:
        return [blank | {"questions": budget, "status": "failed"} for budget in run.budgets]
    return [
        blank
        | score.model_dump(exclude={"metrics"})
        | {name: round(value, 6) + 0.0 for name, value in score.metrics.items()}
        for score in outcome.scores
    ]


def sections_of(rows: Iterable[Row]) -> list[Section]:
    groups: dict[Any, dict[Any, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        groups[row["environment"], row["teacher"]][row["method"], row["questions"]].append(row)
    return [
        Section(environment, teacher, [_cell(some) for some in cells.values()])
        for (environment, teacher), cells in groups.items()
    ]


def interquartile_mean(values: Sequence[float]) -> Statistic:
    """Average the middle half. `scipy.stats.bootstrap` is not used, as it refuses one value."""
    resamples = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    low, high = np.quantile(trim_mean(resamples, 0.25, axis=1), [0.025, 0.975])
    return Statistic(float(trim_mean(values, 0.25)), float(low), float(high))


def _cell(rows: Sequence[Row]) -> Cell:
    columns = {name: [row[name] for row in rows] for name in METRICS}
    return Cell(
        rows[0]["method"],
        rows[0]["questions"],
        asked=float(np.mean([row["asked"] or 0 for row in rows])),
        policy=", ".join(sorted({row["policy"] for row in rows} - {None})),
        seeds=len(rows),
        failed=sum(row["status"] == "failed" for row in rows),
        statistics={k: interquartile_mean(v) for k, v in columns.items() if None not in v},
    )
