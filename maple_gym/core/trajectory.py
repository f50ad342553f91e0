"""An episode, stored as its start and its actions, from which it can be replayed."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from maple_gym.core.arrays import Floats, Picture, Records
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.errors import InputError
from maple_gym.core.system.files import PathLike, write_gif
from maple_gym.core.task import Task

Start = dict[str, Any]
ARRAY_SPACES = (spaces.Discrete, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


class Steps(NamedTuple):
    """The observations, concepts and task rewards of each step of a trajectory."""

    observations: Any  # one more than there are steps
    concepts: Floats
    task_rewards: Floats
    terminated: bool

    @classmethod
    def of(cls, space: gym.Space[Any], seen: Any, infos: Sequence[Any], terminated: bool) -> Self:
        concepts, rewards = ([info[key] for info in infos] for key in ("concepts", "task_reward"))
        empty: Any = create_empty_array(space, len(seen))
        observations = concatenate(space, seen, empty)
        return cls(observations, np.array(concepts), np.array(rewards), terminated)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """An episode, or a segment of one.

    Attributes:
        task: The task that it belongs to.
        start: Plain JSON values; `env.reset(options=start)` returns to where it began. The start
            of a later `segment` holds the steps before it, and needs `replay`.
        actions: (steps, ...) The actions. Those of a `Dict` or `Tuple` space are flattened.
        concepts: (concepts,) Each concept's total, in scaled units.
        task_reward: The total of the reward that is nobody's preference.
        success: Whether it reached its goal; None where there is no goal.
        record: The steps, if they were recorded. Otherwise a replay gives them when needed.
    """

    task: Task = field(repr=False)
    start: Start
    actions: Records
    concepts: Floats
    task_reward: float
    success: bool | None
    record: Steps | None = field(default=None, repr=False)

    def utility(self, weights: Weights) -> float:
        """Return the objective `w · concepts + task_reward`, for the weights at unit length."""
        return float(weight_vector(weights, self.task.concepts) @ self.concepts + self.task_reward)

    @property
    def amounts(self) -> dict[str, float]:
        """Each concept's total in its physical unit."""
        pairs = zip(self.task.concepts, self.concepts, strict=True)
        return {concept.name: float(total * concept.scale) + 0.0 for concept, total in pairs}

    @property
    def observations(self) -> Any:
        """The (steps + 1, ...) observations, stacked as a vector environment stacks them."""
        return self.steps.observations

    @property
    def step_concepts(self) -> Floats:
        """Each step's concepts, (steps, concepts), except any that were added to a learner."""
        return self.steps.concepts

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the start and the actions, which saving and loading leave unchanged."""
        start = json.dumps(self.start, sort_keys=True, default=plain_number).encode()
        return hashlib.sha256(start + self.actions.astype(np.float64).tobytes()).hexdigest()

    @cached_property
    def steps(self) -> Steps:
        if self.record is not None:
            return self.record
        with closing(self._fresh_env()) as env:
            seen, ends, _, infos = zip(*self.replay_steps(env), strict=True)
            count = len(env.get_wrapper_attr("task").concepts)
        steps = Steps.of(env.observation_space, seen, infos[1:], ends[-1])
        return steps._replace(concepts=steps.concepts.reshape(-1, count))

    def segment(self, first: int, length: int) -> "Trajectory":
        """Return the segment of at most `length` steps that begins at step `first`."""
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
        """Return the environment's picture at the start and after each step."""
        with closing(self._fresh_env("rgb_array")) as env:
            return [np.array(env.render()) for _ in self.replay(env)]

    def save_gif(self, path: PathLike) -> None:
        """Write the frames as an animation, at the environment's own pace."""
        with closing(self._fresh_env("rgb_array")) as env:
            frames = [np.array(env.render()) for _ in self.replay(env)]
            write_gif(Path(path), frames, env.metadata.get("render_fps", 4))

    def replay(self, env: gym.Env[Any, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Replay the actions in `env`. Yield (observation, info) for the reset and each step."""
        return ((observation, info) for observation, *_, info in self.replay_steps(env))

    def replay_steps(
        self, env: gym.Env[Any, Any]
    ) -> Iterator[tuple[Any, bool, bool, dict[str, Any]]]:
        """Replay as `replay` does, but yield (observation, terminated, truncated, info)."""
        observation, info = _return_to(env, self.start)
        yield observation, False, False, info
        for row in self.actions:
            observation, _, terminated, truncated, info = env.step(_action(env.action_space, row))
            yield observation, bool(terminated), bool(truncated), info

    def _fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        if not hasattr(self.task, "fresh_env"):  # `Playable` is defined in terms of this class
            raise InputError(f"{self.task.id} has no environment in which to replay a trajectory.")
        return self.task.fresh_env(render_mode)


def from_infos(
    task: Task, start: Start, actions: Records, infos: Sequence[Any], record: Steps | None
) -> Trajectory:
    """Total the `info` of an episode's steps into a trajectory."""
    concepts = np.array([info["concepts"] for info in infos]).sum(axis=0, dtype=np.float64)
    task_reward = sum(info["task_reward"] for info in infos)
    success = bool(infos[-1]["is_success"]) if "is_success" in infos[-1] else None
    return Trajectory(task, start, actions, concepts, task_reward, success, record)


def distinct(trajectories: Iterable[Trajectory]) -> list[Trajectory]:
    return list({trajectory.fingerprint: trajectory for trajectory in trajectories}.values())


def by_start(trajectories: Iterable[Trajectory]) -> list[list[Trajectory]]:
    """Group the distinct trajectories by their start."""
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


def action_rows(space: gym.Space[Any], actions: Sequence[Any]) -> Records:
    """Return actions from `space` as the array that `Trajectory.actions` holds."""
    if isinstance(space, ARRAY_SPACES):
        return np.array(actions, space.dtype)
    return np.array([spaces.flatten(space, action) for action in actions])


def encode_actions(space: gym.Space[Any], actions: Any) -> Floats:
    """Encode actions as (steps, features) floats for a model. Discrete actions become one-hot."""
    rows = np.reshape(actions, (len(actions), -1))
    if isinstance(space, spaces.Discrete):
        rows = rows == space.start + np.arange(space.n)
    return rows.astype(np.float32)


def step_inputs(observations: Any, actions: Any, space: gym.Space[Any]) -> Floats:
    """Return (steps, features): the observation before each step, and its encoded action."""
    seen = observations.reshape(len(observations), -1)
    return np.hstack([seen, encode_actions(space, actions)], dtype=np.float32)


def check_box(caller: str, observations: gym.Space[Any]) -> None:
    if not isinstance(observations, spaces.Box):
        raise InputError(f"{caller} needs Box observations, not {observations!s:.80}.")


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
