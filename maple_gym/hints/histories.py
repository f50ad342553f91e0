"""Count the transitions in recorded trajectories."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from maple_gym.core.csv_reader import open_table
from maple_gym.core.errors import InputError, unknown
from maple_gym.hints.chronology import time_columns, time_order
from maple_gym.hints.problem import Problem, canonical

COLUMNS = ("trajectory", "state", "action")
LARGEST_MB = 250
Step = tuple[object, object]  # a state, and the action taken in it; that of the last may be None
Row = tuple[int, Sequence[Any]]  # a number for errors, and the cells


@dataclass(frozen=True)
class Histories:
    """Recorded trajectories are kept as each one's name and counts of transitions."""

    names: Sequence[str]
    counts: Any  # a sparse array, (histories, actions × states × states)

    @classmethod
    def of(
        cls, problem: Problem, histories: Mapping[Any, Iterable[Step]] | Iterable[Iterable[Step]]
    ) -> Self:
        """Count the transitions in each history's (state, action) pairs, which are in order."""
        named = histories.items() if isinstance(histories, Mapping) else enumerate(histories)
        rows = (
            (number, (str(name), state, "" if action is None else action))
            for name, steps in named
            for number, (state, action) in enumerate(steps)
        )
        return cls._count(problem, COLUMNS, rows, "Step {number} of the history {name!r}")

    @classmethod
    def read(cls, problem: Problem, path: Path) -> Self:
        """Read a CSV file with the `COLUMNS`. Without dates or steps, rows are oldest first."""
        with open_table(path, LARGEST_MB, set(COLUMNS).intersection) as table:
            name, columns = f"The file {str(path)!r}", table.columns
            if not set(COLUMNS) <= set(columns):
                raise InputError(f"{name} has no header with the columns {', '.join(COLUMNS)}.")
            if twice := [column for column in COLUMNS if columns.count(column) > 1]:
                raise InputError(f"{name} has two columns called {twice[0]}. Keep one.")
            where = "Line {number} of " + path.name.replace("{", "{{").replace("}", "}}")
            return cls._count(problem, columns, table.rows(columns.index("state")), where)

    @classmethod
    def _count(cls, problem: Problem, head: Sequence[str], rows: Iterable[Row], where: str) -> Self:
        (which, state, action), times = map(head.index, COLUMNS), time_columns(head)
        states, actions = _Index("state", problem.states), _Index("action", problem.actions)
        actions[""], size, key_of = -1, len(problem.states), cache(canonical)
        names: list[str] = []
        owner_of: dict[str, int] = {}
        table, last, owner = array("i"), None, 0
        for number, row in rows:
            name = row[which]
            for _, column, distinct, indexes in times:
                indexes.append(distinct.setdefault(row[column].strip(), len(distinct)))
            try:
                if name != last:  # a trajectory's rows are mostly together
                    if not (key := key_of(name)):
                        raise InputError("It names no trajectory.")
                    last, owner = name, owner_of.setdefault(key, len(names))
                    if owner == len(names):
                        names.append(name.strip())
                table.fromlist([number, owner, states[row[state]], actions[row[action]]])
            except InputError as error:
                raise InputError(f"{where.format(number=number, name=name)}: {error}") from None
        steps = np.reshape(table, (-1, 4))
        numbers, owners, visited, taken = steps[time_order(times, steps[:, 1])].T
        before = np.flatnonzero(owners[:-1] == owners[1:])
        for after in before[taken[before] < 0] + 1:
            place = where.format(number=numbers[after], name=names[owners[after]])
            fault = "The step before it has no action. Only the last may lack one."
            raise InputError(f"{place}: {fault}")
        cells = (taken[before] * size + visited[before]) * size + visited[before + 1]
        shape = (len(names), int(np.prod(problem.shape)))
        return cls(names, sparse.csr_array((np.ones(len(cells)), (owners[before], cells)), shape))


class _Index(dict[object, int]):
    """An index numbers states or actions by name or meaning, and remembers each spelling."""

    def __init__(self, kind: str, meanings: Mapping[str, str]) -> None:
        self._kind, self._names = kind, list(meanings)
        once = [canonical(text) for text in meanings.values()]
        self._known = {text: k for k, text in enumerate(once) if once.count(text) == 1}
        self._known |= {canonical(name): k for k, name in enumerate(meanings)}

    def __missing__(self, text: object) -> int:
        if (number := self._known.get(canonical(text), self.get(canonical(text)))) is None:
            raise InputError(unknown(self._kind, str(text).strip()[:40], self._names))
        self[text] = number
        return number
