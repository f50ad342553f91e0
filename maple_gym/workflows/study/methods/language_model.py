"""The language model as a study's methods get it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from maple_gym.core.errors import MapleError, UnavailableError
from maple_gym.core.instructions import Person
from maple_gym.language import Context, LanguageModel, Precedent, Question, Reading


@dataclass(frozen=True)
class StrictModel:
    """A language model that is never shown this person as an example, and whose failure is final.

    A learner would carry on without it, and be scored as if it had not.
    """

    model: LanguageModel
    person: Person

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "model"), name)

    def read(self, texts: Sequence[str], context: Context, ranges: bool = False) -> Reading:
        with _failing_for_good():
            return self.model.read(texts, self._others(context), ranges)

    def answerable(self, question: Question, asked: Sequence[Precedent], context: Context) -> bool:
        with _failing_for_good():
            return self.model.answerable(question, asked, self._others(context))

    def _others(self, context: Context) -> Context:
        own = (self.person.clear, self.person.natural)
        return context._replace(examples=[one for one in context.examples if one.text not in own])


@contextmanager
def _failing_for_good() -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        raise MapleError(str(error)) from error
