"""Suggest agents' settings for the crop. Seasons cost the time, so most are counted in days."""

from collections.abc import Mapping
from typing import Any


def training_for(days_per_step: int) -> Mapping[str, Mapping[str, Any]]:
    def steps(days: int) -> int:
        return max(days // days_per_step, 1)

    ppo = {
        "num_envs": 32,
        "steps": steps(800_000),
        "rollout": steps(8192),
        "n_epochs": 6,
        "learning_rate": (7e-4, 0.0),
        # A dose costs now and pays in a month or two. With a shorter view, PPO can stop
        # fertilizing for good before its critic has learned what nitrogen is worth.
        "gae_lambda": 0.99**days_per_step,
        # With fresh noise each day, PPO learns a small daily chance of a dose, and its likeliest
        # action is then never to give one. Noise that depends on the state makes it pick a day.
        "use_sde": True,
        "sde_sample_freq": steps(16),
        "policy_kwargs": {"net_arch": [64, 64], "log_std_init": -2.5},
    }
    sac = {
        "steps": steps(300_000),
        "learning_rate": (1e-3, 0.0),
        "n_steps": steps(14),
        "ent_coef": "auto_0.001",
        "target_entropy": 0.0,  # with less, it can stop trying doses before it learns their worth
    }
    dpo = {
        "num_envs": 32,
        "steps": steps(400_000),
        "batch_size": 2,
        "ent_coef": 0.0,
        "policy_kwargs": {"log_std_init": -1},
    }
    return {"ppo": ppo, "sac": sac, "dpo": dpo}
