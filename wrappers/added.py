"""Wrappers that report the concepts that were added to a learner."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import SyncVectorEnv, VectorActionWrapper, VectorEnv, VectorWrapper

from maple_gym.core import stack
from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.errors import InputError
from maple_gym.core.simulation.vector import BatchEnv
from maple_gym.core.trajectory import Start, Trajectory, action_rows
from maple_gym.preferences.added import AddedConcept, ExtendedTask, extended, split_added
from maple_gym.wrappers.custom.concepts import WithConcepts


def with_added_concepts(env: Any, learner: Any) -> Any:
    """Return `env`, single or vector, reporting the learner's added concepts too.

    An added concept is 0 until an episode's last step, which gets the whole episode's total.
    """
    task = getattr(learner, "task", None)
    if not isinstance(task, ExtendedTask):
        return env
    missing = task.added[len(split_added(stack.task_of(env))[1]) :]
    return _insert_wrapper(env, missing) if missing else env


def _insert_wrapper(env: Any, added: tuple[AddedConcept, ...]) -> Any:
    """Wrap `env` inside any layer that changes actions, as concepts score the task's own."""
    if isinstance(env, VectorEnv) and isinstance(rows := env.unwrapped, SyncVectorEnv):
        rows.envs = [_insert_wrapper(row, added) for row in rows.envs]
        return env
    outside = takewhile(lambda layer: not isinstance(layer, WithConcepts), stack.layers_of(env))
    if changing := list(filter(_changes_actions, outside)):
        changing[-1].env = _insert_wrapper(changing[-1].env, added)
        return env
    return (VectorAddedConcepts if isinstance(env, VectorEnv) else AddedConcepts)(env, added)


def _changes_actions(layer: Any) -> bool:
    if isinstance(layer, gym.ActionWrapper | VectorActionWrapper):
        return True
    is_wrapper = isinstance(layer, gym.Wrapper | VectorWrapper)
    return is_wrapper and layer.action_space != layer.env.action_space


@dataclass
class _Episode:
    start: Start
    concepts: Any = 0.0
    task_reward: float = 0.0
    actions: list[Any] = field(default_factory=list)

    def add_step(self, action: Any, concepts: Floats, task_reward: float) -> None:
        self.actions.append(action)
        self.concepts = self.concepts + concepts.astype(np.float64)
        self.task_reward += task_reward

    def added_totals(self, task: ExtendedTask, space: gym.Space[Any], success: Any) -> Floats:
        actions = action_rows(space, self.actions)
        whole = Trajectory(task.base, self.start, actions, self.concepts, self.task_reward, success)
        (scored,) = task.scored([whole])
        return scored.concepts[len(self.concepts) :]


class AddedConcepts(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], added: tuple[AddedConcept, ...]) -> None:
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, added=added)
        gym.Wrapper.__init__(self, env)
        self.task = extended(stack.task_of(env), *added)
        self._count, self._rng = len(added), np.random.default_rng()
        self._episode: _Episode | None = None  # one that was under way is not scored

    def reset(
        self, *, seed: int | None = None, options: stack.ResetOptions = None
    ) -> stack.ResetResult:
        # Only a simulator can report its start, so any other environment is given one.
        simulator = getattr(self.unwrapped, "simulator", None)
        if simulator is None and not options:
            self._rng = self._rng if seed is None else np.random.default_rng(seed)
            options = self.task.random_start(self._rng)
        result = self.env.reset(seed=seed, options=options)
        self._episode = _Episode(simulator.start(0) if simulator else dict(options or {}))
        return result

    def step(self, action: Any) -> stack.StepResult:
        observation, reward, terminated, truncated, info = self.env.step(action)
        added = np.zeros(self._count, np.float32)
        if episode := self._episode:
            episode.add_step(deepcopy(action), info["concepts"], info["task_reward"])
            if terminated or truncated:
                success = info.get("is_success")
                added[:] = episode.added_totals(self.task, self.action_space, success)
        info = info | {"concepts": np.append(info["concepts"], added)}
        return observation, reward, terminated, truncated, info


class VectorAddedConcepts(VectorWrapper[Any, Any, Any]):
    def __init__(self, env: VectorEnv[Any, Any, Any], added: tuple[AddedConcept, ...]) -> None:
        batch = env.unwrapped
        if not isinstance(batch, BatchEnv):
            raise InputError(
                "An added concept is scored on each episode's start and actions, which worker "
                "processes keep to themselves. Apply LearnedReward to each single environment."
            )
        super().__init__(env)
        self.task = extended(stack.task_of(env), *added)
        self._count, self._simulator = len(added), batch.simulator
        self._episodes: dict[int, _Episode] = {}

    def reset(self, *, seed: Any = None, options: stack.ResetOptions = None) -> stack.ResetResult:
        rows = stack.rows_to_reset(options, self.num_envs)
        result = self.env.reset(seed=seed, options=options)
        self._begin_episodes(rows)
        return result

    def step(self, actions: Any) -> stack.StepResult:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        taken, ended = np.array(actions), terminated | truncated
        info = self._scored(info, taken, ended)
        if "final_info" in info:  # where same-step resets put an episode's last step
            info["final_info"] = self._scored(info["final_info"], taken, ended)
        self._begin_episodes(~info["_concepts"])
        return observations, rewards, terminated, truncated, info

    def _scored(self, info: dict[str, Any], actions: Any, ended: Bools) -> dict[str, Any]:
        added = np.zeros((self.num_envs, self._count), np.float32)
        for row in self._episodes.keys() & np.flatnonzero(info["_concepts"]).tolist():
            episode = self._episodes[row]
            episode.add_step(actions[row], info["concepts"][row], float(info["task_reward"][row]))
            if ended[row]:
                success = bool(info["is_success"][row]) if "is_success" in info else None
                added[row] = episode.added_totals(self.task, self.single_action_space, success)
        return info | {"concepts": np.hstack([info["concepts"], added])}

    def _begin_episodes(self, rows: Bools) -> None:
        for row in np.flatnonzero(rows).tolist():
            self._episodes[row] = _Episode(self._simulator.start(row))
