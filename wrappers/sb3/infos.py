"""Stable-Baselines3's list of `info` dictionaries, over Gymnasium's arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints

Info = dict[str, Any]


class Endings(NamedTuple):
    """The episodes that one step ended."""

    rows: Ints
    observations: Any  # their last ones
    timeouts: Bools  # whether each was cut short, and so has a future
    returns: Floats
    lengths: Ints


@dataclass(eq=False)
class Infos(Sequence[Info]):
    """One step's. The dictionaries are made only if somebody asks for one."""

    size: int
    columns: dict[str, Any]
    endings: Endings
    seconds: float

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        return self.dictionaries[index]

    def __iter__(self) -> Iterator[Info]:
        return iter(self.dictionaries)

    @cached_property
    def dictionaries(self) -> list[Info]:
        infos, endings = by_row(self.columns, self.size), self.endings
        for k, (row, episode) in enumerate(zip(endings.rows, self.episodes(), strict=True)):
            infos[row]["terminal_observation"] = taken(endings.observations, k)
            infos[row]["TimeLimit.truncated"] = bool(endings.timeouts[k])
            infos[row]["episode"] = episode
        return infos

    def episodes(self, which: slice = slice(None)) -> list[Info]:
        """As SB3's `Monitor` reports them."""
        returns, lengths = self.endings.returns[which], self.endings.lengths[which]
        pairs = zip(returns.tolist(), lengths.tolist(), strict=True)
        return [{"r": total, "l": length, "t": self.seconds} for total, length in pairs]


def by_row(columns: dict[str, Any], size: int) -> list[Info]:
    """Gymnasium has an array a key, and under `_key` the rows that have it."""
    rows: list[Info] = [{} for _ in range(size)]
    for key, values in columns.items():
        if not key.startswith("_"):
            values = by_row(values, size) if isinstance(values, dict) else values
            for row in np.flatnonzero(columns.get(f"_{key}", np.ones(size))).tolist():
                rows[row][key] = values[row]
    return rows


def taken(observations: Any, rows: Any) -> Any:
    if isinstance(observations, dict):
        return {key: part[rows] for key, part in observations.items()}
    return observations[rows]


def column(infos: Sequence[Info], key: str) -> Any:
    """Every row's value for the key, which is 0 where there is none."""
    if isinstance(infos, Infos):
        return infos.columns[key] if key in infos.columns else np.zeros(len(infos))
    return np.array([info.get(key, 0) for info in infos])


def endings_of(infos: Sequence[Info], dones: Bools) -> Endings:
    """From the step of any `VecEnv`. Without a `Monitor`, returns and lengths are 0."""
    if isinstance(infos, Infos):
        return infos.endings
    rows = [row for row in np.flatnonzero(dones).tolist() if "terminal_observation" in infos[row]]
    ended = [infos[row] for row in rows]
    episodes = [info.get("episode", {}) for info in ended]
    return Endings(
        np.array(rows, np.int64),
        column(ended, "terminal_observation"),
        column(ended, "TimeLimit.truncated").astype(np.bool_),
        column(episodes, "r"),
        column(episodes, "l"),
    )
