"""A run's output folder: one writer at a time, resumed or refused, never overwritten."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.core.files import sole_writer, write_text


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

    @contextmanager
    def claimed(self, settings: dict[str, Any]) -> Iterator[None]:
        """`settings` are those that the saved answers depend on, so a resumed run must match."""
        with sole_writer(self.path):
            self._check(json.dumps(settings, indent=1, sort_keys=True) + "\n")
            yield

    def _check(self, settings: str) -> None:
        name, record = repr(str(self.path)), self.path / "settings.json"
        if self.report.exists():
            raise InputError(f"{name} already holds a finished run. Name another folder.")
        if not record.exists():
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise InputError(f"{name} holds other files. Name a new or an empty folder.")
        elif self.preference.exists() and record.read_text(encoding="utf-8") != settings:
            raise InputError(
                f"{name} holds an unfinished run with other settings. To carry on, repeat those "
                f"in {record.name}; or name another folder."
            )
        write_text(record, settings)
