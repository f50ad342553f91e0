"""Let a policy play an episode."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.errors import InputError
from maple_gym.core.stack import owns_task, task_of
from maple_gym.core.trajectory import Start, Steps, Trajectory, action_rows

Policy = Callable[[Any], Any]  # from an observation to an action
LONGEST_EPISODE = 20_000  # steps


def rollout(env: gym.Env[Any, Any], policy: Policy, start: Start | None = None) -> Trajectory:
    """Play until the episode ends: from `start`, or else from one that `env.np_random` draws."""
    episode = _Episode(env, task_of(env).random_start(env.np_random) if start is None else start)
    while not episode.has_ended:
        episode.take(policy(episode.observation))
    return episode.trajectory()


def rollouts(
    envs: Sequence[gym.Env[Any, Any]], policy: Policy, starts: Sequence[Start]
) -> list[Trajectory]:
    """Side by side, for a `policy` that takes a batch of arrays. Their steps are recorded."""
    episodes = [_Episode(env, start) for env, start in zip(envs, starts, strict=True)]
    seen = {episode: [np.array(episode.observation)] for episode in episodes}
    while playing := [episode for episode in episodes if not episode.has_ended]:
        actions = policy(np.array([episode.observation for episode in playing]))
        for episode, action in zip(playing, actions, strict=True):
            episode.take(action)
            seen[episode].append(np.array(episode.observation))
    return [episode.trajectory(seen[episode]) for episode in episodes]


class _Episode:
    def __init__(self, env: gym.Env[Any, Any], start: Start) -> None:
        self._env, self._task, self._start = env, task_of(env), start
        check_replayable(env)
        self.observation, _ = env.reset(options=start)
        self.has_ended = self._terminated = False
        self._actions: list[Any] = []
        self._infos: list[dict[str, Any]] = []

    def take(self, action: Any) -> None:
        if len(self._actions) == LONGEST_EPISODE:
            raise InputError(
                f"An episode of {self._task.id} did not end in {LONGEST_EPISODE:,} steps. Put "
                "gymnasium.wrappers.TimeLimit around the environment before giving it concepts."
            )
        self.observation, _, self._terminated, truncated, info = self._env.step(action)
        self.has_ended = self._terminated or truncated
        self._actions.append(action)
        self._infos.append(info)

    def trajectory(self, seen: Sequence[Any] = ()) -> Trajectory:
        env, infos = self._env, self._infos
        return Trajectory(
            self._task,
            self._start,
            action_rows(env.action_space, self._actions),
            np.sum([info["concepts"] for info in infos], axis=0, dtype=np.float64),
            sum(info["task_reward"] for info in infos),
            bool(infos[-1]["is_success"]) if "is_success" in infos[-1] else None,
            Steps.of(env.observation_space, seen, infos, bool(self._terminated)) if seen else None,
        )


def check_replayable(env: gym.Env[Any, Any]) -> None:
    while isinstance(env, gym.Wrapper) and not owns_task(env):
        if env.action_space != env.env.action_space:
            raise InputError(
                f"A trajectory holds the task's own actions, and {type(env).__name__} changes "
                "them. Roll out the environment inside it; agents.policy_of converts an agent's."
            )
        env = env.env
