"""Settings that are known to learn. They have γ = 1, since discounting changes the preference."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
from gymnasium import spaces
from stable_baselines3.common.utils import LinearSchedule

from maple_gym.agents.direct.online_dpo import DPO
from maple_gym.agents.fast.ppo import PPO, MaskablePPO
from maple_gym.agents.fast.sac import SAC
from maple_gym.core.errors import check_choice
from maple_gym.core.stack import find_task, holder_of

REPLAY_NUMBERS = 250_000_000  # of observations in SAC's buffer, which holds each twice
FOR_EVERYBODY = 4  # times the steps, for one policy that serves every preference


@dataclass(frozen=True)
class TrainingConfig:
    algorithm: Callable[..., Any]
    # From `num_envs` and the observations.
    usual: Callable[["TrainingConfig", int, gym.Space[Any]], dict[str, Any]]
    num_envs: int  # this and `steps` are what `maple-gym train` uses
    steps: int
    rollout: int = 8192  # steps between PPO's updates, over all environments
    changes: Mapping[str, Any] = field(default_factory=dict)

    def settings(self, num_envs: int, observations: gym.Space[Any], **given: Any) -> dict[str, Any]:
        changes = deepcopy(dict(self.changes))  # SB3 writes into `policy_kwargs`
        settings = self.usual(self, num_envs, observations) | changes | given
        if isinstance(rate := settings["learning_rate"], tuple | list):  # first and last
            settings["learning_rate"] = LinearSchedule(rate[0], rate[1], end_fraction=1)
        return settings


def _ppo(recipe: TrainingConfig, num_envs: int, observations: gym.Space[Any]) -> dict[str, Any]:
    n_steps = max(recipe.rollout // num_envs, 16)
    return {
        "gamma": 1.0,
        "gae_lambda": 0.8,
        "n_steps": n_steps,
        "batch_size": n_steps * num_envs // 8,
        "n_epochs": 4,
        "learning_rate": 1e-3,
        "policy_kwargs": {"net_arch": [64, 64]},
    }


def _sac(recipe: TrainingConfig, num_envs: int, observations: gym.Space[Any]) -> dict[str, Any]:
    return {
        "gamma": 1.0,
        "buffer_size": min(200_000, REPLAY_NUMBERS // spaces.flatdim(observations)),
        "learning_starts": 2000,
        "learning_rate": 1e-3,
        "train_freq": max(16 // num_envs, 1),
        "gradient_steps": max(num_envs // 16, 1),
        "tau": 0.02,
        # Undiscounted, a large entropy bonus pays an agent to put off the end.
        "ent_coef": "auto_0.01",
        "target_entropy": -1.0,
        "policy_kwargs": {"net_arch": [128, 128]},
    }


def _dpo(recipe: TrainingConfig, num_envs: int, observations: gym.Space[Any]) -> dict[str, Any]:
    return {"learning_rate": (2e-3, 0.0), "policy_kwargs": {"net_arch": {"pi": [64, 64], "vf": []}}}


AGENTS = {
    "ppo": TrainingConfig(PPO, _ppo, num_envs=256, steps=1_000_000),
    "maskable-ppo": TrainingConfig(MaskablePPO, _ppo, num_envs=256, steps=1_000_000),
    "sac": TrainingConfig(SAC, _sac, num_envs=16, steps=200_000),
    "dpo": TrainingConfig(DPO, _dpo, num_envs=256, steps=4_000_000),
}


def recipe_for(name: str, env: Any) -> TrainingConfig:
    """The agent's recipe, with the changes that the environment's task asks for."""
    check_choice("agent", name, AGENTS)
    task = find_task(env)
    training = task.training if task else {}
    changes = dict(training.get(name, {}))
    if _observes_weights(env):
        changes["steps"] = FOR_EVERYBODY * changes.get("steps", AGENTS[name].steps)
        changes |= training.get(f"{name} for everybody", {})
    sizes = {key: changes.pop(key) for key in ("num_envs", "steps", "rollout") if key in changes}
    return replace(AGENTS[name], changes=changes, **sizes)


def _observes_weights(env: Any) -> bool:
    if isinstance(env, gym.Env):
        return env.has_wrapper_attr("observed_weights")
    return hasattr(holder_of(getattr(env, "envs", env), "observed_weights"), "observed_weights")
