"""Time HomeGrid-v0 under random actions, resets included, against two peers.

XLand-MiniGrid is timed where it is installed: `pip install xminigrid`.
"""

import os
import time
from collections.abc import Callable
from importlib.util import find_spec

import gymnasium as gym
import numpy as np
from minigrid.wrappers import RGBImgPartialObsWrapper

from benchmarks.steps import compare, single, vector
from maple_gym import task_of

PEER, BATCH = "MiniGrid-Fetch-8x8-N3-v0", 1024
STEPS = {"flat": 1000, "view": 1000, "words": 50, "pixels": 20}  # of the batch


def xland(size: str, steps: int = 300) -> Callable[[], float]:
    """Set up XLand-MiniGrid at its best: a 3×3 view, the whole loop compiled, on all cores."""
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={os.cpu_count()}"
    import jax
    import xminigrid
    from xminigrid.wrappers import GymAutoResetWrapper

    env, params = xminigrid.make(f"MiniGrid-DoorKey-{size}", view_size=3)
    env = GymAutoResetWrapper(env)

    def play(key: jax.Array) -> jax.Array:
        def step(timestep: object, action: jax.Array) -> tuple[object, jax.Array]:
            timestep = env.step(params, timestep, action)
            return timestep, timestep.observation

        actions = jax.random.randint(key, (steps,), 0, env.num_actions(params))
        return jax.lax.scan(step, env.reset(params, key), actions)[1]

    shape = (jax.device_count(), BATCH // jax.device_count())
    run, keys = jax.pmap(jax.vmap(play)), jax.random.split(jax.random.key(0), shape)

    def rate() -> float:
        began = time.perf_counter()
        run(keys).block_until_ready()
        return steps * keys.size / (time.perf_counter() - began)

    return rate


def milliseconds(job: Callable[[], object], repeats: int) -> float:
    job()
    began = time.perf_counter()
    for _ in range(repeats):
        job()
    return 1000 * (time.perf_counter() - began) / repeats


def main() -> None:
    runs = {
        "MiniGrid": single(gym.make(PEER, agent_view_size=3), 20_000),
        "MiniGrid, pixels": single(
            RGBImgPartialObsWrapper(gym.make(PEER, agent_view_size=3), tile_size=32), 5000
        ),
    }
    if find_spec("xminigrid"):
        runs |= {f"XLand {size}, {BATCH}": xland(size) for size in ("5x5", "8x8")}
    for name, steps in STEPS.items():
        runs[f"{name}, 1"] = single(gym.make("HomeGrid-v0", observation=name), 30_000)
        for size in (64, BATCH):
            envs = gym.make_vec("HomeGrid-v0", size, observation=name)
            runs[f"{name}, {size}"] = vector(envs, steps)
    compare(runs)

    env, rng = gym.make("HomeGrid-v0", render_mode="rgb_array"), np.random.default_rng(0)
    task, peer = task_of(env), gym.make(PEER, render_mode="rgb_array", tile_size=80)
    starts = iter([task.random_start(rng) for _ in range(1001)])
    env.reset(seed=0)
    peer.reset(seed=0)
    print(f"plan {milliseconds(lambda: task.plan(rng.random(5), next(starts)), 1000):.2f} ms")
    ours, theirs = (milliseconds(each.render, 100) for each in (env, peer))
    print(f"render {ours:.1f} ms; MiniGrid at 640 pixels {theirs:.1f} ms")


if __name__ == "__main__":
    main()
