"""Records of steps, as counts of transitions."""

import csv
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Self, TextIO

import numpy as np
from scipy import sparse

from maple_gym.core.errors import InputError, first_line, unknown
from maple_gym.core.system.files import check_file
from maple_gym.hints.chronology import Times
from maple_gym.hints.problem import Problem, spelling

COLUMNS = ("trajectory", "state", "action")
LARGEST_MB, LONGEST_PREAMBLE, LONGEST_HEADER = 250, 60, 5000  # the last two in lines and characters
Step = tuple[object, object]  # a state, and the action taken in it; that of the last may be None
Row = tuple[int, str, object, object]  # a number for errors, the trajectory, a state and an action


@dataclass(frozen=True)
class Histories:
    """Any number of them.

    Attributes:
        counts: (histories, actions × states × states) Sparse.
    """

    names: Sequence[str]
    counts: Any

    @classmethod
    def of(
        cls, problem: Problem, histories: Mapping[Any, Iterable[Step]] | Iterable[Iterable[Step]]
    ) -> Self:
        """From each one's (state, action) pairs, in order."""
        named = histories.items() if isinstance(histories, Mapping) else enumerate(histories)
        rows = (
            (number, str(name), state, "" if action is None else action)
            for name, steps in named
            for number, (state, action) in enumerate(steps)
        )
        return cls._counted(problem, rows, "Step {number} of the history {name!r}", Times())

    @classmethod
    def read(cls, problem: Problem, path: Path) -> Self:
        """From a CSV file with the `COLUMNS`. Without dates or steps, rows are oldest first."""
        name, times = check_file("file", path, LARGEST_MB), Times()
        where = "Line {number} of " + path.name.replace("{", "{{").replace("}", "}}")
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                return cls._counted(problem, _rows(file, name, times), where, times)
        except csv.Error as error:
            raise InputError(f"{name} is not CSV ({first_line(error)}).") from error
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.start + 20]
            raise InputError(
                f"{name} is not in UTF-8, near {near.decode(errors='replace')!r}. Save it again, "
                'as "CSV UTF-8".'
            ) from error

    @classmethod
    def _counted(cls, problem: Problem, rows: Iterable[Row], where: str, times: Times) -> Self:
        states, actions = _Numbers("state", problem.states), _Numbers("action", problem.actions)
        actions[""], size, key_of = -1, len(problem.states), lru_cache(maxsize=None)(spelling)
        names: list[str] = []
        indexes: dict[str, int] = {}
        table = array("i")
        for number, name, state, action in rows:
            try:
                if not (key := key_of(name)):
                    raise InputError("It names no trajectory.")
                owner = indexes.setdefault(key, len(names))
                table.fromlist([number, owner, states[state], actions[action]])
            except InputError as error:
                raise InputError(f"{where.format(number=number, name=name)}: {error}") from None
            if owner == len(names):
                names.append(name.strip())
        steps = np.reshape(table, (-1, 4))
        numbers, owners, visited, taken = steps[times.order(steps[:, 1])].T
        before = np.flatnonzero(owners[:-1] == owners[1:])
        for after in before[taken[before] < 0] + 1:
            place = where.format(number=numbers[after], name=names[owners[after]])
            raise InputError(
                f"{place}: The step before it has no action. Only the last may lack one."
            )
        cells = (taken[before] * size + visited[before]) * size + visited[before + 1]
        shape = (len(names), int(np.prod(problem.shape)))
        return cls(names, sparse.csr_array((np.ones(len(cells)), (owners[before], cells)), shape))


class _Numbers(dict[object, int]):
    """Of states or actions, by name or by meaning. Each way to write one is worked out once."""

    def __init__(self, kind: str, meanings: Mapping[str, str]) -> None:
        self._kind, self._names = kind, list(meanings)
        once = [spelling(text) for text in meanings.values()]
        self._known = {text: k for k, text in enumerate(once) if once.count(text) == 1}
        self._known |= {spelling(name): k for k, name in enumerate(meanings)}

    def __missing__(self, text: object) -> int:
        if (number := self._known.get(spelling(text), self.get(spelling(text)))) is None:
            raise InputError(unknown(self._kind, str(text).strip()[:40], self._names))
        self[text] = number
        return number


def _rows(file: TextIO, name: str, times: Times) -> Iterator[Row]:
    top, separator, header = _header(file, name)
    which, state, action = (header.index(column) for column in COLUMNS)
    times.find(header)
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if len(cells) != len(header):
            if "".join(cells[len(header) :]).strip() and not cells[0].startswith("#"):
                raise InputError(
                    f"{name} has more cells on line {top + reader.line_num} than columns."
                )
            cells += [""] * len(header)
        is_header = cells[state].strip().lower() == "state"  # as where two files were joined
        is_empty = not (cells[state].strip() or "".join(cells).strip())
        if not (is_header or is_empty or (cells[0].startswith("#") and not cells[state].strip())):
            times.note(cells)
            yield top + reader.line_num, cells[which], cells[state], cells[action]


def _header(file: TextIO, name: str) -> tuple[int, str, list[str]]:
    """Its line's number, its separator and its cells."""
    for number, line in enumerate(islice(file, LONGEST_PREAMBLE), start=1):
        for separator in ",;\t| ":
            cells = csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            header = [spelling(cell).strip("*:# ") for cell in next(cells, [])]
            if set(COLUMNS) <= set(header):
                if twice := [column for column in COLUMNS if header.count(column) > 1]:
                    raise InputError(f"{name} has two columns called {twice[0]}. Keep one.")
                return number, separator, header
    raise InputError(f"{name} has no header with the columns {', '.join(COLUMNS)}.")
