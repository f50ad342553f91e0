"""Stable-Baselines3's list of `info` dictionaries, over Gymnasium's arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints

Info = dict[str, Any]


class Endings(NamedTuple):
    """The episodes that ended in one step of a vector environment."""

    rows: Ints
    observations: Any  # the last of each episode
    timeouts: Bools  # whether each was cut short, and so needs bootstrapping
    returns: Floats
    lengths: Ints


@dataclass(eq=False)
class Infos(Sequence[Info]):
    """One step's `info` dictionaries, made on first use, as the fast agents read only arrays."""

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
            infos[row]["terminal_observation"] = select_rows(endings.observations, k)
            infos[row]["TimeLimit.truncated"] = bool(endings.timeouts[k])
            infos[row]["episode"] = episode
        return infos

    def episodes(self, which: slice = slice(None)) -> list[Info]:
        """Return the ended episodes' statistics, in the form of SB3's `Monitor`."""
        returns, lengths = self.endings.returns[which], self.endings.lengths[which]
        pairs = zip(returns.tolist(), lengths.tolist(), strict=True)
        return [{"r": total, "l": length, "t": self.seconds} for total, length in pairs]


def by_row(columns: dict[str, Any], size: int) -> list[Info]:
    """Split a vector `info`, which has an array a key and a mask under `_key`, into its rows."""
    rows: list[Info] = [{} for _ in range(size)]
    for key, values in columns.items():
        if not key.startswith("_"):
            values = by_row(values, size) if isinstance(values, dict) else values
            for row in np.flatnonzero(columns.get(f"_{key}", np.ones(size))).tolist():
                rows[row][key] = values[row]
    return rows


def select_rows(observations: Any, rows: Any) -> Any:
    """Return these rows of a batch of observations, which is an array or a dictionary of them."""
    if isinstance(observations, dict):
        return {key: part[rows] for key, part in observations.items()}
    return observations[rows]


def column(infos: Sequence[Info], key: str) -> Any:
    """Return every row's value for the key, which is 0 where there is none."""
    if isinstance(infos, Infos):
        return infos.columns[key] if key in infos.columns else np.zeros(len(infos))
    return np.array([info.get(key, 0) for info in infos])


def endings_of(infos: Sequence[Info], dones: Bools) -> Endings:
    """Find the endings in any `VecEnv`'s step. Without a `Monitor`, returns and lengths are 0."""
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
