"""A simulated person."""

import numpy as np
from scipy.optimize import brentq

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, Weights, stated_weights
from maple_gym.core.errors import InputError
from maple_gym.core.task import Task
from maple_gym.preferences.feedback import Feedback, Query
from maple_gym.preferences.likelihood import Differences, bradley_terry
from maple_gym.preferences.questions import task_queries

TIE = 1e-9


class SimulatedTeacher:
    """Chooses by the Bradley–Terry model, with known weights.

    Args:
        weights: A {concept: weight} mapping.
        error_rate: How often they choose the worse of two random sensible trajectories. Their β
            is fitted to this, so that noise means the same everywhere. At 0 they never err.
        explain: How often they also name the concept that counted most. The learner then loads
            its language model.
        seed: For their mistakes and explanations.
    """

    def __init__(
        self, weights: Weights, *, error_rate: float = 0.05, explain: float = 0.0, seed: int = 0
    ) -> None:
        if not 0 <= error_rate < 0.5:
            raise InputError(f"error_rate must be at least 0 and below 0.5, not {error_rate!r}.")
        if not 0 <= explain <= 1:
            raise InputError(f"explain must be a probability, not {explain!r}.")
        self.weights = weights
        self.error_rate = error_rate
        self.explain = explain
        self._rng = np.random.default_rng(seed)
        self._fitted: dict[tuple[Concept, ...], tuple[Floats, float]] = {}

    def __call__(self, query: Query) -> Feedback:
        task = query.first.task
        if task.concepts not in self._fitted:
            vector = stated_weights(self.weights, task.concepts)
            self._fitted[task.concepts] = vector, self._beta(task, vector)
        vector, beta = self._fitted[task.concepts]
        differences = Differences.of([query], len(vector))
        margin = differences.margins(vector)
        if abs(margin[0]) < TIE:
            return Feedback("equal")
        first = self._rng.random() < bradley_terry(margin, beta, lapse=0)[0]
        gains = vector * differences.concepts[0] * (1 if first else -1)
        explanation = ""
        if self._rng.random() < self.explain and gains.max() > 0:
            explanation = f"I care about {task.concepts[gains.argmax()].label}."
        return Feedback("first" if first else "second", explanation)

    def _beta(self, task: Task, vector: Floats) -> float:
        if self.error_rate == 0:
            return np.inf
        queries = list(task_queries(task, np.random.default_rng(0)).values())
        gaps = np.abs(Differences.of(queries, len(vector)).margins(vector))
        gaps = gaps[gaps >= TIE]
        if len(gaps) == 0:
            return np.inf

        def excess(log_beta: float) -> float:
            return float(bradley_terry(-gaps, np.exp(log_beta), lapse=0).mean()) - self.error_rate

        return float(np.exp(brentq(excess, -40, 40)))
