"""A run's output folder: one writer at a time, resumed or refused, never overwritten."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.core.options import match_version_1
from maple_gym.core.system.files import check_folder, sole_writer, write_text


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
    def claimed(self, teaching: dict[str, Any], training: dict[str, Any]) -> Iterator[None]:
        """Hold the folder for a new run, or for one that repeats the settings of the unfinished.

        Args:
            teaching: The settings that the saved answers depend on.
            training: Those that may still change until training has begun.
        """
        with sole_writer(self.path):
            self.check_usable()
            settings = json.loads(json.dumps(teaching | training))
            if self.preference.exists():
                fixed = settings if self.checkpoints.exists() else teaching
                self._check_repeated({name: settings[name] for name in fixed})
            write_text(self.settings, json.dumps(settings, indent=1, sort_keys=True) + "\n")
            yield

    def finish(self, agent: str) -> None:
        """Remove this agent's checkpoint, and no other's."""
        shutil.rmtree(self.checkpoints / agent)
        with suppress(OSError):
            self.checkpoints.rmdir()

    def _check_repeated(self, settings: dict[str, Any]) -> None:
        afresh = (
            f"To start afresh on its answers, give --preference {self.preference} and a new --out."
        )
        try:
            saved = dict(json.loads(self.settings.read_bytes()))
        except (TypeError, ValueError) as error:
            raise InputError(f"{str(self.settings)!r} is damaged. {afresh}") from error
        if "agent" not in saved:
            saved = self._migrated(saved, settings)
        if changed := [name for name, value in settings.items() if saved.get(name) != value]:
            before = ", ".join(f"{name}={saved.get(name)!r}" for name in changed)
            raise InputError(
                f"{str(self.path)!r} holds an unfinished run with other settings: {before}. Repeat "
                f"those to carry on. {afresh}"
            )

    def _migrated(self, saved: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        """Version 0.1.0 kept no training settings, and wrote the options in its own way."""
        agents = sorted(folder.name for folder in self.checkpoints.glob("[!.]*"))
        saved = settings | saved
        if agents and settings["agent"] not in agents:
            saved["agent"] = agents[0]
        if match_version_1(settings["environment"], saved["options"], settings["options"]):
            saved["options"] = settings["options"]
        return saved
