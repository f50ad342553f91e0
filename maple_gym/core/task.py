"""All that a learner, a report or a benchmark knows of an environment."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorWrapper

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.concept import Concept, Weights
from maple_gym.core.errors import InputError
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.stack import holder_of
from maple_gym.core.trajectory import Start, Trajectory

USUAL_STARTS = 500


class Task(Protocol):
    """An environment's concepts, and its ways to find, tell and draw trajectories.

    Attributes:
        id: The Gymnasium id.
        options: The options that the environment was made with, as JSON values.
        concepts: In the order of `info["concepts"]`.
        instructions: What people say about it, with the weights that they mean.
        starts_a_question: For how many starts there is time to plan between two questions.
        has_planner: Whether `plan` works.
        replays: Whether a person judges its trajectories best by watching them.
        planner_names: What a report calls its plans for the learned weights and for the true ones.
        evaluation_starts: The most that an evaluation draws unless told.
        held_out: Options that give an environment whose starts this one never draws; empty if
            there is none.
        training: By an agent's name, the settings that it needs here in place of its usual ones.
            Those under "NAME for everybody" are added on `ObservedWeights`.
    """

    id: str
    options: Mapping[str, Any]
    concepts: tuple[Concept, ...]
    instructions: Instructions
    starts_a_question: float
    has_planner: bool
    replays: bool
    planner_names: tuple[str, str]
    evaluation_starts: int
    held_out: Mapping[str, Any]
    training: Mapping[str, Mapping[str, Any]]

    @property
    def legend(self) -> Legend | None:
        """Names for its observations and actions, where it has some."""

    @property
    def data(self) -> str:
        """A digest of the map or the files that it was made from; empty if there are none."""

    def __hash__(self) -> int: ...

    def fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        """A single environment like this one, with a state of its own."""

    def random_start(self, rng: np.random.Generator) -> Start:
        """A start drawn as `reset` draws them."""

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        """The best trajectory from `start`, or from the current state, which stays unchanged."""

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """About a dozen trajectories from `start` for a person to choose between.

        A planner makes them for anybody, or for `people`: (people, concepts) plausible weights.
        """

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        """What one would do knowing no preference, by name. The first is the one to beat."""

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        """The few figures that people compare first, by unit."""

    def describe(self, trajectory: Trajectory) -> str:
        """A sentence or two for a person or a language model."""

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        """One picture of them all."""


@runtime_checkable
class Mapped(Protocol):
    """A task in which a person can point at a start of their own."""

    def trip(self, origin: tuple[float, float], destination: tuple[float, float]) -> Start:
        """One that can be made, near these latitudes and longitudes."""

    def overview(self) -> tuple[Picture, tuple[float, float, float, float]]:
        """The whole map, and its west, south, east and north edges in degrees."""


def find_task(env: Any) -> Task | None:
    env = holder_of(env, "task")
    vector: Any = env if isinstance(env, VectorWrapper) else getattr(env, "unwrapped", env)
    try:
        if isinstance(env, gym.Env):
            found = env.get_wrapper_attr("task")
        else:  # those made of single environments, Gymnasium's and SB3's, hand out attributes
            found = vector.get_attr("task")[0] if _has_rows(vector) else vector.task
    except AttributeError:
        return None
    return cast(Task, found) if hasattr(found, "concepts") else None


def task_of(env: Any) -> Task:
    """Find the task behind any stack of wrappers: single, vector or Stable-Baselines3's."""
    if (task := find_task(env)) is None:
        raise InputError(
            f"{env!r} reports no concepts. Pass a maple-gym environment, or give this one some "
            "with maple_gym.wrappers.WithConcepts."
        )
    return task


def owns_task(layer: Any) -> bool:
    """Say whether this very wrapper gives the task, as `WithConcepts` does."""
    return "task" in vars(layer) or hasattr(type(layer), "task")


def named_or_numbered(trajectories: Sequence[Trajectory], labels: Sequence[str]) -> list[str]:
    """The labels for `Task.draw`."""
    if labels and len(labels) != len(trajectories):
        raise InputError(f"Got {len(labels)} labels for {len(trajectories)} trajectories.")
    return [str(label) for label in labels or range(1, len(trajectories) + 1)]


def _has_rows(envs: Any) -> bool:
    """Rows that have a task, that is: asking a worker process for what it lacks would end it."""
    if hasattr(envs, "call"):
        return all(envs.call("has_wrapper_attr", "task"))
    return hasattr(envs, "has_attr") and envs.has_attr("task")
