"""A run's output folder has one writer at a time. It is resumed or refused, never overwritten."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.core.options import match_version_1
from maple_gym.core.system.files import check_folder, sole_writer, write_text

FREE_UNTIL_TRAINING = ("agent", "questions", "regret")  # no saved answer depends on these settings


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings = path / "settings.json"
        self.preference = path / "preference.json"
        self.question = path / "question.png"
        self.checkpoints = path / "checkpoints"  # has a folder for each agent that began to train
        self.policy = path / "policy.zip"
        self.advice = path / "advice.csv"
        self.rules = path / "rules.txt"
        self.results = path / "results.json"
        self.report = path / "report.html"  # is written last, so it marks a finished run

    def check_usable(self) -> None:
        if self.report.exists():
            raise InputError(
                f"{str(self.path)!r} already holds a finished run. Name another folder."
            )
        check_folder(self.path, self.settings)

    @contextmanager
    def claimed(self, settings: dict[str, Any]) -> Iterator[None]:
        """Lock the folder for a new run, or for an unfinished one with the same settings."""
        with sole_writer(self.path):
            self.check_usable()
            settings = json.loads(json.dumps(settings))
            if self.preference.exists():
                free = () if self.checkpoints.exists() else FREE_UNTIL_TRAINING
                self._check_repeated({k: value for k, value in settings.items() if k not in free})
            write_text(self.settings, json.dumps(settings, indent=1, sort_keys=True) + "\n")
            yield

    def remove_checkpoint(self, agent: str) -> None:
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
        """Update the settings of version 0.1.0, which lacked the agent's and had older options."""
        agents = sorted(folder.name for folder in self.checkpoints.glob("[!.]*"))
        saved = settings | saved
        if agents and settings["agent"] not in agents:
            saved["agent"] = agents[0]
        if match_version_1(settings["environment"], saved["options"], settings["options"]):
            saved["options"] = settings["options"]
        return saved
