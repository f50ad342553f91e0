"""Environments such as a user might bring."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from maple_gym import Concept
from maple_gym.wrappers import WithConcepts

UPRIGHT = Concept("upright", "The pendulum stands upright.", "s")
GENTLE = Concept("gentle", "The motor uses little torque.", scale=-1)
RIGHT = Concept("right", "It goes to the right.")
STILL = Concept("Still", "It seldom moves.", "moves", scale=-1)


def pendulum(**options):
    functions = {
        UPRIGHT: lambda step: 0.05 * (1 + step.next_observation[0]) / 2,
        GENTLE: lambda step: step.action**2,
    }
    return WithConcepts(gym.make("Pendulum-v1"), functions, **options)


class Line(gym.Env):
    """Five steps of -1, 0 or 1 along a line. It cannot render, and its reward is the position."""

    def __init__(self):
        self.observation_space = spaces.Box(-9, 9, (1,), np.float32)
        self.action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = float(self.np_random.integers(-3, 4)), 0
        return self.observe(), {}

    def step(self, action):
        self.x, self.steps = self.x + int(action) - 1, self.steps + 1
        return self.observe(), self.x, self.steps == 5, False, {}

    def observe(self):
        return np.array([self.x], np.float32)


def line(kind=Line, **options):
    functions = {
        RIGHT: lambda step: step.next_observation - step.observation,
        STILL: lambda step: step.next_observation[0] != step.observation[0],
    }
    return WithConcepts(kind(), functions, **options)


gym.register("Line-v0", line)
