"""Each agent with its shipped settings, on held-out destinations, over three seeds.

"Gain" is the share of the planner's saving over the quickest route that the agent gets.
"""

import gymnasium as gym
import torch

from benchmarks.maps import map_file
from benchmarks.shipped import driving, paid_by, trained
from maple_gym import agents
from maple_gym.workflows.evaluation import evaluate

WEIGHTS = {"safety": 2, "scenic": 1}
RUNS = [("helsinki", name) for name in agents.AGENTS] + [("baltimore", "ppo"), ("andorra", "ppo")]


def run(map: str, name: str, seed: int) -> tuple[dict, float]:
    path = map_file(map)
    agent, seconds = trained(name, "OSMRouting-v0", paid_by(WEIGHTS), seed, map=path)
    unseen = gym.make("OSMRouting-v0", map=path, split="test")
    return evaluate(agent, unseen, WEIGHTS).summary(), seconds


if __name__ == "__main__":
    torch.set_num_threads(1)
    for map, name in RUNS:
        runs = [run(map, name, seed) for seed in range(3)]
        print(f"{map:10}{name:13} {driving(runs)}", flush=True)
