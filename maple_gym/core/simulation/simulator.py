"""The dynamics of an environment, written once, for a batch."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats, Picture, Records
from maple_gym.core.errors import InputError
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start


class Batch(NamedTuple):
    """What a simulator reads and overwrites in each step: one row an episode."""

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
    """Episodes side by side, each with its own random stream.

    `SingleEnv` and `BatchEnv` give it Gymnasium's two interfaces. They check actions, copy results
    out of `batch`, and decide when an episode restarts.
    """

    batch: Batch
    observation_space: spaces.Space[Any]

    @property
    def action_space(self) -> spaces.Space[Any]: ...

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        """Start one episode's random stream from `rng`."""

    def configure(self, options: Mapping[str, Any]) -> None:
        """Take `reset`'s options, which hold for every restart until the next call."""

    def restart(self, which: Bools) -> None:
        """Begin new episodes in these rows of `batch`, with no concepts and no reward."""

    def step(self) -> None:
        """Take `batch.actions`. An episode that has ended stays as it is and reports nothing."""

    def observe(self) -> Any:
        """Every episode's observation, in memory that is the caller's to keep."""

    def render(self, episode: int) -> Picture:
        """A picture of one episode so far."""

    def start(self, episode: int) -> Start:
        """The options with which `reset` would return to where one episode is now."""

    def spare(self) -> Self:
        """A batch of one with the same options, to try things out with."""


class DiscreteSimulator(Simulator, Protocol):
    """A simulator whose actions are numbered."""

    has_goal: bool  # whether `batch.success` means anything, and so is reported

    @property
    def action_space(self) -> spaces.Discrete[np.int64]: ...

    def briefing(self) -> dict[str, Records]:
        """What `reset` reports in `info`, one row an episode."""

    def action_masks(self) -> Bools:
        """(episodes, actions) Whether each action is worth taking."""


S_co = TypeVar("S_co", bound=Simulator, covariant=True)


class HasSimulator(Task, Protocol[S_co]):
    """A task over a simulator, which is all that an environment is made from."""

    @property
    def simulator(self) -> S_co: ...


def check_single(simulator: Simulator) -> None:
    if len(simulator.batch.actions) > 1:
        raise InputError(
            "A vector environment has no one current state. Pass start=task.random_start(rng)."
        )
