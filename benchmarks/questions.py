"""What questions buy on the default map, and how long one takes: `[tune|report]`.

Accuracy is on pairs from held-out trips. People err on 5% of random pairs.
"""

import sys
import time
import warnings

import gymnasium as gym
import numpy as np

from benchmarks.language import cosine_distance, instructions
from maple_gym import Maple, MapleWarning, SimulatedTeacher, task_of
from maple_gym.core.concept import weight_vector
from maple_gym.preferences.likelihood import Differences
from maple_gym.preferences.questions import task_queries

CHECKPOINTS = (0, 5, 10, 30)


def pairs(env: gym.Env, seed: int) -> list:
    return list(task_queries(task_of(env), np.random.default_rng(seed)).values())


def main(split: str = "report") -> None:
    warnings.simplefilter("ignore", MapleWarning)
    env = gym.make("OSMRouting-v0")
    concepts = task_of(env).concepts
    unseen = Differences.of(pairs(gym.make("OSMRouting-v0", split="test"), 0), len(concepts))
    people = [
        (text, true)
        for text, true in instructions(split)
        if unseen.margins(weight_vector(true, concepts)).any()
    ]
    print(f"{len(people)} people. Accuracy and cosine distance after {CHECKPOINTS} answers:")
    for title in ("flat, random", "flat, active", "words, active"):
        scores, seconds = [], []
        for seed, (text, true) in enumerate(people):
            learner = Maple(env, text if "words" in title else None, seed=seed)
            teacher = SimulatedTeacher(true, seed=seed)
            shuffled = np.random.default_rng(seed).permutation(pairs(env, seed))
            truth = np.sign(unseen.margins(weight_vector(true, concepts)))
            for count in range(CHECKPOINTS[-1] + 1):
                began = time.perf_counter()
                query = shuffled[count] if "random" in title else learner.ask()
                took = time.perf_counter() - began
                if count in CHECKPOINTS:
                    right = np.sign(unseen.margins(learner.weight_vector)) == truth
                    scores.append([right[truth != 0].mean(), cosine_distance(learner, true)])
                learner.tell(query, teacher(query))
            seconds.append(took)
        means = np.reshape(scores, (len(people), -1, 2)).mean(axis=0)
        print(f"{title:15}" + "   ".join(f"{right:.1%} {far:.2f}" for right, far in means))
    print(f"Update and next question after 30 answers: {np.median(seconds):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
