"""Correct the episode recorders inside a reward wrapper, which see a reward of zero.

Stable-Baselines3's `make_vec_env` always puts its `Monitor` there.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.vector import AsyncVectorEnv

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import MapleWarning


class Recorders:
    """Episode recorders, whose lists, files and `info` entries are given the true returns.

    `of_batch` holds the vector recorders, and `of_rows` each single environment's recorders.
    """

    def __init__(self, of_batch: list[Any], of_rows: list[list[Any]]) -> None:
        self._of_batch = of_batch
        self._of_rows = [(row, one) for row, some in enumerate(of_rows) for one in some]
        every = [*of_batch, *(one for _, one in self._of_rows)]
        self._keys = {getattr(one, "_stats_key", "episode") for one in every}
        self.returns = np.zeros(len(of_rows))

    def record(self, step: Callable[[Any], Any], action: Any) -> Any:
        """Call `step(action)` with the monitors' files held back, and correct what was recorded."""
        counts = [_episode_count(one) for _, one in self._of_rows]
        writers = {one: one.results_writer for _, one in self._of_rows if _is_monitor(one)}
        for monitor in writers:
            monitor.results_writer = None
        try:
            _, reward, terminated, truncated, info = result = step(action)
        finally:
            for monitor, writer in writers.items():
                monitor.results_writer = writer
        self.returns += reward
        if (ended := np.atleast_1d(terminated | truncated)).any():
            self._correct_info(info, np.ndim(reward) > 0)
            for (row, recorder), count in zip(self._of_rows, counts, strict=True):
                if _episode_count(recorder) > count:
                    _correct(recorder, float(self.returns[row]), _monitor_info(info, row))
            for recorder in self._of_batch:
                _replace_latest(recorder.return_queue, self.returns[ended])
            self.returns[ended] = 0
        return result

    def _correct_info(self, info: dict[str, Any], is_batch: bool) -> None:
        for part in (info, info.get("final_info", {})):
            for key in self._keys & part.keys():
                returns = self.returns * part[f"_{key}"] if is_batch else float(self.returns[0])
                part[key]["r"] = returns


def is_recorder(layer: Any) -> bool:
    kinds = wrappers.RecordEpisodeStatistics | wrappers.vector.RecordEpisodeStatistics
    return isinstance(layer, kinds) or _is_monitor(layer)


def warn_of_remote_recorders(envs: Any, wrapper_name: str) -> None:
    if isinstance(envs, AsyncVectorEnv) and any(envs.call("has_wrapper_attr", "episode_returns")):
        message = (
            f"The workers record their episodes before {wrapper_name} pays them. Apply it to "
            "each environment, or record the batch."
        )
        warnings.warn(message, MapleWarning, stacklevel=5)


def _is_monitor(layer: Any) -> bool:
    return hasattr(type(layer), "get_episode_rewards")  # importing `Monitor` would load PyTorch


def _episode_count(recorder: Any) -> int:
    return len(recorder.episode_returns) if _is_monitor(recorder) else recorder.episode_count


def _monitor_info(info: dict[str, Any], row: int) -> dict[str, Any]:
    """Return what a monitor reported of one environment's episode."""
    part = last if "episode" in (last := info.get("final_info", {})) else info
    if "_episode" not in part:
        return part.get("episode", {})
    return {key: values[row] for key, values in part["episode"].items() if key[0] != "_"}


def _correct(recorder: Any, total: float, episode: dict[str, Any]) -> None:
    if not _is_monitor(recorder):
        _replace_latest(recorder.return_queue, np.array([total]))
        return
    recorder.episode_returns[-1] = total
    if recorder.results_writer:
        recorder.results_writer.write_row(episode | {"r": round(total, 6)})


def _replace_latest(queue: Any, returns: Floats) -> None:
    for back, total in enumerate(returns[::-1][: len(queue)].tolist(), start=1):
        queue[-back] = total
