"""All that a learner, a report or a benchmark knows of an environment."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast

import gymnasium as gym
import numpy as np

from maple_gym.core.arrays import Picture
from maple_gym.core.concept import Concept, Weights
from maple_gym.core.errors import InputError
from maple_gym.core.trajectory import Start, Trajectory


class Task(Protocol):
    """An environment's concepts, and its ways to plan, tell and draw trajectories.

    Attributes:
        id: The Gymnasium id.
        options: The options that the environment was made with, as JSON values.
        concepts: In the order of `info["concepts"]`.
        baseline: The name and weights of what one would do knowing no preference.
        held_out: Options that give an environment whose starts this one never draws; empty if
            there is none.
    """

    id: str
    options: Mapping[str, Any]
    concepts: tuple[Concept, ...]
    baseline: tuple[str, Mapping[str, float]]
    held_out: Mapping[str, Any]

    def fresh_env(self) -> gym.Env[Any, Any]:
        """A single environment like this one, with a state of its own."""

    def current_start(self) -> Start:
        """Where a single environment stands now."""

    def random_start(self, rng: np.random.Generator) -> Start:
        """A start drawn as `reset` draws them."""

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        """The best trajectory from `start`, or from the current state, which stays unchanged."""

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        """The few figures that people compare first, by unit."""

    def describe(self, trajectory: Trajectory) -> str:
        """A sentence or two for a person or a language model."""

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        """One picture of them all."""


def task_of(env: Any) -> Task:
    """Find the task behind any stack of wrappers: single, vector or Stable-Baselines3's."""
    inner = getattr(env, "unwrapped", env)
    try:
        # Vector environments made of single ones, Gymnasium's and SB3's, hand out attributes.
        found = inner.get_attr("task")[0] if hasattr(inner, "get_attr") else inner.task
    except AttributeError:
        found = None
    if not hasattr(found, "concepts"):
        raise InputError(
            f"{env!r} reports no concepts. Pass a maple-gym environment, such as "
            'gym.make("OSMRouting-v0").'
        )
    return cast(Task, found)
