"""The agents by name, with settings that are known to learn."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, flatdim
from stable_baselines3.common.utils import LinearSchedule

from maple_gym.agents.direct.online_dpo import DPO
from maple_gym.agents.fast.ppo import PPO, MaskablePPO
from maple_gym.agents.fast.sac import SAC
from maple_gym.core.capabilities import HasTrainingSettings, supports
from maple_gym.core.errors import check_choice, match_choice
from maple_gym.core.stack import find_task, layers_of
from maple_gym.core.trajectory import ARRAY_SPACES

MAX_REPLAY_FLOATS = 250_000_000  # in the observations of SAC's buffer, which holds each twice
CONDITIONED_STEPS_FACTOR = 4  # for one policy that is shown the weights of every preference


@dataclass(frozen=True)
class TrainingConfig:
    """An algorithm and how to train it. Put one into `AGENTS` to add an agent by name.

    For example: `AGENTS["a2c"] = TrainingConfig(A2C, 16, 500_000, {"gamma": 1.0})`.

    Attributes:
        algorithm: A class with Stable-Baselines3's interface.
        num_envs: How many environments `maple-gym train` and studies step at once.
        steps: How many steps they train for, over all environments.
        arguments: Keyword arguments for the algorithm, which replace the `defaults`.
        defaults: Computes arguments from this config, `num_envs` and the observation space.
        rollout: How many steps PPO's defaults put between updates, over all environments.
        action_spaces: What the algorithm acts in. With `Box` it can also score `Discrete` actions.
        takes_dicts: Whether the algorithm learns from `Dict` observations.
    """

    algorithm: Callable[..., Any]
    num_envs: int
    steps: int
    arguments: Mapping[str, Any] = field(default_factory=dict)
    defaults: Callable[["TrainingConfig", int, Space[Any]], dict[str, Any]] = lambda *_: {}
    rollout: int = 8192
    action_spaces: tuple[type, ...] = ARRAY_SPACES
    takes_dicts: bool = True

    def settings(self, num_envs: int, observations: Space[Any], **given: Any) -> dict[str, Any]:
        """Return the algorithm's keyword arguments, among which the `given` ones prevail."""
        arguments = deepcopy(dict(self.arguments))  # SB3 writes into `policy_kwargs`
        settings = self.defaults(self, num_envs, observations) | arguments | given
        if isinstance(rate := settings.get("learning_rate"), tuple | list):  # first and last
            settings["learning_rate"] = LinearSchedule(rate[0], rate[1], end_fraction=1)
        return settings


def _ppo(config: TrainingConfig, num_envs: int, observations: Space[Any]) -> dict[str, Any]:
    n_steps = max(config.rollout // num_envs, 16)
    return {
        "gamma": 1.0,  # here and for SAC, since discounting changes the preference
        "gae_lambda": 0.8,
        "n_steps": n_steps,
        "batch_size": n_steps * num_envs // 8,
        "n_epochs": 4,
        "learning_rate": 1e-3,
        "policy_kwargs": {"net_arch": [64, 64]},
    }


def _sac(config: TrainingConfig, num_envs: int, observations: Space[Any]) -> dict[str, Any]:
    return {
        "gamma": 1.0,
        "buffer_size": min(200_000, MAX_REPLAY_FLOATS // flatdim(observations)),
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


_PPO = TrainingConfig(PPO, num_envs=256, steps=1_000_000, defaults=_ppo)
_MASKABLE = (Discrete, MultiDiscrete, MultiBinary)
_DPO = {"learning_rate": (2e-3, 0.0), "policy_kwargs": {"net_arch": {"pi": [64, 64], "vf": []}}}
AGENTS = {
    "ppo": _PPO,
    "maskable-ppo": replace(_PPO, algorithm=MaskablePPO, action_spaces=_MASKABLE),
    "sac": TrainingConfig(SAC, num_envs=16, steps=200_000, defaults=_sac, action_spaces=(Box,)),
    "dpo": TrainingConfig(DPO, num_envs=256, steps=4_000_000, arguments=_DPO, takes_dicts=False),
}


def agent_named(name: str) -> str:
    """Return a key of `AGENTS`. For `module:name`, first import the module that registers it."""
    module, _, name = name.rpartition(":")
    if module:
        import_module(module)
    return match_choice("agent", name, AGENTS)


def recipe_for(name: str, env: Any) -> TrainingConfig:
    """Return the named agent's config, with the changes that the environment's task asks for."""
    check_choice("agent", name, AGENTS)
    config, task = AGENTS[name], find_task(env)
    training = task.training if supports(task, HasTrainingSettings) else {}
    changes = dict(training.get(name, {}))
    if any(hasattr(layer, "observed_weights") for layer in layers_of(getattr(env, "envs", env))):
        changes["steps"] = CONDITIONED_STEPS_FACTOR * changes.get("steps", config.steps)
        changes |= training.get(f"{name} for everybody", {})
    sizes = {key: changes.pop(key) for key in ("num_envs", "steps", "rollout") if key in changes}
    return replace(config, arguments={**config.arguments, **changes}, **sizes)
