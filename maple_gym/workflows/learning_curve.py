"""A training run's learning curve: recorded along the way, and drawn."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from stable_baselines3.common.callbacks import BaseCallback

from maple_gym.core.drawing import LINES
from maple_gym.core.files import write_text
from maple_gym.wrappers.infos import column, endings_of

CURVE_POINTS = 60


class LearningCurve(BaseCallback):
    """`points` holds (steps, mean return, share of successes) for the episodes since the last.

    They are kept in `file`, so that a resumed run has its whole curve.
    """

    def __init__(self, total: int, advance: Callable[[int], None], file: Path) -> None:
        super().__init__()
        self.points: list[list[float]] = json.loads(file.read_bytes()) if file.exists() else []
        self._spacing, self._advance, self._file = total / CURVE_POINTS, advance, file
        self._episodes = np.zeros(3)  # how many, their total return, and their successes

    def _on_training_start(self) -> None:
        self._advance(self.num_timesteps)
        self.points = [point for point in self.points if point[0] <= self.num_timesteps]

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        infos = self.locals["infos"]
        ended = endings_of(infos, self.locals["dones"])
        successes = column(infos, "is_success")[ended.rows]
        self._episodes += len(ended.rows), ended.returns.sum(), successes.sum()
        count, *totals = self._episodes.tolist()
        last = self.points[-1][0] if self.points else 0
        if count and self.num_timesteps >= last + self._spacing:
            self.points.append([self.num_timesteps, *(total / count for total in totals)])
            self._episodes[:] = 0
            write_text(self._file, json.dumps(self.points))
        return True


def curve_chart(points: Sequence[Sequence[float]], has_goal: bool) -> Figure:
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
