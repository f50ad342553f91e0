"""MAPLE's measures: of learned weights, and of the questions that were asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import plans_quickly
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.errors import InputError
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start, Trajectory, distinct
from maple_gym.preferences.feedback import Feedback, Query
from maple_gym.preferences.inference.likelihoods import Differences
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.queries.pool import Pool, draw_pool, draw_unrelated, task_pool
from maple_gym.preferences.teachers.simulated import TIE, SimulatedTeacher

Judge = Weights | Callable[[Trajectory], float]  # or any other utility
UNSEEN = 1  # the seed of the test pairs; every learner's pool has 0
PLANNED_STARTS = 100
ORACLE_SAMPLE = 10  # top questions on which the oracle is scored


@dataclass(frozen=True)
class Yardstick:
    """Compares what was learned with the truth, on starts that no learner has seen."""

    task: Task
    pool: Pool
    same_start: bool = True

    @classmethod
    def of(cls, task: Task, same_start: bool = True) -> Self:
        """Give it the task of the held-out split, where there is one."""
        draw = draw_pool if same_start else draw_unrelated
        return cls(task, draw(task, np.random.default_rng(UNSEEN)), same_start)

    def cosine_distance(self, learned: Weights, true: Weights) -> float:
        concepts = self.task.concepts
        return float(1 - weight_vector(learned, concepts) @ weight_vector(true, concepts))

    def accuracy(self, learned: Judge, true: Judge) -> float:
        """The share of pairs that are ordered rightly, of those that are no tie."""
        ours, theirs = (self._margins(judge) for judge in (learned, true))
        return float(np.mean((ours * theirs > 0)[np.abs(theirs) > TIE]))

    def cost_difference(self, learned: Weights, true: Weights) -> float:
        """The true cost of the `choices` for the learned weights, less that for the true ones."""
        ours, best = ([t.utility(true) for t in self.choices(w)] for w in (learned, true))
        return float(np.mean(best) - np.mean(ours))

    def choices(self, judge: Judge) -> list[Trajectory]:
        """From each of `starts`: the plan where that is quick, and else the best alternative."""
        if self.plans_for(judge):
            return [self.task.plan(judge, start) for start in self.starts]  # type: ignore[arg-type]
        return [group[int(self._utilities(judge, group).argmax())] for group in self._alternatives]

    def plans_for(self, judge: Judge) -> bool:
        return plans_quickly(self.task) and not callable(judge)

    @cached_property
    def starts(self) -> list[Start]:
        if not plans_quickly(self.task):
            return [group[0].start for group in self._alternatives]
        rng = np.random.default_rng(UNSEEN)
        return [self.task.random_start(rng) for _ in range(PLANNED_STARTS)]

    @cached_property
    def _alternatives(self) -> Sequence[Sequence[Trajectory]]:
        rng = np.random.default_rng(UNSEEN)
        if not plans_quickly(self.task):
            return (self.pool if self.same_start else draw_pool(self.task, rng)).groups
        return [distinct(self.task.alternatives(start, rng)) for start in self.starts]

    def _margins(self, judge: Judge) -> Floats:
        return self.pool.gaps(self._utilities(judge, self.pool.trajectories))

    def _utilities(self, judge: Judge, trajectories: Sequence[Trajectory]) -> Floats:
        if not callable(judge):
            vector = weight_vector(judge, self.task.concepts)
            return Differences.from_nothing(trajectories, len(vector)).margins(vector)
        utilities = np.array([judge(one) for one in trajectories], np.float64)
        if utilities.ndim != 1 or not np.isfinite(utilities).all():
            raise InputError("A utility must give one finite number for each trajectory.")
        return utilities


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
