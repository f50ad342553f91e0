"""What a task may be able to do besides describing trajectories. Ask with `supports`."""

from collections.abc import Mapping, Sequence
from functools import cache
from inspect import get_annotations
from typing import Any, Literal, Protocol, TypeGuard, TypeVar, cast

import gymnasium as gym
import numpy as np

from maple_gym.core.advice import Advice, Bonus
from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.concept import Weights
from maple_gym.core.errors import InputError
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start, Trajectory

C = TypeVar("C")
PlannerKind = Literal["exact", "expected", "hindsight"]


class Playable(Task, Protocol):
    """A task that has an environment, and starts from which episodes are played.

    Attributes:
        options: The options that the environment was made with, as JSON values.
        held_out: Options for an environment whose starts this one never draws. It may be empty.
    """

    options: Mapping[str, Any]
    held_out: Mapping[str, Any]

    @property
    def data(self) -> str:
        """A digest of the map or the files that it was made from, or else nothing."""

    def fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        """Make a single environment like this one, with a state of its own."""

    def random_start(self, rng: np.random.Generator) -> Start:
        """Draw a start as `reset` does."""

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """Return about a dozen trajectories from `start` for a person to choose between.

        A planner makes them for random weights, or for the rows of weights in `people`.
        """

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        """Return what one would do knowing no preference, by name. The first is the one to beat."""

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        """Return the few figures that people compare first, by unit."""


class Plannable(Playable, Protocol):
    """A task that has a planner.

    Attributes:
        planner_kind: Whether a plan is the best trajectory, follows the policy that is best in
            expectation, or is searched for in hindsight of what no agent could know.
        has_fast_planner: Whether dozens of plans fit between two questions.
    """

    planner_kind: PlannerKind
    has_fast_planner: bool

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        """Plan from `start`, or from the environment's current state, which stays unchanged."""


class Drawable(Task, Protocol):
    """A task that draws trajectories. If it `replays`, people judge them best by watching."""

    replays: bool

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        """Draw them all in one picture."""


class Mapped(Task, Protocol):
    """A task in which a person can point at a start on a map."""

    def trip(self, origin: tuple[float, float], destination: tuple[float, float]) -> Start:
        """Return a trip that can be made, near these latitudes and longitudes."""

    def overview(self) -> tuple[Picture, tuple[float, float, float, float]]:
        """Return the whole map, and its west, south, east and north edges in degrees."""


class Adviser(Task, Protocol):
    """A task that gives a schedule which a person can follow."""

    def advise(self, weights: Weights, seed: int = 0, bonus: Bonus | None = None) -> Advice: ...


class HasInstructions(Task, Protocol):
    """A task that comes with things that people say about it, and the weights that they mean."""

    instructions: Instructions


class HasLegend(Task, Protocol):
    """A task that may have words for its observations and actions."""

    @property
    def legend(self) -> Legend | None: ...


class HasTrainingSettings(Task, Protocol):
    """A task that needs other settings than an agent's usual ones.

    Attributes:
        training: The settings, by the agent's name. Those under "NAME for everybody" are added
            on `ObservedWeights`.
    """

    training: Mapping[str, Mapping[str, Any]]


def supports(task: object, capability: type[C]) -> TypeGuard[C]:
    """Say whether the task has this capability. One that wraps a `base` task has the base's."""
    task = getattr(task, "base", task)
    members = _members(cast(Any, capability))
    return all(hasattr(type(task), name) or hasattr(task, name) for name in members)


def require(task: Task, capability: type[C], purpose: str) -> C:
    """Return the task, or raise an `InputError` if it lacks the capability."""
    if not supports(task, capability):
        raise InputError(f"{purpose} needs a task that is {capability.__name__}, unlike {task.id}.")
    return task


def plans_quickly(task: Task) -> TypeGuard[Plannable]:
    return supports(task, Plannable) and task.has_fast_planner


def instructions_of(task: Task) -> Instructions:
    """Return the task's instructions, or else just a sentence that names it."""
    if supports(task, HasInstructions):
        return task.instructions
    return Instructions(f"A person chooses between options in {task.id}.")


def named_or_numbered(trajectories: Sequence[Trajectory], labels: Sequence[str]) -> list[str]:
    """Return the labels for `Drawable.draw`."""
    if labels and len(labels) != len(trajectories):
        raise InputError(f"Got {len(labels)} labels for {len(trajectories)} trajectories.")
    return [str(label) for label in labels or range(1, len(trajectories) + 1)]


@cache
def _members(capability: Any) -> set[str]:
    """List a protocol's members. `isinstance` would compute every property to find it."""
    names = {name for kind in capability.__mro__ for name in (*vars(kind), *get_annotations(kind))}
    return {name for name in names if not name.startswith("_")}
