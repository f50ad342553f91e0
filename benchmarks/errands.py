"""How much weights change HomeGrid-v0's plans, and what agents learn with the shipped settings."""

from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np
import torch

from benchmarks.shipped import paid_by, trained
from maple_gym import task_of
from maple_gym.workflows.evaluation import evaluate

ID, STARTS = "HomeGrid-v0", 2000
WALLS, FLOOR, STOVE = "avoid_walls", "avoid_placing_on_floor", "avoid_placing_on_stove"
RUNS = [
    ("ppo", (WALLS,)),
    ("ppo", (STOVE,)),
    ("ppo", (FLOOR,)),
    ("ppo", (FLOOR, STOVE)),
    ("maskable-ppo", (WALLS,)),
]
SEEDS = 3


def plans() -> None:
    task, rng = task_of(gym.make(ID)), np.random.default_rng(1)
    starts = [task.random_start(rng) for _ in range(STARTS)]
    quickest = np.array([task.baselines(start)["quickest"].concepts for start in starts])
    totals = np.array([[task.plan(one, start).concepts for start in starts] for one in np.eye(5)])
    for k, concept in enumerate(task.concepts):
        print(f"{concept.name} alone changes {np.mean(totals[k, :, k] > quickest[:, k]):.1%}")
    gap = totals[0] - totals[1]
    print(f"furniture and walls trade off in {np.mean((gap[:, 0] > 0) & (gap[:, 1] < 0)):.1%}")


def run(name: str, wishes: tuple[str, ...], seed: int) -> dict[str, dict[str, float]]:
    torch.set_num_threads(1)
    env, weights = gym.make(ID), dict.fromkeys(wishes, 1.0)
    agent, seconds = trained(name, ID, paid_by(weights), seed)
    rows = evaluate(agent, env, weights, episodes=STARTS, seed=1).summary()
    return rows | {"agent": rows["agent"] | {"seconds": seconds}}


if __name__ == "__main__":
    plans()
    with ProcessPoolExecutor(2) as pool:
        jobs = [[pool.submit(run, *each, seed) for seed in range(SEEDS)] for each in RUNS]
        for (name, wishes), seeds in zip(RUNS, jobs, strict=True):
            print(name, "with", " and ".join(wishes))
            for who in ("agent", "planner", "quickest"):
                rows = [job.result()[who] for job in seeds]
                spans = (
                    f"{key} {min(r[key] for r in rows):.3f}–{max(r[key] for r in rows):.3f}"
                    for key in rows[0]
                )
                print(f"  {who}: {', '.join(spans)}", flush=True)
