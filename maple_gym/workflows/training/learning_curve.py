"""A training run's learning curve is recorded along the way, and drawn at the end."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from pydantic import Field, TypeAdapter
from stable_baselines3.common.callbacks import BaseCallback

from maple_gym.core.drawing import LINES
from maple_gym.core.errors import MapleWarning
from maple_gym.core.system.files import write_text
from maple_gym.wrappers.sb3.infos import column, endings_of

CURVE_POINTS = 60
Point = Annotated[list[float], Field(min_length=3, max_length=3)]


class LearningCurve(BaseCallback):
    """This callback records `points` of (steps, mean return, share of successes) in `file`.

    A point covers the episodes that began since the last one, and waits until all of them have
    ended. The first to end are no fair sample: early in training, they are the lucky successes.
    """

    def __init__(self, total: int, advance: Callable[[int], None], file: Path) -> None:
        super().__init__()
        self.points = _read_points(file)  # of the run that is being resumed
        self._spacing, self._advance, self._file = -(-total // CURVE_POINTS), advance, file
        # For each point to come: how many episodes, their total return, and their successes.
        self._episodes = np.zeros((CURVE_POINTS + 1, 3))

    def _on_training_start(self) -> None:
        self._advance(self.num_timesteps)
        self.points = [point for point in self.points if point[0] <= self.num_timesteps]
        self._began_in = np.full(self.training_env.num_envs, self._current_point)

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        infos = self.locals["infos"]
        ended = endings_of(infos, self.locals["dones"])
        if not len(rows := ended.rows):
            return True
        figures = np.column_stack(
            [np.ones(len(rows)), ended.returns, column(infos, "is_success")[rows]]
        )
        if "playing" in self.locals:  # DPO cuts off what its finished rows go on to play
            counts = self.locals["playing"][rows]
            rows, figures = rows[counts], figures[counts]
        np.add.at(self._episodes, self._began_in[rows], figures)
        self._began_in[rows] = self._current_point
        for point in np.flatnonzero(self._episodes[: self._began_in.min(), 0]).tolist():
            count, *totals = self._episodes[point].tolist()
            self.points.append([(point + 1) * self._spacing, *(total / count for total in totals)])
            self._episodes[point] = 0
            write_text(self._file, json.dumps(self.points))
        return True

    @property
    def _current_point(self) -> int:
        return min(self.num_timesteps // self._spacing, CURVE_POINTS)


def _read_points(file: Path) -> list[Point]:
    try:
        return TypeAdapter(list[Point]).validate_json(file.read_bytes()) if file.exists() else []
    except ValueError:
        message = f"{str(file)!r} is damaged, so the learning curve begins where training resumes."
        warnings.warn(message, MapleWarning, stacklevel=2)
        return []


def curve_chart(points: list[Point], has_goal: bool) -> Figure:
    steps, returns, successes = np.reshape(points, (-1, 3)).T
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, values, label in ((left, returns, "mean return"), (right, successes, "success")):
        axes.plot(steps, values, color=LINES[0])
        axes.set(xlabel="steps", ylabel=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    right.set_visible(has_goal)
    return figure
