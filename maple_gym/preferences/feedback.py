"""A question for a person, and their answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.trajectory import Trajectory

Choice = Literal["first", "second", "equal", "skip"]
LONGEST_TEXT = 2000  # characters


def check_text(kind: str, text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"The {kind} must be text, not {text!r}.")
    if len(text) > LONGEST_TEXT:
        raise InputError(f"The {kind} has {len(text):,} characters; the limit is {LONGEST_TEXT:,}.")


@dataclass(frozen=True)
class Query:
    """Which of two trajectories from the same start is better?"""

    first: Trajectory
    second: Trajectory


@dataclass(frozen=True)
class Feedback:
    """An answer to a `Query`.

    Attributes:
        choice: "first", "second", "equal" or "skip".
        explanation: Why, in the person's words. It updates the prior.
        difficulty: What made the question hard. It is saved with the answer.
    """

    choice: Choice
    explanation: str = ""
    difficulty: str = ""

    def __post_init__(self) -> None:
        check_choice("choice", self.choice, get_args(Choice))
        check_text("explanation", self.explanation)
        check_text("difficulty", self.difficulty)


# A teacher returns None to say that they have answered enough.
Teacher = Callable[[Query], Feedback | None]
