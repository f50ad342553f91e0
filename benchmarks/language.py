"""Cosine distance from an instruction's true weights to the prior's mean: `[tune|report]`."""

import sys
import time
import tomllib
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np

from maple_gym import Maple, MapleWarning
from maple_gym.core.concept import weight_vector


def instructions(split: str) -> list[tuple[str, dict[str, float]]]:
    with Path(__file__).with_name("instructions.toml").open("rb") as file:
        return tomllib.load(file)[split]


def cosine_distance(learner: Maple, true: dict[str, float]) -> float:
    return 1 - learner.weight_vector @ weight_vector(true, learner.concepts)


def main(split: str = "report") -> None:
    warnings.simplefilter("ignore", MapleWarning)
    env = gym.make("OSMRouting-v0")
    flat = Maple(env, seed=0)
    Maple(env, "Load the model.")
    rows = []
    for text, true in instructions(split):
        began = time.perf_counter()
        learner = Maple(env, text, seed=0)
        seconds = time.perf_counter() - began
        rows.append([cosine_distance(flat, true), cosine_distance(learner, true), seconds])
    errors = 1.96 * np.std(rows, axis=0, ddof=1) / np.sqrt(len(rows))
    titles = ("flat prior", "from the words", "seconds each")
    for title, mean, error in zip(titles, np.mean(rows, axis=0), errors, strict=True):
        print(f"{title:16}{mean:.2f} ± {error:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
