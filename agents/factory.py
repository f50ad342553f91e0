"""A Stable-Baselines3 model that is ready to learn."""

from typing import Any

import gymnasium as gym
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.preprocessing import is_image_space

from maple_gym.agents.settings import recipe_for
from maple_gym.core.errors import InputError
from maple_gym.core.simulation.single import SingleEnv
from maple_gym.core.simulation.vector import BatchEnv
from maple_gym.core.trajectory import ARRAY_SPACES
from maple_gym.wrappers import ContinuousActions, WithConcepts

SMALLEST_IMAGE = 36  # pixels a side, for SB3's convolutional network


def make(
    name: str, env: Any, *, seed: int | None = None, device: str = "auto", **settings: Any
) -> BaseAlgorithm:
    """An untrained "ppo", "maskable-ppo", "sac" or "dpo".

    Args:
        env: A single or a vector environment inside `LearnedReward`, or an SB3 `VecEnv`. It is
            given `ContinuousActions` where it needs them.
        device: "auto" takes a GPU where there is one and it is faster.
        settings: Arguments of the SB3 class, which replace ours. A `learning_rate` may be a pair,
            from which to which it moves over each `learn`.
    """
    recipe = recipe_for(name, env)
    if _lacks_reward(env):
        raise InputError(
            "This environment's reward is always zero. Wrap it: LearnedReward(env, learner)."
        )
    observations = getattr(env, "single_observation_space", env.observation_space)
    actions = getattr(env, "single_action_space", env.action_space)
    check_spaces(name, observations, actions)
    if name == "sac" and isinstance(actions, spaces.Discrete):
        env = ContinuousActions(env)
    settings = recipe.settings(getattr(env, "num_envs", 1), observations, **settings)
    settings.setdefault("policy", _policy_for(observations))
    return recipe.algorithm(env=env, seed=seed, device=device, **settings)


def check_spaces(name: str, observations: gym.Space[Any], actions: gym.Space[Any]) -> None:
    parts = observations.values() if isinstance(observations, spaces.Dict) else [observations]
    if others := [type(part).__name__ for part in parts if not isinstance(part, ARRAY_SPACES)]:
        raise InputError(
            f"Stable-Baselines3 cannot learn from {others[0]} observations. Choose or wrap the "
            "environment so that it gives arrays."
        )
    if name == "dpo" and isinstance(observations, spaces.Dict):
        raise InputError("The agent 'dpo' cannot learn from Dict observations. Choose ppo.")
    takes = {
        "sac": (spaces.Box, spaces.Discrete),
        "maskable-ppo": (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary),
    }
    if not isinstance(actions, takes.get(name, ARRAY_SPACES)):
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
