"""One episode, held as little as will replay it."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from maple_gym.core.arrays import Floats, Picture, Records
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.errors import InputError
from maple_gym.core.system.files import write_gif
from maple_gym.core.task import Task

Start = dict[str, Any]
ARRAY_SPACES = (spaces.Discrete, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


class Steps(NamedTuple):
    """What happened along a trajectory."""

    observations: Any  # one more than there are steps
    concepts: Floats
    task_rewards: Floats
    terminated: bool

    @classmethod
    def of(
        cls, space: gym.Space[Any], seen: Sequence[Any], infos: Sequence[Any], terminated: bool
    ) -> "Steps":
        concepts, rewards = ([info[key] for info in infos] for key in ("concepts", "task_reward"))
        return cls(stacked(space, seen), np.array(concepts), np.array(rewards), terminated)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """An episode, or what is left of one.

    Attributes:
        task: The task that it belongs to.
        start: Plain JSON values; `env.reset(options=start)` returns to where it began. That of
            a later `segment` holds the steps before it, and needs `replay`.
        actions: (steps, ...) Those of a `Dict` or `Tuple` space are flattened.
        concepts: (concepts,) The total of each, scaled.
        task_reward: The total of the reward that is nobody's preference.
        success: Whether it reached its goal; None where there is no goal.
        record: Its steps, if they are not to be had by replaying it.
    """

    task: Task = field(repr=False)
    start: Start
    actions: Records
    concepts: Floats
    task_reward: float
    success: bool | None
    record: Steps | None = field(default=None, repr=False)

    def utility(self, weights: Weights) -> float:
        """The objective that everything here shares: `weights · concepts + task_reward`."""
        return float(weight_vector(weights, self.task.concepts) @ self.concepts + self.task_reward)

    @property
    def amounts(self) -> dict[str, float]:
        """Each concept's total in its physical unit."""
        pairs = zip(self.task.concepts, self.concepts, strict=True)
        return {concept.name: float(total * concept.scale) + 0.0 for concept, total in pairs}

    @property
    def observations(self) -> Any:
        """(steps + 1, ...) What the agent saw, stacked as a vector environment stacks them."""
        return self.steps.observations

    @property
    def step_concepts(self) -> Floats:
        """(steps, concepts) Without any that were added to a learner, which have no steps."""
        return self.steps.concepts

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same start and actions, saved or not."""
        start = json.dumps(self.start, sort_keys=True, default=plain_number).encode()
        return hashlib.sha256(start + self.actions.astype(np.float64).tobytes()).hexdigest()

    @cached_property
    def steps(self) -> Steps:
        if self.record is not None:
            return self.record
        with closing(self._fresh_env()) as env:
            seen, ends, _, infos = zip(*self.retraced(env), strict=True)
            count = len(env.get_wrapper_attr("task").concepts)
        steps = Steps.of(env.observation_space, seen, infos[1:], ends[-1])
        return steps._replace(concepts=steps.concepts.reshape(-1, count))

    def segment(self, first: int, length: int) -> "Trajectory":
        """Its steps from number `first` on, and no more than `length` of them."""
        if not (0 <= first < len(self.actions) and length > 0):
            raise InputError(f"{len(self.actions)} steps have no segment of {length} from {first}.")
        seen, concepts, rewards, terminated = self.steps
        some, is_last = slice(first, first + length), first + length >= len(self.actions)
        record = None
        if isinstance(seen, np.ndarray):
            seen = seen[first : some.stop + 1]
            record = Steps(seen, concepts[some], rewards[some], terminated and is_last)
        earlier = {"earlier_start": self.start, "earlier_actions": self.actions[:first].tolist()}
        return replace(
            self,
            start=earlier if first else self.start,
            actions=self.actions[some],
            concepts=concepts[some].sum(axis=0, dtype=np.float64),
            task_reward=float(rewards[some].sum()),
            success=self.success if is_last else None,
            record=record,
        )

    def frames(self) -> list[Picture]:
        """The environment's picture at the start and after each step."""
        with closing(self._fresh_env("rgb_array")) as env:
            return self._frames(env)

    def save_gif(self, path: str | os.PathLike[str]) -> None:
        """Write the frames as an animation, at the environment's own pace."""
        with closing(self._fresh_env("rgb_array")) as env:
            write_gif(Path(path), self._frames(env), env.metadata.get("render_fps", 4))

    def replay(self, env: gym.Env[Any, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Take `env` through it. Yields the observation and info of the reset and of each step."""
        return ((observation, info) for observation, *_, info in self.retraced(env))

    def retraced(self, env: gym.Env[Any, Any]) -> Iterator[tuple[Any, bool, bool, dict[str, Any]]]:
        """Do as `replay` does, and also yield whether each step terminated and was truncated."""
        observation, info = _return_to(env, self.start)
        yield observation, False, False, info
        for row in self.actions:
            observation, _, terminated, truncated, info = env.step(_action(env.action_space, row))
            yield observation, bool(terminated), bool(truncated), info

    def _fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        if not hasattr(self.task, "fresh_env"):
            raise InputError(f"{self.task.id} has no environment in which to replay a trajectory.")
        return self.task.fresh_env(render_mode)

    def _frames(self, env: gym.Env[Any, Any]) -> list[Picture]:
        return [np.array(env.render()) for _ in self.replay(env)]


def distinct(trajectories: Iterable[Trajectory]) -> list[Trajectory]:
    return list({trajectory.fingerprint: trajectory for trajectory in trajectories}.values())


def by_start(trajectories: Iterable[Trajectory]) -> list[list[Trajectory]]:
    """The distinct ones of each start."""
    groups: dict[str, list[Trajectory]] = {}
    for trajectory in distinct(trajectories):
        start = json.dumps(trajectory.start, sort_keys=True, default=plain_number)
        groups.setdefault(start, []).append(trajectory)
    return list(groups.values())


def plain_number(value: Any) -> Any:
    """Give `json.dumps` a form of the NumPy values that a user's start may hold."""
    if not isinstance(value, np.ndarray | np.generic):
        raise InputError(f"A start holds plain JSON values, not {value!r:.80}.")
    return value.tolist()


def stacked(space: gym.Space[Any], items: Sequence[Any]) -> Any:
    out: Any = create_empty_array(space, len(items))
    return concatenate(space, items, out)


def action_rows(space: gym.Space[Any], actions: Sequence[Any]) -> Records:
    """As `Trajectory.actions` holds them."""
    if isinstance(space, ARRAY_SPACES):
        return np.array(actions, space.dtype)
    return np.array([spaces.flatten(space, action) for action in actions])


def as_numbers(space: gym.Space[Any], actions: Any) -> Floats:
    """(steps, numbers) For a model to read or predict. Numbered actions are one-hot."""
    rows = np.reshape(actions, (len(actions), -1))
    if isinstance(space, spaces.Discrete):
        rows = rows == space.start + np.arange(space.n)
    return rows.astype(np.float32)


def step_inputs(observations: Any, actions: Any, space: gym.Space[Any]) -> Floats:
    """(steps, numbers) What was seen before each step, and the action from `space`."""
    seen = observations.reshape(len(observations), -1)
    return np.hstack([seen, as_numbers(space, actions)], dtype=np.float32)


def check_arrays(user: str, observations: gym.Space[Any]) -> None:
    if not isinstance(observations, spaces.Box):
        raise InputError(f"{user} needs Box observations, not {observations!s:.80}.")


def _return_to(env: gym.Env[Any, Any], start: Start) -> tuple[Any, dict[str, Any]]:
    if "earlier_start" not in start:
        return env.reset(options=start)
    observation, info = _return_to(env, start["earlier_start"])
    for row in start["earlier_actions"]:
        observation, _, _, _, info = env.step(_action(env.action_space, row))
    return observation, info


def _action(space: gym.Space[Any], row: Any) -> Any:
    if isinstance(space, ARRAY_SPACES):
        return np.array(row, space.dtype)[()]  # a saved file keeps no dtype
    return spaces.unflatten(space, row)
