"""MAPLE's measures: of learned weights, and of the questions that were asked."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Self

import numpy as np

from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.task import Task
from maple_gym.preferences.feedback import Feedback, Query
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.pool import Pool, draw_pool, task_pool
from maple_gym.preferences.simulated import TIE, SimulatedTeacher

UNSEEN = 1  # the seed of the test pairs; every learner's pool has 0
PLANNED_STARTS = 100
ORACLE_SAMPLE = 10  # top questions on which the oracle is scored


@dataclass(frozen=True)
class Yardstick:
    """Compares weights with the true ones, on starts that no learner has seen."""

    task: Task
    pool: Pool

    @classmethod
    def of(cls, task: Task) -> Self:
        """Give it the task of the held-out split, where there is one."""
        return cls(task, draw_pool(task, np.random.default_rng(UNSEEN)))

    def cosine_distance(self, learned: Weights, true: Weights) -> float:
        concepts = self.task.concepts
        return float(1 - weight_vector(learned, concepts) @ weight_vector(true, concepts))

    def accuracy(self, learned: Weights, true: Weights) -> float:
        """The share of pairs that are ordered rightly, of those that are no tie."""
        ours, theirs = (
            self.pool.differences.margins(weight_vector(weights, self.task.concepts))
            for weights in (learned, true)
        )
        return float(np.mean((ours * theirs > 0)[np.abs(theirs) > TIE]))

    def cost_difference(self, learned: Weights, true: Weights) -> float:
        """The true cost of the plan for the learned weights, less that of the best plan.

        Where planning is slow or impossible, each takes the best of a start's alternatives.
        """
        task = self.task
        if task.starts_a_question >= 1:
            rng = np.random.default_rng(UNSEEN)
            starts = [task.random_start(rng) for _ in range(PLANNED_STARTS)]
            groups = [[task.plan(learned, start), task.plan(true, start)] for start in starts]
            picks = [group[0] for group in groups]
        else:
            groups = [list(group) for group in self.pool.groups]
            picks = [max(group, key=lambda one: one.utility(learned)) for group in groups]
        best = [max(one.utility(true) for one in group) for group in groups]
        return float(np.mean(best) - np.mean([pick.utility(true) for pick in picks]))


@dataclass
class SuccessRates:
    """A teacher that passes questions on to a simulated one, and keeps the paper's rates."""

    learner: Maple
    teacher: SimulatedTeacher
    answered: list[bool] = field(default_factory=list)
    optimal: list[bool] = field(default_factory=list)
    verdicts: list[tuple[bool, bool]] = field(default_factory=list)  # the truth, and the oracle's

    def __call__(self, query: Query) -> Feedback:
        can_answer, candidates = self.teacher.can_answer, self.learner.candidates()
        top = list(islice(candidates, ORACLE_SAMPLE))
        best = next(filter(can_answer, top), None) or next(filter(can_answer, candidates), None)
        self.answered.append(can_answer(query))
        self.optimal.append(best is not None and best.identity == query.identity)
        if self.learner.method.oracle:
            oracle = self.learner.oracle
            self.verdicts += [(can_answer(one), oracle(one)) for one in top]
        return self.teacher(query)

    @property
    def rates(self) -> dict[str, float]:
        """AQSR, QSR and OQSR; and Y0 and Y1 of an oracle that met such questions."""
        pool = task_pool(self.learner.task)
        shares = {
            "AQSR": [self.teacher.can_answer(pool[k]) for k in range(len(pool))],
            "QSR": self.answered,
            "OQSR": self.optimal,
            "Y0": [not said for truth, said in self.verdicts if not truth],
            "Y1": [said for truth, said in self.verdicts if truth],
        }
        return {name: float(np.mean(cases)) for name, cases in shares.items() if cases}
