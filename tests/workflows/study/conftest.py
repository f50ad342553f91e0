import pytest

from maple_gym.workflows.bench import bench
from tests.fakes import KeywordModel

# A method that costs nothing, and leaves a line in a log for each call.
MINE = """
import os
from pathlib import Path

import numpy as np
from maple_gym import Estimate

HERE = Path(__file__).parent


def called(name, trial):
    with (HERE / "calls.log").open("a") as log:
        print(name, os.getpid(), file=log)
    for _ in range(trial.left):
        trial.ask(trial.pool[np.random.randint(len(trial.pool))])
    return Estimate(weights=np.random.rand(len(trial.task.concepts)))


def first(trial, size: int = 1):
    return called("first", trial)


def second(trial):
    return called("second", trial)
"""
USUAL = {"environments": '"HomeGrid-v0"', "seeds": 2, "questions": 3, "words": '"none"'}


class Desk:
    """A folder with a study and a user's module."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.file, self.module = folder / "study.toml", folder / "mine.py"
        self.module.write_text(MINE)

    def write(self, methods='["mine:first"]', **keys):
        keys = USUAL | {"teachers": '"oracle"', "methods": methods} | keys
        self.file.write_text("".join(f"{key} = {value}\n" for key, value in keys.items()))
        return self

    def add(self, code):
        self.module.write_text(f"{self.module.read_text()}\n{code}\n")

    def run(self, out="out", **options):
        options = options if "scheduler" in options else {"jobs": 1} | options
        return bench(self.file, self.folder / out, quiet=True, **options)

    def calls(self):
        """Since the last time that this was asked."""
        log = self.folder / "calls.log"
        names = [line.split()[0] for line in log.read_text().splitlines()] if log.exists() else []
        log.unlink(missing_ok=True)
        return names

    def results(self, out="out"):
        return (self.folder / out / "results.csv").read_bytes()


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def keywords(monkeypatch):
    model = KeywordModel()
    monkeypatch.setattr("maple_gym.language.EncoderModel", lambda name: model)
    return model


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than these tests' runs."""
    monkeypatch.setattr("maple_gym.workflows.bench.write_report", lambda *_: None)
