"""The dynamics of an environment, written once, for a batch."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats, Picture, Records
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start


class Batch(NamedTuple):
    """The arrays that a simulator reads and overwrites in each step, with a row per episode."""

    actions: Records
    concepts: Floats
    task_reward: Floats
    terminated: Bools
    success: Bools

    @classmethod
    def zeros(cls, size: int, concepts: int) -> "Batch":
        return cls(
            actions=np.zeros(size, np.int64),
            concepts=np.zeros((size, concepts), np.float32),
            task_reward=np.zeros(size),
            terminated=np.zeros(size, np.bool_),
            success=np.zeros(size, np.bool_),
        )


class Simulator(Protocol):
    """A simulator runs episodes side by side, each with its own random stream.

    `SingleEnv` and `BatchEnv` give it Gymnasium's two interfaces. They check actions, copy results
    out of `batch`, and decide when an episode restarts.
    """

    batch: Batch
    options: Any  # a dataclass, or else a mapping of JSON values
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        """Start one episode's random stream from `rng`."""

    def configure(self, options: Mapping[str, Any]) -> None:
        """Take `reset`'s options, which hold for every restart until the next call."""

    def restart(self, which: Bools) -> None:
        """Begin new episodes in these rows of `batch`, with no concepts and no reward."""

    def step(self) -> None:
        """Take `batch.actions`. An episode that has ended stays as it is and reports nothing."""

    def observe(self) -> Any:
        """Return every episode's observation, in memory that the caller may keep."""

    def render(self, episode: int) -> Picture:
        """Draw one episode so far."""

    def start(self, episode: int) -> Start:
        """Return the options with which `reset` would return to one episode's current state."""

    def new_single(self) -> Self:
        """Make an independent simulator of one episode, with the same options."""


class DiscreteSimulator(Simulator, Protocol):
    """A simulator whose actions are numbered."""

    action_space: spaces.Discrete[np.int64]
    has_goal: bool = True  # whether `batch.success` means anything, and so is reported

    def reset_info(self) -> dict[str, Records]:
        """Return what `reset` reports in `info`, with a row per episode."""
        return {}

    def action_masks(self) -> Bools:
        """Return whether each action has an effect of its own, as (episodes, actions)."""


S_co = TypeVar("S_co", bound=Simulator, covariant=True)


class HasSimulator(Task, Protocol[S_co]):
    """A task over a simulator, which is all that an environment is made from."""

    @property
    def simulator(self) -> S_co: ...
