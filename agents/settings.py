"""Settings that are known to learn. All have γ = 1, since discounting changes the preference."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple


class Recipe(NamedTuple):
    algorithm: str  # module:class
    settings: Callable[[int], dict[str, Any]]  # for so many environments
    num_envs: int  # what `maple-gym train` uses
    steps: int

    def load(self) -> Any:
        module, name = self.algorithm.split(":")
        return getattr(import_module(module), name)


def _ppo(num_envs: int) -> dict[str, Any]:
    n_steps = max(8192 // num_envs, 16)
    return {
        "gamma": 1.0,
        "gae_lambda": 0.8,
        "n_steps": n_steps,
        "batch_size": n_steps * num_envs // 8,
        "n_epochs": 4,
        "learning_rate": 1e-3,
        "policy_kwargs": {"net_arch": [64, 64]},
    }


def _sac(num_envs: int) -> dict[str, Any]:
    return {
        "gamma": 1.0,
        "buffer_size": 200_000,
        "learning_starts": 2000,
        "learning_rate": 1e-3,
        "train_freq": max(16 // num_envs, 1),
        "gradient_steps": max(num_envs // 16, 1),
        "tau": 0.02,
        # Undiscounted, a large entropy bonus pays an agent to keep driving.
        "ent_coef": "auto_0.01",
        "target_entropy": -1.0,
        "policy_kwargs": {"net_arch": [128, 128]},
    }


AGENTS = {
    "ppo": Recipe("stable_baselines3:PPO", _ppo, num_envs=256, steps=1_000_000),
    "maskable-ppo": Recipe("sb3_contrib:MaskablePPO", _ppo, num_envs=256, steps=1_000_000),
    "sac": Recipe("stable_baselines3:SAC", _sac, num_envs=16, steps=200_000),
}
