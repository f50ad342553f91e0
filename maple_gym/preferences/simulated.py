"""A simulated person."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.concept import Concept, Weights, stated_weights
from maple_gym.core.errors import InputError
from maple_gym.core.instructions import Person
from maple_gym.core.task import Task
from maple_gym.preferences.feedback import Feedback, Query, check_text
from maple_gym.preferences.likelihood import Differences, bradley_terry
from maple_gym.preferences.pool import task_pool

TIE = 1e-9


class _Taste(NamedTuple):
    weights: Floats
    beta: float
    heeded: Ints  # the two concepts that matter most, of those that matter and can differ


class SimulatedTeacher:
    """Chooses by the Bradley–Terry model, with known weights.

    Args:
        weights: A {concept: weight} mapping.
        error_rate: How often they choose the worse of two random sensible trajectories. Their β
            is fitted to this, so that noise means the same everywhere. At 0 they never err.
        explain: How often they also name the concept that counted most. The learner then loads
            its language model.
        remark: What they say in place of that, such as "I drive an electric car."
        too_close: They skip, and say why, when the two concepts that they care about most both
            differ by less than this, in scaled units.
        seed: For their mistakes and explanations.
    """

    def __init__(
        self,
        weights: Weights,
        *,
        error_rate: float = 0.05,
        explain: float = 0.0,
        remark: str = "",
        too_close: float = 0.0,
        seed: int = 0,
    ) -> None:
        if not 0 <= error_rate < 0.5:
            raise InputError(f"error_rate must be at least 0 and below 0.5, not {error_rate!r}.")
        if not 0 <= explain <= 1:
            raise InputError(f"explain must be a probability, not {explain!r}.")
        if not too_close >= 0:
            raise InputError(f"too_close must be at least 0, not {too_close!r}.")
        check_text("remark", remark)
        self.weights = weights
        self.error_rate = error_rate
        self.explain = explain
        self.remark = remark
        self.too_close = too_close
        self._rng = np.random.default_rng(seed)
        self._tastes: dict[tuple[Concept, ...], _Taste] = {}

    @classmethod
    def as_in_paper(cls, task: Task, person: Person, seed: int = 0) -> "SimulatedTeacher":
        """One of `task.instructions`' people, who talks and skips as MAPLE's paper has them do."""
        habits = task.instructions
        return cls(
            person.weights,
            explain=habits.explain,
            remark=person.remark,
            too_close=habits.too_close,
            seed=seed,
        )

    def __call__(self, query: Query) -> Feedback:
        concepts = query.first.task.concepts
        weights, beta, heeded = self._taste(query.first.task)
        luck, talks = self._rng.random(), self._rng.random() < self.explain
        said = self.remark if talks else ""
        if not self.can_answer(query):
            alike = " and ".join(concepts[k].label for k in heeded)
            return Feedback("skip", said, difficulty=f"They are too alike in {alike}.")
        differences = Differences.of([query], len(weights))
        margin = differences.margins(weights)
        if abs(margin[0]) < TIE:
            return Feedback("equal", said)
        first = luck < bradley_terry(margin, beta, lapse=0)[0]
        gains = weights * differences.concepts[0] * (1 if first else -1)
        if talks and not said and gains.max() > 0:
            said = f"I care about {concepts[gains.argmax()].label}."
        return Feedback("first" if first else "second", said)

    def can_answer(self, query: Query) -> bool:
        gaps = np.abs(query.first.concepts - query.second.concepts)
        heeded = gaps[self._taste(query.first.task).heeded]
        return len(heeded) == 0 or bool(heeded.max() >= self.too_close)

    def _taste(self, task: Task) -> _Taste:
        if task.concepts not in self._tastes:
            weights = stated_weights(self.weights, task.concepts)
            sizes = np.abs(weights) * [not concept.constant for concept in task.concepts]
            top = np.argsort(-sizes, kind="stable")[:2]
            taste = _Taste(weights, self._beta(task, weights), top[sizes[top] > 0])
            self._tastes[task.concepts] = taste
        return self._tastes[task.concepts]

    def _beta(self, task: Task, weights: Floats) -> float:
        if self.error_rate == 0:
            return np.inf
        gaps = np.abs(task_pool(task).differences.margins(weights))
        gaps = gaps[gaps >= TIE]
        if len(gaps) == 0:
            return np.inf

        def excess(log_beta: float) -> float:
            return float(bradley_terry(-gaps, np.exp(log_beta), lapse=0).mean()) - self.error_rate

        return float(np.exp(brentq(excess, -40, 40)))
