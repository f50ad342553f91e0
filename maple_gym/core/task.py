"""What every task has."""

from typing import Any, Protocol

from maple_gym.core.concept import Concept


class Task(Protocol):
    """Something that a person has preferences about: an environment, or a table of options.

    Whatever else a task can do, such as planning or drawing, is one of the `capabilities`.

    Attributes:
        id: Its name, which for an environment is the Gymnasium id.
        concepts: What a person may care about, in the order of a trajectory's totals.
    """

    id: str
    concepts: tuple[Concept, ...]

    def describe(self, trajectory: Any) -> str:
        """Describe a `Trajectory` in a sentence or two, for a person or a language model."""

    def __hash__(self) -> int: ...
