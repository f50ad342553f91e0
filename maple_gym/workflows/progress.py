"""Progress on standard error, and the learning curve that is recorded along the way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from rich.console import Console
from rich.progress import Progress
from stable_baselines3.common.callbacks import BaseCallback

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
    """`points` holds (steps, mean return, share of successes) for the episodes since the last."""

    def __init__(self, total: int, advance: Callable[[int], None]) -> None:
        super().__init__()
        self.points: list[tuple[int, float, float]] = []
        self._spacing = total / CURVE_POINTS
        self._advance = advance
        self._episodes: list[tuple[float, bool]] = []

    def _on_step(self) -> bool:
        self._advance(self.training_env.num_envs)
        for row in np.flatnonzero(self.locals["dones"]):
            info = self.locals["infos"][row]
            self._episodes.append((info["episode"]["r"], info.get("is_success", False)))
        last = self.points[-1][0] if self.points else 0
        if self._episodes and self.num_timesteps >= last + self._spacing:
            mean_return, success = np.mean(self._episodes, axis=0).tolist()
            self.points.append((self.num_timesteps, mean_return, success))
            self._episodes.clear()
        return True
