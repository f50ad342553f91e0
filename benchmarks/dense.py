"""Three routes to a policy for a concept that is no sum: a trip's most dangerous stretch.

Gain is the share of the approximate planner's saving over the quickest route that the agent gets.
"""

import sys
import time
import warnings

import gymnasium as gym
import torch

from benchmarks.shipped import driving, trained
from maple_gym import Concept, Maple, MapleWarning, agents
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import DenseReward, LearnedReward
from maple_gym.wrappers.added import with_added_concepts

ID, SAFETY = "OSMRouting-v0", 2
WORST = Concept("no_bad_stretch", "Even the route's most dangerous stretch is safe.")
WEIGHTS = {"time": 1, WORST.name: 2}
SEEDS = [int(seed) for seed in sys.argv[1:]] or [0, 1, 2]


def run(name: str, dense: bool, seed: int) -> tuple[dict, float]:
    learner = Maple(gym.make(ID), seed=seed)
    learner.add_concept(WORST, lambda trip: trip.step_concepts[:, SAFETY].min())
    began = time.perf_counter()
    reward = agents.trex(learner, WEIGHTS, seed=seed) if dense else None
    fitting = time.perf_counter() - began

    def paid(env):
        if dense:
            return DenseReward(env, reward)
        return LearnedReward(with_added_concepts(env, learner), WEIGHTS)

    agent, seconds = trained(name, ID, paid, seed)
    unseen = with_added_concepts(gym.make(ID, split="test"), learner)
    return evaluate(agent, unseen, WEIGHTS).summary(), fitting + seconds


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", MapleWarning)
    for name, dense in [("ppo", True), ("ppo", False), ("dpo", False)]:
        runs = [run(name, dense, seed) for seed in SEEDS]
        print(f"{name}, paid {'each step' if dense else 'at the end'}: {driving(runs)}", flush=True)
