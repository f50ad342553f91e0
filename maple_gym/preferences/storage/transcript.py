"""All that a person has said and done, which two runs of one conversation may each hold part of."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from maple_gym.core.instructions import Example
from maple_gym.language import Reading
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import Answer, Choice
from maple_gym.preferences.inference.readings import Texts

T = TypeVar("T")
MIRRORED: dict[Choice, Choice] = {"first": "second", "second": "first"}


class Transcript(NamedTuple):
    instruction: str
    corrections: list[str]
    answers: list[Answer]
    decisions: list[Decision]
    examples: list[Example]
    readings: dict[Texts, Reading]

    def joined(self, earlier: "Transcript") -> "Transcript":
        """Return it with what it lacks of the `earlier` one, or itself if it lacks nothing."""
        whole = Transcript(
            earlier.instruction,
            _union(self.corrections, earlier.corrections, str),
            _union(self.answers, earlier.answers, _meaning),
            _union(self.decisions, earlier.decisions, lambda decision: decision.identity),
            _union(self.examples, earlier.examples, lambda example: example.text),
            self.readings | earlier.readings,
        )
        return self if whole[:-1] == self[:-1] else whole


def _union(ours: list[T], theirs: list[T], key: Callable[[T], Hashable]) -> list[T]:
    """Add what ours lack. What was said twice counts twice."""
    unmatched, whole = Counter(map(key, ours)), list(ours)
    for item in theirs:
        unmatched[name := key(item)] -= 1
        if unmatched[name] < 0:
            whole.append(item)
    return whole


def _meaning(answer: Answer) -> Hashable:
    """Return what the answer says, whichever trajectory was shown first."""
    query, told = answer
    if query.first.fingerprint > query.second.fingerprint:
        told = replace(told, choice=MIRRORED.get(told.choice, told.choice))
    return query.identity, told
