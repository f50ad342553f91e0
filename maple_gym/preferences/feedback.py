"""A question for a person, and their answer."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from maple_gym.core.concept import format_amount
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.trajectory import Trajectory

Choice = Literal["first", "second", "equal", "skip"]
CHOICES: tuple[Choice, ...] = get_args(Choice)
LONGEST_TEXT = 2000  # characters


def check_text(kind: str, text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"The {kind} must be text, not {text!r}.")
    if len(text) > LONGEST_TEXT:
        raise InputError(f"The {kind} has {len(text):,} characters; the limit is {LONGEST_TEXT:,}.")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"The {kind} holds bytes that are not text. Check its encoding.")


class Contrast(NamedTuple):
    """How two trajectories differ in one concept, as a person is shown it."""

    label: str
    first: str
    second: str
    unit: str
    better: Literal["first", "second", ""]  # neither, of a concept that may be wanted either way


@dataclass(frozen=True)
class Query:
    """Which of two trajectories from the same start is better?

    Attributes:
        belief: What the learner believes so far, in a sentence, so that the person can stop it.
    """

    first: Trajectory
    second: Trajectory
    belief: str = field(default="", compare=False)

    @property
    def identity(self) -> frozenset[str]:
        """A key that is equal for the same two trajectories, in either order, saved or not."""
        return frozenset((self.first.fingerprint, self.second.fingerprint))

    @property
    def contrasts(self) -> list[Contrast]:
        """One row for each concept in which the two sides' figures differ."""
        first, second, rows = self.first.amounts, self.second.amounts, []
        gaps = self.first.concepts - self.second.concepts
        for concept, gap in zip(self.first.task.concepts, gaps, strict=True):
            one, other = (format_amount(side[concept.name]) for side in (first, second))
            if one != other:
                row = Contrast(concept.label, one, other, concept.unit, "")
                better: Literal["first", "second"] = "first" if gap > 0 else "second"
                rows.append(row if concept.signed else row._replace(better=better))
        return rows


@dataclass(frozen=True)
class Feedback:
    """An answer to a `Query`.

    Attributes:
        choice: "first", "second", "equal" or "skip".
        explanation: Why, in the person's words. It updates the prior.
        difficulty: What made the question hard. An oracle learns from it.
        seconds: How long the person took, where that was measured.
    """

    choice: Choice
    explanation: str = ""
    difficulty: str = ""
    seconds: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_choice("choice", self.choice, CHOICES)
        check_text("explanation", self.explanation)
        check_text("difficulty", self.difficulty)
        if not (self.seconds is None or 0 <= self.seconds < math.inf):
            raise InputError(f"seconds must be a time, not {self.seconds!r}.")
        if self.seconds is not None:  # NumPy's numbers are not JSON's
            object.__setattr__(self, "seconds", float(self.seconds))


Answer = tuple[Query, Feedback]
# A teacher returns None to say that they have answered enough.
Teacher = Callable[[Query], Feedback | None]
