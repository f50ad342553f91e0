"""Define what the learner needs of a language model."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.instructions import Example

Judgement = Literal["first", "second", "cannot tell"]


class Context(NamedTuple):
    """A context is what a model is told besides the person's words."""

    setting: str
    concepts: Sequence[Concept]
    examples: Sequence[Example] = ()


class Reading(NamedTuple):
    """A reading is what a model made of a person's words.

    Attributes:
        weights: (rows, concepts) From 0 to 1. Each row is one guess; of ranges, the first holds the
            low ends and the second the high. Words that favour nothing give level rows.
        unmet: Wishes that no concept captures, as the person put them.
    """

    weights: Floats
    unmet: Sequence[str] = ()


class Question(NamedTuple):
    """A question is a comparison of two trajectories, as an oracle sees it."""

    text: str
    gaps: Floats  # (concepts,) How far apart the two trajectories are, in scaled units.


class Precedent(NamedTuple):
    """A precedent is an earlier question, with what the person said was hard about it."""

    question: Question
    answered: bool
    difficulty: str


class LanguageModel(Protocol):
    """A language model, whose methods raise `UnavailableError` if it fails or makes no sense."""

    @property
    def name(self) -> str: ...

    def read(self, texts: Sequence[str], context: Context, ranges: bool = False) -> Reading:
        """Return the weights that one person means by these texts, or a range for each."""

    def answerable(self, question: Question, asked: Sequence[Precedent], context: Context) -> bool:
        """Predict whether the person can answer a question, from those that were `asked`."""

    def degrees(self, statement: str, descriptions: Sequence[str]) -> Floats:
        """Rate how true a statement is of each trajectory so described, from 0 to 1."""

    def likelier(self, hint: str, first: str, second: str, background: str) -> Judgement:
        """Say which of two systems so described is likelier to be the one that a hint is about."""
