"""Saving and loading a preference whose trajectories are as long as MuJoCo's Humanoid has them.

Each has 1,000 actions of 17 numbers. The peer is a bare write of the same bytes to the same disk.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from timeit import repeat

import gymnasium as gym
import numpy as np

from maple_gym import Feedback, Maple, Query
from maple_gym.core.system.files import atomic_write
from maple_gym.preferences.queries.pool import task_pool


def write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def main(folder: Path) -> None:
    env, path, rng = gym.make("HomeGrid-v0"), folder / "mine.json", np.random.default_rng(0)
    learner = Maple(env, seed=0)
    pool = task_pool(learner.task)
    for count in (70, 1000):
        while len(learner.answers) < count:
            query = pool[int(rng.integers(len(pool)))]
            pair = query.first, query.second
            long = (replace(one, actions=rng.random((1000, 17), np.float32)) for one in pair)
            learner.answers.append((Query(*long), Feedback("first")))
        learner.save(path)
        calls = {
            "save": partial(learner.save, path),
            "bare write": partial(write, folder / "bare", path.read_bytes()),
            "load": partial(Maple.load, path, env),
        }
        times = (f"{k} {np.median(repeat(call, number=1)):.2f} s" for k, call in calls.items())
        print(f"{count} answers, {path.stat().st_size / 1e6:.0f} MB:", ", ".join(times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
