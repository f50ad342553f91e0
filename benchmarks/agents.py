"""Each agent with its shipped settings, on held-out destinations, over three seeds.

"Gain" is the share of the planner's saving over the quickest route that the agent gets.
"""

import time

import gymnasium as gym
import numpy as np
import torch

from benchmarks.maps import map_file
from maple_gym import agents
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import LearnedReward

WEIGHTS = {"safety": 2, "scenic": 1}
RUNS = [("helsinki", name) for name in agents.AGENTS] + [("baltimore", "ppo"), ("andorra", "ppo")]


def run(map: str, name: str, seed: int) -> list[float]:
    recipe, path = agents.AGENTS[name], map_file(map)
    envs = LearnedReward(gym.make_vec("OSMRouting-v0", recipe.num_envs, map=path), WEIGHTS)
    began = time.perf_counter()
    agent = agents.make(name, envs, seed=seed).learn(recipe.steps)
    seconds = time.perf_counter() - began
    rows = evaluate(agent, gym.make("OSMRouting-v0", map=path, split="test"), WEIGHTS).summary()
    ours, best, quickest = (rows[who]["cost"] for who in ("agent", "planner", "quickest"))
    return [rows["agent"]["success"], (quickest - ours) / (quickest - best), seconds]


if __name__ == "__main__":
    torch.set_num_threads(1)
    for map, name in RUNS:
        arrived, gain, seconds = np.transpose([run(map, name, seed) for seed in range(3)])
        print(
            f"{map:10}{name:13} arrives {arrived.min():.1%} to {arrived.max():.1%}, "
            f"gain {gain.min():.0%} to {gain.max():.0%}, {seconds.mean():.0f} s",
            flush=True,
        )
