"""Roll out policies, and keep their episodes as trajectories."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.errors import InputError
from maple_gym.core.stack import owns_task, task_of
from maple_gym.core.trajectory import Start, Steps, Trajectory, action_rows, from_infos

Policy = Callable[[Any], Any]  # from an observation to an action
LONGEST_EPISODE = 20_000  # steps


def rollout(env: gym.Env[Any, Any], policy: Policy, start: Start | None = None) -> Trajectory:
    """Play one episode with `policy`, from `start` or else a start that `env.np_random` draws."""
    episode = _Episode(env, task_of(env).random_start(env.np_random) if start is None else start)
    while not episode.has_ended:
        episode.take(policy(episode.observation))
    return episode.trajectory()


def rollouts(
    envs: Sequence[gym.Env[Any, Any]], policy: Policy, starts: Sequence[Start]
) -> list[Trajectory]:
    """Play an episode in each environment at once, with a batched `policy`, and record steps."""
    episodes = [_Episode(env, start) for env, start in zip(envs, starts, strict=True)]
    observations = {episode: [np.array(episode.observation)] for episode in episodes}
    while playing := [episode for episode in episodes if not episode.has_ended]:
        actions = policy(np.array([episode.observation for episode in playing]))
        for episode, action in zip(playing, actions, strict=True):
            episode.take(action)
            observations[episode].append(np.array(episode.observation))
    return [episode.trajectory(observations[episode]) for episode in episodes]


class _Episode:
    def __init__(self, env: gym.Env[Any, Any], start: Start) -> None:
        self._env, self._task, self._start = env, task_of(env), start
        _check_actions_unchanged(env)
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

    def trajectory(self, observations: Sequence[Any] = ()) -> Trajectory:
        env, infos, steps = self._env, self._infos, None
        if observations:
            steps = Steps.of(env.observation_space, observations, infos, bool(self._terminated))
        actions = action_rows(env.action_space, self._actions)
        return from_infos(self._task, self._start, actions, infos, steps)


def _check_actions_unchanged(env: gym.Env[Any, Any]) -> None:
    while isinstance(env, gym.Wrapper) and not owns_task(env):
        if env.action_space != env.env.action_space:
            raise InputError(
                f"A trajectory holds the task's own actions, and {type(env).__name__} changes "
                "them. Roll out the environment inside it; agents.policy_of converts an agent's."
            )
        env = env.env
