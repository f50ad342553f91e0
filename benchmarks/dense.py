"""Three routes to a policy for a concept that is no sum: a trip's most dangerous stretch.

Gain is the share of the approximate planner's saving over the quickest route that the agent gets.
"""

import sys
import time
import warnings

import gymnasium as gym
import numpy as np
import torch

from maple_gym import Concept, Maple, MapleWarning, agents
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import DenseReward, LearnedReward
from maple_gym.wrappers.added import with_added_concepts

ID, SAFETY = "OSMRouting-v0", 2
WORST = Concept("no_bad_stretch", "Even the route's most dangerous stretch is safe.")
WEIGHTS = {"time": 1, WORST.name: 2}
SEEDS = [int(seed) for seed in sys.argv[1:]] or [0, 1, 2]


def run(name: str, dense: bool, seed: int) -> list[float]:
    learner = Maple(gym.make(ID), seed=seed)
    learner.add_concept(WORST, lambda trip: trip.step_concepts[:, SAFETY].min())
    recipe, began = agents.AGENTS[name], time.perf_counter()
    envs = gym.make_vec(ID, recipe.num_envs)
    if dense:
        envs = DenseReward(envs, agents.trex(learner, WEIGHTS, seed=seed))
    else:
        envs = LearnedReward(with_added_concepts(envs, learner), WEIGHTS)
    agent = agents.make(name, envs, seed=seed).learn(recipe.steps)
    seconds = time.perf_counter() - began
    unseen = with_added_concepts(gym.make(ID, split="test"), learner)
    rows = evaluate(agent, unseen, WEIGHTS).summary()
    ours, best, quickest = (rows[who]["cost"] for who in ("agent", "planner", "quickest"))
    return [rows["agent"]["success"], (quickest - ours) / (quickest - best), seconds]


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", MapleWarning)
    for name, dense in [("ppo", True), ("ppo", False), ("dpo", False)]:
        arrived, gain, seconds = np.transpose([run(name, dense, seed) for seed in SEEDS])
        print(
            f"{name}, paid {'each step' if dense else 'at the end'}: arrives {arrived.min():.1%} "
            f"to {arrived.max():.1%}, gain {gain.min():.0%} to {gain.max():.0%}, "
            f"{seconds.mean():.0f} s",
            flush=True,
        )
