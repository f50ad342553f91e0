"""The person at the terminal."""

import os
import re
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from maple_gym.core.capabilities import Drawable, supports
from maple_gym.core.errors import InputError
from maple_gym.core.system.files import write_picture
from maple_gym.preferences.feedback import Choice, Feedback, Query

CHOICES: dict[str, Choice] = {"1": "first", "2": "second", "e": "equal", "s": "skip"}
CHOICES |= {choice: choice for choice in CHOICES.values()}
PROMPT = "1, 2, e (equal) or s (skip), then why if you like; q to stop asking: "


class TerminalTeacher:
    """Shows each question on standard error and reads one line, such as `2 it is quieter`.

    Args:
        picture: A PNG file in which to draw each question.
    """

    def __init__(self, picture: str | os.PathLike[str] | None = None) -> None:
        self.picture = picture

    def __call__(self, query: Query) -> Feedback | None:
        console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._show(console, query)
        while True:
            console.print(PROMPT, end="")
            line = sys.stdin.readline()
            if not line:
                raise InputError(
                    "The input ended before the questions did. Answer q to stop early."
                )
            word, reason = [*re.split(r"[\s,.:;]+", line.strip(), maxsplit=1), ""][:2]
            if word.lower() in ("q", "quit"):
                return None
            try:
                if (choice := CHOICES.get(word.lower())) == "skip":
                    return Feedback(choice, difficulty=reason)
                if choice:
                    return Feedback(choice, explanation=reason)
                console.print(f"{word!r} is not one of the answers.")
            except InputError as error:
                console.print(str(error))

    def _show(self, console: Console, query: Query) -> None:
        task, pair = query.first.task, (query.first, query.second)
        if query.belief:
            console.print(f"\nSo far: {query.belief}", style="dim")
        console.print("\nWhich do you prefer?", style="bold")
        for number, trajectory in enumerate(pair, start=1):
            console.print(Text.assemble((f"{number}. ", "bold"), task.describe(trajectory)))
        table = Table("", "1", "2", "", "better", box=None)
        for *cells, better in query.contrasts:
            table.add_row(*cells, {"first": "1", "second": "2"}.get(better, ""))
        console.print(table)
        if self.picture is not None and supports(task, Drawable):
            write_picture(Path(self.picture), task.draw(pair, ["1", "2"]))
            console.print(f"Both are drawn in {self.picture}")
