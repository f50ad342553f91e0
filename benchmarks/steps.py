"""Time routing under random actions, resets included, against MiniGrid with a 3×3 view."""

import time
from collections.abc import Callable
from statistics import median

import gymnasium as gym
import minigrid  # noqa: F401 (registers its environments)
import numpy as np

import maple_gym
from benchmarks.maps import map_file

ROUNDS = 7


def single(env: gym.Env, steps: int) -> Callable[[], float]:
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)

    def rate() -> float:
        began = time.perf_counter()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps / (time.perf_counter() - began)

    return rate


def vector(envs: gym.vector.VectorEnv, steps: int) -> Callable[[], float]:
    shape = (steps, envs.num_envs)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=shape)
    envs.reset(seed=0)

    def rate() -> float:
        began, transitions = time.perf_counter(), 0
        for row in actions:  # a step that only restarts an episode does not count
            transitions += np.count_nonzero(envs.step(row)[4]["_concepts"])
        return transitions / (time.perf_counter() - began)

    return rate


def compare(runs: dict[str, Callable[[], float]]) -> None:
    """Print each run's steps a second, and its ratio to the first run, which is MiniGrid."""
    # Interleaved, so that the machine's drift touches all alike. The first round warms up.
    rounds = np.array([[run() for run in runs.values()] for _ in range(1 + ROUNDS)])[1:]
    for name, rates in zip(runs, rounds.T, strict=True):
        ratio = np.median(rates / rounds[:, 0])
        print(f"{name:18}{np.median(rates):12,.0f} steps/s {ratio:7.1f}x MiniGrid")


def new_destination_ms(map: object) -> float:
    """Return the median time of the resets that meet a destination for the first time."""
    env, seen, seconds = gym.make("OSMRouting-v0", map=map), set(), []
    for seed in range(60):
        began = time.perf_counter()
        env.reset(seed=seed)
        took = time.perf_counter() - began
        destination = tuple(maple_gym.task_of(env).current_start()["destination"])
        seconds += [] if destination in seen else [took]
        seen.add(destination)
    return 1000 * median(seconds)


def main() -> None:
    maps = {name: map_file(name) for name in ("helsinki", "baltimore", "porto")}
    for name, path in maps.items():
        print(f"A new destination on {name}: {new_destination_ms(path):.1f} ms")
    runs = {"MiniGrid": single(gym.make("MiniGrid-Fetch-8x8-N3-v0", agent_view_size=3), 20_000)}
    for name, path in maps.items():
        runs[f"{name}, 1"] = single(gym.make("OSMRouting-v0", map=path), 50_000)
        for size in (64, 1024):
            envs = gym.make_vec("OSMRouting-v0", num_envs=size, map=path)
            runs[f"{name}, {size}"] = vector(envs, 1000)
    compare(runs)


if __name__ == "__main__":
    main()
