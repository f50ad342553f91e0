"""Progress on standard error."""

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
        """Yields a function that takes how much more is done. A log gets only the last state."""
        with Progress(console=self.console, refresh_per_second=4) as progress:
            bar = progress.add_task(title, total=total)
            yield lambda amount: progress.advance(bar, amount)

    def say(self, message: str) -> None:
        """For stages that may download, and then show a bar of their own."""
        self.console.print(printable(message), soft_wrap=True)
