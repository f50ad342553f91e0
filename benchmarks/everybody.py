"""One PPO agent for every preference, against one trained for each of five people."""

import sys
import time

import gymnasium as gym
import torch

from maple_gym import agents, task_of
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import LearnedReward, ObservedWeights

PEOPLE = 5


def trained(env_id: str, wrap) -> tuple[object, float]:
    recipe, began = agents.recipe_for("ppo", wrap(gym.make(env_id))), time.perf_counter()
    envs = wrap(gym.make_vec(env_id, recipe.num_envs))
    agent = agents.make("ppo", envs, seed=0).learn(recipe.steps)
    envs.close()
    return agent, time.perf_counter() - began


def compare(env_id: str) -> None:
    task = task_of(gym.make(env_id))
    unseen, (general, seconds) = gym.make(env_id, **task.held_out), trained(env_id, ObservedWeights)
    print(f"{env_id}: {seconds:.0f} s for everybody", flush=True)
    for person in task.instructions.report[:PEOPLE]:
        weights = person.weights
        own, seconds = trained(env_id, lambda env, w=weights: LearnedReward(env, w))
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
