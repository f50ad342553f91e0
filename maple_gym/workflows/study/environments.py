"""An environment as a study uses it. The runs in one process share it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.stack import task_of
from maple_gym.core.system.cache import digest
from maple_gym.core.task import Task
from maple_gym.preferences.queries.pool import Pool, draw_unrelated, task_pool
from maple_gym.workflows.metrics import Yardstick
from maple_gym.workflows.study.config import Environment
from maple_gym.workflows.study.sources import source_digest
from maple_gym.wrappers.factory import make_single, spec_of


@dataclass(frozen=True)
class Place:
    """`unseen` is the held-out split, where there is one."""

    env: gym.Env[Any, Any]
    unseen: gym.Env[Any, Any]
    same_start: bool

    @property
    def task(self) -> Task:
        return task_of(self.env)

    @cached_property
    def pool(self) -> Pool:
        if self.same_start:
            return task_pool(self.task)
        return draw_unrelated(self.task, np.random.default_rng(0))

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick.of(task_of(self.unseen), self.same_start)


def make_environment(environment: Environment, folder: str, **more: Any) -> gym.Env[Any, Any]:
    """An option that names a file beside the study means that file."""
    options = {name: _beside(folder, value) for name, value in environment.settings.items()}
    return make_single(environment.use, options | more)


@lru_cache(maxsize=4)
def place_for(environment: str, folder: str, same_start: bool, version: str) -> Place:
    """The `environment` is its table as JSON. A new `version` of its code or data makes it anew."""
    entry = Environment.model_validate(json.loads(environment))
    env = make_environment(entry, folder)
    held_out = task_of(env).held_out
    return Place(env, make_environment(entry, folder, **held_out) if held_out else env, same_start)


def data_digest(task: Task) -> str:
    return digest(task.data, task.concepts, task.instructions)


def environment_source(env_id: str) -> str:
    return digest(*map(source_digest, environment_modules(env_id)))


def environment_modules(env_id: str) -> Iterator[str]:
    """Yield the module that registers it, and then import that to find the one that makes it."""
    if registrar := env_id.rpartition(":")[0]:
        yield registrar
    maker = spec_of(env_id).entry_point
    module = maker.partition(":")[0] if isinstance(maker, str) else getattr(maker, "__module__", "")
    if module:
        yield module


def _beside(folder: str, value: Any) -> Any:
    is_near = isinstance(value, str) and "." in value and len(value) < 255
    return str(Path(folder, value)) if is_near and Path(folder, value).exists() else value
