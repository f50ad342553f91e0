"""One PPO agent for every preference, against one trained for each of five people."""

import sys

import gymnasium as gym
import torch

from benchmarks.shipped import paid_by, trained
from maple_gym import agents, task_of
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import ObservedWeights

PEOPLE = 5


def compare(env_id: str) -> None:
    task = task_of(gym.make(env_id))
    unseen = gym.make(env_id, **task.held_out)
    general, seconds = trained("ppo", env_id, ObservedWeights)
    print(f"{env_id}: {seconds:.0f} s for everybody", flush=True)
    for person in task.instructions.report[:PEOPLE]:
        weights = person.weights
        own, seconds = trained("ppo", env_id, paid_by(weights))
        ours, theirs = (
            evaluate(agent, unseen, weights).summary()
            for agent in (agents.specialize(general, unseen, weights), own)
        )
        costs = {"own agent": theirs["agent"]} | ours
        shown = ", ".join(f"{who} {row['cost']:.4f}" for who, row in costs.items())
        more = (ours["agent"]["cost"] - theirs["agent"]["cost"]) / abs(theirs["agent"]["cost"])
        print(f"  {more:+.1%}; {shown}; {seconds:.0f} s for their own", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for env_id in sys.argv[1:] or ["OSMRouting-v0", "HomeGrid-v0"]:
        compare(env_id)
