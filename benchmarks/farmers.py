"""Compare PPO on DSSATCrop-v0, with the shipped settings, to the expert on test seasons."""

import sys

import gymnasium as gym
import numpy as np
import torch

from benchmarks.seasons import ID, expert, many_harvests
from benchmarks.shipped import paid_by, trained
from maple_gym import task_of
from maple_gym.core.concept import weight_vector

PREFERENCES = {
    "yield first": {"grain_yield": 4, "low_fertilizer": 1, "few_applications": 0.5},
    "low fertilizer": {"grain_yield": 2, "low_fertilizer": 3, "few_applications": 0.5},
}


def show(name: str, found: dict[str, np.ndarray]) -> None:
    means = (
        f"{key} {found[key].mean():.1f}"
        for key in ("grnwt", "cumsumfert", "applications", "cleach")
    )
    print(f"{name}: {', '.join(means)}; kg N by ten days {found['doses'].mean(0).round().tolist()}")


def main() -> None:
    torch.set_num_threads(1)
    env = gym.make(ID)
    theirs = many_harvests(expert, split="test")
    show("expert", theirs)
    for seed in [int(seed) for seed in sys.argv[1:]] or [20, 21]:
        for name, weights in PREFERENCES.items():
            agent, _ = trained("ppo", ID, paid_by(weights), seed)
            ours = many_harvests(
                lambda _, seen, a=agent: a.predict(seen, deterministic=True)[0], split="test"
            )
            gains = (ours["concepts"] - theirs["concepts"]) @ weight_vector(
                weights, task_of(env).concepts
            )
            show(f"{name}, seed {seed}", ours)
            error = gains.std() / np.sqrt(len(gains))
            print(
                f"  gain {gains.mean():.3f} ± {error:.3f}, better in {np.mean(gains > 0):.0%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
