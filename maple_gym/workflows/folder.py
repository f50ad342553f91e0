"""A run's output folder: one writer at a time, resumed or refused, never overwritten."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.core.files import check_folder, sole_writer, write_text


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def preference(self) -> Path:
        return self.path / "preference.json"

    @property
    def question(self) -> Path:
        return self.path / "question.png"

    @property
    def policy(self) -> Path:
        return self.path / "policy.zip"

    @property
    def checkpoints(self) -> Path:
        """A folder for each agent that has begun to train."""
        return self.path / "checkpoints"

    @property
    def rules(self) -> Path:
        return self.path / "rules.txt"

    @property
    def advice(self) -> Path:
        return self.path / "advice.csv"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def report(self) -> Path:
        """Written last, so it marks a finished run."""
        return self.path / "report.html"

    @property
    def settings(self) -> Path:
        return self.path / "settings.json"

    def check_usable(self) -> None:
        if self.report.exists():
            raise InputError(
                f"{str(self.path)!r} already holds a finished run. Name another folder."
            )
        check_folder(self.path, self.settings)

    @contextmanager
    def claimed(self, settings: dict[str, Any]) -> Iterator[None]:
        """`settings` are those that the saved answers depend on, so a resumed run must match."""
        text = json.dumps(settings, indent=1, sort_keys=True) + "\n"
        with sole_writer(self.path):
            self.check_usable()
            if self.preference.exists() and self.settings.read_bytes() != text.encode():
                raise InputError(
                    f"{str(self.path)!r} holds an unfinished run with other settings. To carry on, "
                    f"repeat those in {self.settings.name}; or name another folder."
                )
            write_text(self.settings, text)
            yield
