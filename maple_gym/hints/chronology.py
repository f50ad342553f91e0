"""Put a file's rows into the order of time, by its columns of dates or steps."""

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product
from typing import NamedTuple

import numpy as np
from dateutil import parser

from maple_gym.core.arrays import Bools, Floats, Ints
from maple_gym.core.errors import InputError

# Each runs from coarse to fine. A cyclic column may start again, as hours do, or hold durations.
MONOTONIC = ("timestamp", "datetime", "date", "step", "timestep", "t")
CYCLIC = ("year", "month", "week", "day", "period", "cycle", "hour", "time")
NAMED_DATE = re.compile(r"\b(date|datetime|timestamp)\b|.\bat$")  # "inspection date", "logged_at"
DAY_AND_MONTH = re.compile(r"(\d\d?)[./-](\d\d?)[./-]")
FULL_DATE = re.compile(r"\d[./-]\d+[./-]\d")
EPOCH = datetime(2000, 1, 1)  # for what a cell leaves out, in place of today


class TimeColumn(NamedTuple):
    name: str
    place: int
    cells: dict[str, int]  # the index of each distinct cell, which is parsed only once
    rows: "array[int]"  # each row's index among those


def time_columns(header: Sequence[str]) -> list[TimeColumn]:
    """Return the columns that may say when a row was, the most telling first and still empty."""
    plain = {re.sub(r"\(.*\)|[\W_]", "", column): column for column in header}
    named = [column for column in header if NAMED_DATE.search(column.replace("_", " "))]
    known = [plain[name] for name in (*MONOTONIC, *CYCLIC) if name in plain]
    names = dict.fromkeys(known if set(plain) & set(MONOTONIC) else named + known)
    return [TimeColumn(name, header.index(name), {}, array("i")) for name in names]


def time_order(columns: Sequence[TimeColumn], owners: Ints) -> Ints:
    """Return the rows' indexes by trajectory and then by time, or refuse an order in doubt."""
    as_written = np.argsort(owners, kind="stable")
    if not (columns := [column for column in columns if any(column.cells)]):
        return as_written
    times: list[list[Floats]] = []
    for name, _, cells, rows in columns:
        if not times or _tied(owners, [readings[0] for readings in times]).any():
            times.append([reading[rows] for reading in _readings(name, list(cells))])
    orders = [(np.lexsort([*keys[::-1], owners]), keys) for keys in product(*times)]
    # Rows that already run one way say whether 03/04 is in March or in April.
    ways = as_written, np.lexsort([-np.arange(len(owners)), owners])
    one_way = [one for one in orders if any(np.array_equal(one[0], way) for way in ways)]
    (order, keys), *others = one_way or orders
    name, _, cells, _ = columns[0]
    if any(not np.array_equal(order, other) for other, _ in others):
        raise InputError(
            f"The dates under {name!r} give one order if the day comes first, and another if "
            "the month does. Write them as in 2024-03-31."
        )
    if not (one_way or name.split()[0] not in CYCLIC or all(map(FULL_DATE.search, cells))):
        raise InputError(
            f"The column {name!r} both rises and falls within a trajectory. Call it step to "
            "have the rows sorted by it, or give it another name to keep them as they are."
        )
    is_moved = np.isin(owners[order], owners[order[order != as_written]])
    if (_tied(owners, keys) & is_moved[1:]).any():
        raise InputError(
            f"The rows are not oldest first, and some of one trajectory have the same {name!r}."
            " Put them oldest first, or number them in a column called step."
        )
    return order


def _tied(owners: Ints, keys: Sequence[Floats]) -> Bools:
    """Say of each row but the first, in the order of time, whether it ties with the one before."""
    order = np.lexsort([*keys[::-1], owners])
    return np.asarray(np.all([np.diff(key[order]) == 0 for key in (owners, *keys)], axis=0))


def _readings(name: str, cells: list[str]) -> list[Floats]:
    """Return the cells as numbers. There are two readings if either day or month may be first."""
    with suppress(ValueError):
        if np.isfinite(numbers := np.array([float(c.replace(",", ".")) for c in cells])).all():
            return [numbers]
    pairs = [match.groups() for cell in cells if (match := DAY_AND_MONTH.match(cell))]
    first, second = np.array(pairs or [(1, 31)], dtype=int).max(axis=0)
    day_first = [True] if first > 12 else [False] if second > 12 else [False, True]
    return [np.array([_seconds(name, cell, one) for cell in cells]) for one in day_first]


def _seconds(name: str, cell: str, day_first: bool) -> float:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        try:
            moment = parser.parse(cell[:100], default=EPOCH, dayfirst=day_first)
        except (ValueError, OverflowError):
            raise InputError(
                f"The column {name!r} holds {cell[:40]!r}, which is no date or number. Correct it, "
                "or give the column another name if it does not say when a row was."
            ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
