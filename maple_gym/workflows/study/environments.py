"""Make a study's environments, and digest their code and data."""

import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.capabilities import Playable, instructions_of
from maple_gym.core.stack import task_of
from maple_gym.core.system.cache import digest
from maple_gym.preferences.queries.pool import Pool, draw_unrelated, task_pool
from maple_gym.workflows.metrics import Yardstick
from maple_gym.workflows.study.config import EnvironmentEntry
from maple_gym.workflows.study.sources import source_digest
from maple_gym.wrappers.factory import make_single, spec_of


class StudyEnvironment:
    """An environment's training and test splits, which all the runs in one process share."""

    def __init__(self, entry: EnvironmentEntry, folder: str, same_start: bool) -> None:
        self.env = self.test_env = make_environment(entry, folder)
        self.task, self.same_start = task_of(self.env), same_start
        if self.task.held_out:
            self.test_env = make_environment(entry, folder, **self.task.held_out)

    @cached_property
    def pool(self) -> Pool:
        if self.same_start:
            return task_pool(self.task)
        return draw_unrelated(self.task, np.random.default_rng(0))

    @cached_property
    def test_set(self) -> Yardstick:
        return Yardstick.of(task_of(self.test_env), self.same_start)


@lru_cache(maxsize=4)
def cached_environment(table: str, folder: str, same_start: bool, version: str) -> StudyEnvironment:
    """Make the environment of a `table` in JSON, once for each `version` of its code and data."""
    return StudyEnvironment(EnvironmentEntry.model_validate(json.loads(table)), folder, same_start)


def make_environment(entry: EnvironmentEntry, folder: str, **more: Any) -> gym.Env[Any, Any]:
    """Make an environment. An option that names a file in the study's `folder` means that file."""
    options = {name: _as_path(value, folder) for name, value in entry.settings.items()}
    return make_single(entry.use, options | more)


def data_digest(task: Playable) -> str:
    return digest(task.data, task.concepts, instructions_of(task))


def environment_digest(env_id: str) -> str:
    return digest(*map(source_digest, environment_modules(env_id)))


def environment_modules(env_id: str) -> Iterator[str]:
    """Yield the module that registers an id, and only then import it to find the entry point's."""
    if registrar := env_id.rpartition(":")[0]:
        yield registrar
    maker = spec_of(env_id).entry_point
    module = maker.partition(":")[0] if isinstance(maker, str) else getattr(maker, "__module__", "")
    if module:
        yield module


def _as_path(value: Any, folder: str) -> Any:
    may_be_file = isinstance(value, str) and "." in value and len(value) < 255
    return str(Path(folder, value)) if may_be_file and Path(folder, value).exists() else value
