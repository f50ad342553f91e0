"""Progress on standard error, and the learning curve that is recorded along the way."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress
from stable_baselines3.common.callbacks import BaseCallback

from maple_gym.core.files import write_text
from maple_gym.wrappers.infos import column, endings_of

CURVE_POINTS = 60


class Display:
    def __init__(self, quiet: bool) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes how much more is done. A log gets only the last state."""
        with Progress(console=self.console, refresh_per_second=4) as progress:
            bar = progress.add_task(title, total=total)
            yield lambda amount: progress.advance(bar, amount)

    def say(self, message: str) -> None:
        """For stages that may download, and then show a bar of their own."""
        self.console.print(message, soft_wrap=True)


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
