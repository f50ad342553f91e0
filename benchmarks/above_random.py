"""SAC and online DPO with the shipped settings, beside a random policy: `[ID AGENT]`."""

import sys
from itertools import product

import gymnasium as gym
import torch

from benchmarks.rules import WEIGHTS
from benchmarks.shipped import paid_by, trained
from maple_gym import task_of
from maple_gym.core.rollout import rollout
from maple_gym.workflows.evaluation import evaluate


def run(env_id: str, name: str) -> None:
    weights = WEIGHTS[env_id]
    agent, seconds = trained(name, env_id, paid_by(weights))
    unseen = gym.make(env_id, **task_of(gym.make(env_id)).held_out)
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
