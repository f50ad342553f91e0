"""These are the MAPLE paper's measures of learned weights, and of the questions that were asked."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, plans_quickly
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.errors import InputError
from maple_gym.core.trajectory import Start, Trajectory, distinct
from maple_gym.preferences.feedback import Feedback, Query
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.pairs import Differences
from maple_gym.preferences.queries.pool import Pool, draw_pool, draw_unrelated, task_pool
from maple_gym.preferences.teachers.simulated import TIE, SimulatedTeacher

Judge = Weights | Callable[[Trajectory], float]  # weights, or any other utility function
TEST_SEED = 1  # of the test pairs and starts; every learner's pool has 0
PLANNED_STARTS = 100
ORACLE_SAMPLE = 10  # top questions on which the oracle is scored
RATES = ("AQSR", "QSR", "OQSR", "Y0", "Y1")


@dataclass(frozen=True)
class Yardstick:
    """A yardstick compares what was learned with the truth, on starts that no learner has seen."""

    task: Playable
    pool: Pool
    same_start: bool = True

    @classmethod
    def of(cls, task: Playable, same_start: bool = True) -> Self:
        """Draw test pairs from the task, which should be the held-out split where there is one."""
        draw = draw_pool if same_start else draw_unrelated
        return cls(task, draw(task, np.random.default_rng(TEST_SEED)), same_start)

    def cosine_distance(self, learned: Weights, true: Weights) -> float:
        """Return 1 − cos(learned, true)."""
        concepts = self.task.concepts
        return float(1 - weight_vector(learned, concepts) @ weight_vector(true, concepts))

    def accuracy(self, learned: Judge, true: Judge) -> float:
        """Return the share of the test pairs that `learned` orders rightly, true ties aside."""
        shown = self.pool.trajectories
        ours, theirs = (self.pool.gaps(self._utilities(judge, shown)) for judge in (learned, true))
        return float(np.mean((ours * theirs > 0)[np.abs(theirs) > TIE]))

    def cost_difference(self, learned: Weights, true: Weights) -> float:
        """Return the true cost of the `choices` for `learned`, less that of those for `true`."""
        ours, best = ([t.utility(true) for t in self.choices(w)] for w in (learned, true))
        return float(np.mean(best) - np.mean(ours))

    def choices(self, judge: Judge) -> list[Trajectory]:
        """Return each start's plan if it `plans_for` the judge, and else its best alternative."""
        if plans_quickly(self.task) and not callable(judge):
            return [self.task.plan(judge, start) for start in self.starts]
        return [group[int(self._utilities(judge, group).argmax())] for group in self._alternatives]

    def plans_for(self, judge: Judge) -> bool:
        return plans_quickly(self.task) and not callable(judge)

    @cached_property
    def starts(self) -> list[Start]:
        if not plans_quickly(self.task):
            return [group[0].start for group in self._alternatives]
        rng = np.random.default_rng(TEST_SEED)
        return [self.task.random_start(rng) for _ in range(PLANNED_STARTS)]

    @cached_property
    def _alternatives(self) -> Sequence[Sequence[Trajectory]]:
        rng = np.random.default_rng(TEST_SEED)
        if not plans_quickly(self.task):
            return (self.pool if self.same_start else draw_pool(self.task, rng)).groups
        return [distinct(self.task.alternatives(start, rng)) for start in self.starts]

    def _utilities(self, judge: Judge, trajectories: Sequence[Trajectory]) -> Floats:
        if not callable(judge):
            vector = weight_vector(judge, self.task.concepts)
            return Differences.totals_of(trajectories, len(vector)).margins(vector)
        utilities = np.array([judge(one) for one in trajectories], np.float64)
        if utilities.ndim != 1 or not np.isfinite(utilities).all():
            raise InputError("A utility must give one finite number for each trajectory.")
        return utilities


@dataclass
class SuccessRates:
    """This teacher passes questions on to a simulated one, and counts the paper's success rates."""

    learner: Maple
    teacher: SimulatedTeacher
    _cases: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list), init=False)

    def __call__(self, query: Query) -> Feedback:
        can_answer, candidates = self.teacher.can_answer, self.learner.candidates()
        top = list(islice(candidates, ORACLE_SAMPLE))
        best = next(filter(can_answer, top), None) or next(filter(can_answer, candidates), None)
        self._cases["QSR"].append(can_answer(query))
        self._cases["OQSR"].append(best is not None and best.identity == query.identity)
        if self.learner.method.oracle:
            oracle = self.learner.oracle
            for one in top:
                answerable = can_answer(one)
                self._cases["Y1" if answerable else "Y0"].append(oracle(one) == answerable)
        return self.teacher(query)

    @property
    def rates(self) -> dict[str, float]:
        """The paper's success rates so far are given by name, less any that had no cases.

        AQSR and QSR are the shares of the pool's pairs, and of the questions asked, that the person
        can answer. OQSR is how often the question was the best of those. Y0 and Y1 are how often
        the oracle rejects an unanswerable question, and accepts an answerable one.
        """
        pool = task_pool(self.learner.task)
        cases = self._cases | {"AQSR": [self.teacher.can_answer(pool[k]) for k in range(len(pool))]}
        return {name: float(np.mean(cases[name])) for name in RATES if cases.get(name)}
