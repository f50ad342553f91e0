"""SAC and DPO with the shipped settings, beside a random policy: `[ID AGENT]`."""

import sys
import time
from itertools import product

import gymnasium as gym
import torch

from benchmarks.rules import WEIGHTS
from maple_gym import agents, task_of
from maple_gym.core.rollout import rollout
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import LearnedReward


def run(env_id: str, name: str) -> None:
    env, weights = gym.make(env_id), WEIGHTS[env_id]
    recipe, began = agents.recipe_for(name, env), time.perf_counter()
    envs = LearnedReward(gym.make_vec(env_id, recipe.num_envs), weights)
    agent = agents.make(name, envs, seed=0).learn(recipe.steps)
    seconds, unseen = time.perf_counter() - began, gym.make(env_id, **task_of(env).held_out)
    envs.close()
    found = evaluate(agent, unseen, weights)
    unseen.action_space.seed(0)
    starts = [one.start for one in found.trajectories["agent"]]
    random = [rollout(unseen, lambda _: unseen.action_space.sample(), start) for start in starts]
    found.trajectories["random"] = random
    rows = (
        f"{who} {row['cost']:.3f}" + (f" ({row['success']:.1%})" if "success" in row else "")
        for who, row in found.summary().items()
    )
    print(f"{env_id}, {name}, {seconds:.0f} s; cost (success): {', '.join(rows)}", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for env_id, name in [sys.argv[1:]] if sys.argv[1:] else product(WEIGHTS, ("sac", "dpo")):
        run(env_id, name)
