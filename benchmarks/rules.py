"""What PPO loses when it is put into rules, in each environment."""

import sys
import time

import gymnasium as gym
import torch

from benchmarks.farmers import PREFERENCES
from benchmarks.shipped import paid_by, trained
from maple_gym import agents

WEIGHTS = {
    "OSMRouting-v0": {"safety": 2, "scenic": 1},
    "HomeGrid-v0": {"avoid_walls": 1},
    "DSSATCrop-v0": PREFERENCES["low fertilizer"],
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for env_id in sys.argv[1:] or WEIGHTS:
        env, weights = gym.make(env_id), WEIGHTS[env_id]
        agent, _ = trained("ppo", env_id, paid_by(weights))
        began = time.perf_counter()
        print(agents.distil(agent, env, weights))
        print(f"{env_id}: {time.perf_counter() - began:.0f} s\n", flush=True)
