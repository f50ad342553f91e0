"""A Stable-Baselines3 model that is ready to learn."""

from typing import TYPE_CHECKING, Any

from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from maple_gym.agents.settings import AGENTS
from maple_gym.core.errors import InputError, check_choice, first_line
from maple_gym.core.single import SingleEnv
from maple_gym.core.vector import BatchEnv
from maple_gym.wrappers import ContinuousActions, to_sb3

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm


def make(
    name: str, env: Any, *, seed: int | None = None, device: str = "auto", **settings: Any
) -> "BaseAlgorithm":
    """An untrained "ppo", "maskable-ppo" or "sac".

    Args:
        env: A single or a vector environment inside `LearnedReward`, or an SB3 `VecEnv`. It is
            given `ContinuousActions` and `to_sb3` where it needs them.
        device: "auto" takes a GPU where there is one.
        settings: Arguments of the SB3 class, which replace ours.
    """
    check_choice("agent", name, AGENTS)
    check_device(device)
    if _lacks_reward(env):
        raise InputError(
            "This environment's reward is always zero. Wrap it: LearnedReward(env, learner)."
        )
    vector = isinstance(env, VectorEnv)
    if name == "sac" and isinstance(
        env.single_action_space if vector else env.action_space, spaces.Discrete
    ):
        env = ContinuousActions(env)
    if vector:
        env = to_sb3(env)
    recipe = AGENTS[name]
    settings = {"policy": "MlpPolicy"} | recipe.settings(getattr(env, "num_envs", 1)) | settings
    return recipe.load()(env=env, seed=seed, device=device, **settings)


def _lacks_reward(env: Any) -> bool:
    while isinstance(env, OrderEnforcing | PassiveEnvChecker | TimeLimit):  # `gym.make` adds these
        env = env.env
    return isinstance(env, SingleEnv | BatchEnv)


def check_device(device: str) -> None:
    """Stable-Baselines3 would quietly fall back to the CPU."""
    import torch

    if device != "auto":
        try:
            torch.empty(1, device=device)
        except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
            raise InputError(
                f"The device {device!r} cannot be used ({first_line(error)}). Choose auto or cpu."
            ) from error
