"""Report the concepts that were added to a learner."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError
from maple_gym.core.rollout import check_replayable
from maple_gym.core.stack import action_masks
from maple_gym.core.task import task_of
from maple_gym.core.trajectory import Start, Trajectory, action_rows
from maple_gym.core.vector import BatchEnv
from maple_gym.preferences.added import AddedConcept, ExtendedTask, extended, parts


def with_added_concepts(env: Any, learner: Any) -> Any:
    """`env`, single or vector, wrapped if the learner has concepts that it does not yet report.

    Each is 0 until an episode's last step, which gets the whole trajectory's amount.
    """
    task = getattr(learner, "task", None)
    if not isinstance(task, ExtendedTask) or parts(task_of(env))[1]:
        return env
    return (VectorAddedConcepts if isinstance(env, VectorEnv) else AddedConcepts)(env, task.added)


@dataclass
class _Episode:
    start: Start
    concepts: Any = 0.0
    task_reward: float = 0.0
    actions: list[Any] = field(default_factory=list)

    def take(self, action: Any, concepts: Floats, task_reward: float) -> None:
        self.actions.append(action)
        self.concepts = self.concepts + concepts.astype(np.float64)
        self.task_reward += task_reward

    def added_totals(self, task: ExtendedTask, space: gym.Space[Any], success: Any) -> Floats:
        whole = (action_rows(space, self.actions), self.concepts, self.task_reward, success)
        (scored,) = task.scored([Trajectory(task.base, self.start, *whole)])
        return scored.concepts[len(task.base.concepts) :]


class AddedConcepts(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], added: tuple[AddedConcept, ...]) -> None:
        check_replayable(env)
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, added=added)
        gym.Wrapper.__init__(self, env)
        self.task = extended(task_of(env), *added)
        self._starts = np.random.default_rng()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Only a simulator can say where it started. Any other environment is told."""
        simulator = getattr(self.unwrapped, "simulator", None)
        if simulator is None and not options:
            self._starts = self._starts if seed is None else np.random.default_rng(seed)
            options = self.task.random_start(self._starts)
        result = self.env.reset(seed=seed, options=options)
        self._episode = _Episode(simulator.start(0) if simulator else dict(options or {}))
        return result

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._episode.take(deepcopy(action), info["concepts"], info["task_reward"])
        added = np.zeros(len(self.task.added), np.float32)
        if terminated or truncated:
            added[:] = self._episode.added_totals(
                self.task, self.action_space, info.get("is_success")
            )
        info = info | {"concepts": np.append(info["concepts"], added)}
        return observation, reward, terminated, truncated, info


class VectorAddedConcepts(VectorWrapper[Any, Any, Any]):
    def __init__(self, env: VectorEnv[Any, Any, Any], added: tuple[AddedConcept, ...]) -> None:
        batch = env.unwrapped
        if not isinstance(batch, BatchEnv) or env.action_space != batch.action_space:
            raise InputError(
                "An added concept is scored on each episode's own actions. Apply LearnedReward "
                "straight to what gym.make_vec gives natively, or else to each single environment."
            )
        super().__init__(env)
        self.task = extended(task_of(env), *added)
        self._simulator = batch.simulator
        self._episodes: dict[int, _Episode] = {}

    def action_masks(self) -> Any:
        return action_masks(self.env)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        result = self.env.reset(seed=seed, options=options)
        self._begin((options or {}).get("reset_mask", np.ones(self.num_envs)))
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        added, taken = (
            np.zeros((self.num_envs, len(self.task.added)), np.float32),
            np.array(actions),
        )
        for row in np.flatnonzero(info["_concepts"]).tolist():
            episode = self._episodes[row]
            episode.take(taken[row], info["concepts"][row], float(info["task_reward"][row]))
            if terminated[row] or truncated[row]:
                success = bool(info["is_success"][row]) if "is_success" in info else None
                added[row] = episode.added_totals(self.task, self.single_action_space, success)
        self._begin(~info["_concepts"])
        info = info | {"concepts": np.hstack([info["concepts"], added])}
        return observations, rewards, terminated, truncated, info

    def _begin(self, which: Any) -> None:
        for row in np.flatnonzero(which).tolist():
            self._episodes[row] = _Episode(self._simulator.start(row))
