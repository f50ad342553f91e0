"""A language model as judge of which questions a person can answer."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from maple_gym.core.errors import MapleWarning, UnavailableError
from maple_gym.language import Context, LanguageModel, Precedent, Question
from maple_gym.preferences.feedback import Answer, Query

T = TypeVar("T")


class Oracle:
    """The O(prompt(F_q, q)) of MAPLE's Algorithm 2. If the model fails, a question is accepted."""

    def __init__(self, model: LanguageModel, context: Context, answers: Sequence[Answer]) -> None:
        self._model, self._context = model, context
        self._asked = [
            Precedent(_question(query), told.choice != "skip", told.difficulty)
            for query, told in answers
        ]

    def __call__(self, query: Query) -> bool:
        if all(one.answered and not one.difficulty for one in self._asked):
            return True
        try:
            return self._model.answerable(_question(query), self._asked, self._context)
        except UnavailableError as error:
            message = f"The question is chosen without the oracle. {error}"
            warnings.warn(message, MapleWarning, stacklevel=2)
            return True


def oracle_guided(ranked: Iterator[T], answerable: Callable[[T], bool], k: int) -> T | None:
    """Follow Algorithm 2: take the first of the top `k` that is accepted, or else the top one."""
    top = list(islice(ranked, max(k, 1)))
    return next(filter(answerable, top[:k]), top[0]) if top else None


def _question(query: Query) -> Question:
    first, second = query.first.amounts, query.second.amounts
    concepts = query.first.task.concepts
    facts = (f"{c.label}: {c.show(first[c.name], second[c.name])}" for c in concepts)
    return Question("; ".join(facts), np.abs(query.first.concepts - query.second.concepts))
