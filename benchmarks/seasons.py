"""Measure the expert's indicators on DSSATCrop-v0, and a season's speed against plain DSSAT."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np

from maple_gym import task_of
from maple_gym.envs.crop.engines.plain import PlainRun, run_all
from maple_gym.envs.crop.schedule import Schedule

ID, SEASONS, ROWS = "DSSATCrop-v0", 1000, 32
# McCurdy 84aa as DSSAT 4.8.0 had it, by a comment in MZCER048.CUL
OLD_CULTIVAR = """*MAIZE
@VAR#
IB0035 McCurdy 84aa         . IB0001 265.0 0.300 920.0 920.0  8.00 43.00
"""
THREE_DOSES = Schedule({60: 27, 65: 35, 100: 54})


def harvests(envs: gym.vector.VectorEnv, policy: Callable, seed: int) -> dict[str, np.ndarray]:
    """Return each row's first season: its indicators, concepts, and nitrogen by tens of days."""
    observations, _ = envs.reset(seed=seed)
    growing = np.ones(envs.num_envs, bool)
    found = {"concepts": 0, "doses": np.zeros((envs.num_envs, 16))}
    while growing.any():
        observations, _, over, _, info = envs.step(policy(observations))
        found["concepts"] += info["concepts"] * growing[:, None]
        tens = np.clip((info["state"]["dap"] - 1) // 10, 0, 15)
        found["doses"][np.arange(envs.num_envs), tens] += info["state"]["anfer"] * growing
        for name, values in info.get("indicators", {}).items():
            if not name.startswith("_"):
                found[name] = found.get(name, 0) + values * growing
        growing &= ~over
    return found


def many_harvests(policy: Callable, **options: object) -> dict[str, np.ndarray]:
    """Play `SEASONS` seasons with a `policy` that takes the environments and observations."""
    envs = gym.make_vec(ID, 100, **options)
    parts = [harvests(envs, partial(policy, envs), seed) for seed in range(0, SEASONS, 100)]
    envs.close()
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def expert(envs: gym.vector.VectorEnv, observations: np.ndarray) -> np.ndarray:
    return envs.unwrapped.expert_action()


def expert_table() -> None:
    with TemporaryDirectory() as folder:
        (older := Path(folder, "older.CUL")).write_text(OLD_CULTIVAR)
        for options in ({}, {"cultivar": older}):
            found = many_harvests(expert, **options)
            for name in list(found)[2:]:
                print(f"{name:14}{found[name].mean():10.4f} ± {found[name].std():.4f}")
            print(f"Seasons with no grain: {np.sum(found['grnwt'] == 0)}")


def timed(runs: dict[str, Callable[[], object]], rounds: int) -> None:
    """Time the runs in turns, so that the machine's drift touches all alike, after a warm-up."""
    seconds = np.zeros((1 + rounds, len(runs)))
    for row in seconds:
        for column, run in enumerate(runs.values()):
            began = time.perf_counter()
            run()
            row[column] = time.perf_counter() - began
    for name, times in zip(runs, seconds[1:].T, strict=True):
        ratio = np.median(times / seconds[1:, 0])
        print(f"{name:34}{1000 * np.median(times):9.1f} ms {ratio:6.2f}x the first")


def one_season() -> None:
    """Time the engines on one repeated season, whose unfertilized twin is therefore cached."""
    envs = {engine: gym.make(ID, engine=engine) for engine in ("pause", "replay")}
    folders = envs["pause"].unwrapped.simulator.farm.folders

    def season(engine: str, daily: bool) -> None:
        env, over = envs[engine], False
        env.reset(options={"season": 6})
        dose = env.unwrapped.action(anfer=1)
        while not over:
            over = env.step(dose if daily else env.unwrapped.expert_action())[2]

    runs = {"DSSAT left alone": lambda: PlainRun(folders, [(6, THREE_DOSES)]).result()}
    timed(runs | {"paused, a dose every day": partial(season, "pause", True)}, 150)
    runs["replayed, three doses"] = partial(season, "replay", False)
    timed(runs | {"replayed, a dose every day": partial(season, "replay", True)}, 2)
    task, rng = task_of(envs["pause"]), np.random.default_rng(0)
    timed({"a plan": lambda: task.plan({"grain_yield": 1}, task.random_start(rng))}, 7)


def two_cores() -> None:
    """Time one core against two on new seasons, whose unfertilized twins are run too."""
    both, seeds = sorted(os.sched_getaffinity(0))[:2], iter(range(10**6, 10**7, 1000))
    folders = gym.make(ID).unwrapped.simulator.farm.folders

    def on(cores: list[int], run: Callable[[], object]) -> None:
        os.sched_setaffinity(0, cores)
        run()

    def steps(envs: gym.vector.VectorEnv) -> None:
        envs.reset(seed=next(seeds))
        for _ in range(200):
            envs.step(envs.unwrapped.expert_action())
        envs.close()

    works = {"64 plain runs": lambda: run_all(folders, [(s, THREE_DOSES) for s in range(1, 65)])}
    for mode in ("fertilization", "all"):
        works[f"{ROWS * 200:,} steps, {mode}"] = partial(steps, gym.make_vec(ID, ROWS, mode=mode))
    for name, work in works.items():
        timed({f"{name}, {n}": partial(on, both[:n], work) for n in (2, 1)}, 11)
    os.sched_setaffinity(0, both)


if __name__ == "__main__":
    expert_table()
    one_season()
    two_cores()
