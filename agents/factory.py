"""Making a Stable-Baselines3 model that is ready to learn, from an agent's name."""

from typing import Any

import gymnasium as gym
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.preprocessing import is_image_space

from maple_gym.agents.settings import AGENTS, recipe_for
from maple_gym.core.errors import InputError
from maple_gym.core.simulation.single import SingleEnv
from maple_gym.core.simulation.vector import BatchEnv
from maple_gym.core.trajectory import ARRAY_SPACES
from maple_gym.wrappers import ContinuousActions, WithConcepts, to_sb3

SMALLEST_IMAGE = 36  # pixels a side, for SB3's convolutional network


def make(
    name: str, env: Any, *, seed: int | None = None, device: str = "auto", **settings: Any
) -> BaseAlgorithm:
    """Make an untrained "ppo", "maskable-ppo", "sac", "dpo" (online DPO), or another of `AGENTS`.

    Args:
        env: A single or a vector environment inside `LearnedReward`, or an SB3 `VecEnv`. It is
            given `ContinuousActions` where it needs them.
        device: "auto" takes a GPU where there is one and it is faster.
        settings: Arguments of the SB3 class, which replace ours. A `learning_rate` may be a pair:
            its first and last values in each call of `learn`.
    """
    config = recipe_for(name, env)
    if _lacks_reward(env):
        raise InputError(
            "This environment's reward is always zero. Wrap it: LearnedReward(env, learner)."
        )
    observations = getattr(env, "single_observation_space", env.observation_space)
    actions = getattr(env, "single_action_space", env.action_space)
    check_spaces(name, observations, actions)
    if not isinstance(actions, config.action_spaces):
        env = ContinuousActions(env)
    env = to_sb3(env) if isinstance(env, VectorEnv) else env
    settings = config.settings(getattr(env, "num_envs", 1), observations, **settings)
    settings.setdefault("policy", _policy_for(observations))
    return config.algorithm(env=env, seed=seed, device=device, **settings)


def check_spaces(name: str, observations: gym.Space[Any], actions: gym.Space[Any]) -> None:
    """Raise an `InputError` unless the named agent can learn in these spaces."""
    parts = observations.values() if isinstance(observations, spaces.Dict) else [observations]
    if others := [type(part).__name__ for part in parts if not isinstance(part, ARRAY_SPACES)]:
        raise InputError(
            f"Stable-Baselines3 cannot learn from {others[0]} observations. Choose or wrap the "
            "environment so that it gives arrays."
        )
    config = AGENTS[name]
    if isinstance(observations, spaces.Dict) and not config.takes_dicts:
        raise InputError(f"The agent {name!r} cannot learn from Dict observations. Choose ppo.")
    can_score = isinstance(actions, spaces.Discrete) and spaces.Box in config.action_spaces
    if not (can_score or isinstance(actions, config.action_spaces)):
        raise InputError(f"The agent {name!r} cannot take actions from {actions}.")


def _policy_for(observations: gym.Space[Any]) -> str:
    if isinstance(observations, spaces.Dict):
        return "MultiInputPolicy"
    image = is_image_space(observations) and sorted(observations.shape or ())[1] >= SMALLEST_IMAGE
    return "CnnPolicy" if image else "MlpPolicy"


def _lacks_reward(env: Any) -> bool:
    env = env.envs[0] if isinstance(env, SyncVectorEnv) else env
    while isinstance(env, OrderEnforcing | PassiveEnvChecker | TimeLimit):  # `gym.make` adds these
        env = env.env
    return isinstance(env, SingleEnv | BatchEnv | WithConcepts)
