"""Workflows show their progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from maple_gym.core.errors import printable


class ProgressDisplay:
    def __init__(self, quiet: bool) -> None:
        self.console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show a bar, and yield a function that advances it. A log gets only its last state."""
        with Progress(console=self.console, refresh_per_second=4) as progress:
            bar = progress.add_task(title, total=total)
            yield lambda amount: progress.advance(bar, amount)

    def say(self, message: str) -> None:
        """Print a line, for a stage with no bar or one that may show a download's own."""
        self.console.print(printable(message), soft_wrap=True)
