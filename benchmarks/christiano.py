"""Our Christiano et al. against `imitation`'s PreferenceComparisons on Pendulum: `[PYTHON]`.

imitation needs an older Gymnasium, so it is installed into `.venv/imitation` unless PYTHON has it.
Both get the same steps, questions, teacher and test starts, and one thread.
"""

import json
import os
import subprocess
import sys
import time
import venv
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from joblib import Parallel, delayed

from maple_gym import Concept, Feedback, Query, agents, rollout
from maple_gym.agents.deep_methods import DEEP_METHODS
from maple_gym.wrappers import WithConcepts
from maple_gym.wrappers.factory import make_batch

STEPS, QUESTIONS, SEEDS, EPISODES = 200_000, 500, range(5), 50
# As the peer's are, these were tuned for Pendulum: on seeds from 100, and starts from 1,000.
PPO = {
    "gamma": 0.97,
    "n_steps": 128,
    "n_epochs": 10,
    "batch_size": 128,
    "learning_rate": (3e-3, 0.0),
}


def ours(seed: int) -> dict[str, float]:
    torch.set_num_threads(1)
    rng, began = np.random.default_rng(seed), time.perf_counter()

    def teacher(query: Query) -> Feedback:
        """imitation's: Bradley–Terry on Pendulum's own reward."""
        lead = query.first.amounts["reward"] - query.second.amounts["reward"]
        return Feedback("first" if rng.logistic() < lead else "second")

    concept = Concept("reward", "The pendulum is swung up and held.")
    env = WithConcepts(gym.make("Pendulum-v1"), {concept: lambda step: step.reward})
    method = replace(DEEP_METHODS["christiano"], steps=STEPS, settings=PPO)
    agent, _ = agents.learn_from_comparisons(
        make_batch(env, 16), teacher, QUESTIONS, method, same_start=False, seed=seed
    )
    seconds, policy = time.perf_counter() - began, agents.policy_of(agent, env)
    played = [rollout(env, policy, {"start_seed": start}) for start in range(EPISODES)]
    return {"seconds": seconds, "return": np.mean([one.amounts["reward"] for one in played])}


def theirs(seed: int, python: str) -> dict[str, float]:
    script = Path(__file__).with_name("imitation_peer.py")
    command = [python, "-P", script, *map(str, (seed, STEPS, QUESTIONS))]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def installed() -> str:
    folder = Path(".venv/imitation")
    python = str(folder / ("Scripts" if os.name == "nt" else "bin") / "python")
    venv.create(folder, with_pip=True)
    subprocess.check_call([python, "-m", "pip", "install", "torch==2.13.0", "imitation==1.0.1"])
    return python


def main(python: str | None = None) -> None:
    python = python or installed()
    jobs = [job for seed in SEEDS for job in (delayed(theirs)(seed, python), delayed(ours)(seed))]
    results = Parallel(2, batch_size=1)(jobs)
    for name, some in (("imitation", results[::2]), ("ours", results[1::2])):
        for key in ("return", "seconds"):
            values = [one[key] for one in some]
            error = np.std(values, ddof=1) / len(values) ** 0.5
            print(f"{name}, {key}: {np.mean(values):.0f} ± {error:.0f}", np.round(values))


if __name__ == "__main__":
    main(*sys.argv[1:])
