"""Records of machines, played in the environment."""

import gymnasium as gym
import numpy as np


def fleet_csv(kinds, steps, seed=0):
    rng, lines = np.random.default_rng(seed), ["trajectory,state,action"]
    for number, kind in enumerate(kinds):
        env, state = gym.make("MachineMaintenance-v0", kernel=kind), 0
        for _ in range(steps):
            action = int(rng.random() < (0.05, 0.1, 0.25, 0.5, 0.8)[state])
            lines.append(f"{kind} {number},{state},{'NM'[action]}")
            env.reset(options={"state": state, "luck": int(rng.integers(2**53))})
            state = int(env.step(action)[0][:5].argmax())
    return "\n".join(lines) + "\n"
