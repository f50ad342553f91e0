"""A simulated person, with the habits of MAPLE's and of B-Pref's (Lee et al. 2021)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.capabilities import Plannable, Playable, instructions_of, supports
from maple_gym.core.concept import Concept, Weights, stated_weights
from maple_gym.core.errors import InputError
from maple_gym.core.instructions import Person
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.preferences.decisions import continuations, with_distinct_totals
from maple_gym.preferences.feedback import Feedback, Query, check_text
from maple_gym.preferences.pairs import bradley_terry
from maple_gym.preferences.queries.pool import Pool, task_pool
from maple_gym.preferences.teachers.true_utility import HiddenReward, TrueUtility

TIE = 1e-9
# Each habit is at least 0 and below this.
BOUNDS = {"error_rate": 0.5, "mistakes": 0.5, "skips": 1, "ties": 1, "hidden": 100}


class _Thresholds(NamedTuple):
    """A person's utility and habits in one task's scales."""

    true: TrueUtility
    heeded: Ints  # the two concepts that matter most, of those that matter and can differ
    beta: float = np.inf
    poor: float = -np.inf  # the utility of a step, below which they skip
    alike: float = TIE  # the difference in utility, below which they call a tie


@dataclass(eq=False)
class SimulatedTeacher:
    """Chooses by the Bradley–Terry model, with known weights.

    A rate is a share of random pairs of sensible trajectories, and so means the same everywhere.

    Attributes:
        weights: A {concept: weight} mapping.
        error_rate: How often they choose the worse, mostly where it is close. Their β is fitted
            to this. At 0 they never err.
        mistakes: How often they then give the other answer, however clear the choice.
        skips: How often they skip because both are poor, step for step.
        ties: How often they find the two close enough to say "equal".
        memory: What a step counts for beside the next one. Below 1 they are myopic.
        hidden: The strength of a taste that no concept captures. At 1 it matters as much as they.
        explain: How often they also name the concept that counted most. The learner then loads
            its language model.
        remark: What they say in place of that, such as "I drive an electric car."
        too_close: They skip, and say why, when the two concepts that they care about most both
            differ by less than this, in scaled units.
        seed: For their mistakes, explanations and hidden taste.
        pool: The pairs on which the rates hold, if not the task's own.
    """

    weights: Weights
    _: KW_ONLY
    error_rate: float = 0.05
    mistakes: float = 0.0
    skips: float = 0.0
    ties: float = 0.0
    memory: float = 1.0
    hidden: float = 0.0
    explain: float = 0.0
    remark: str = ""
    too_close: float = 0.0
    seed: int = 0
    pool: Pool | None = None

    def __post_init__(self) -> None:
        for name, bound in (BOUNDS | {"too_close": np.inf}).items():
            value: Any = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) < bound):
                raise InputError(f"{name} must be at least 0 and below {bound}, not {value!r}.")
        for name, value in (("explain", self.explain), ("memory", self.memory)):
            if not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise InputError(f"{name} must be from 0 to 1, not {value!r}.")
        check_text("remark", self.remark)
        self._rng = np.random.default_rng(self.seed)
        self._fits: dict[tuple[Concept, ...], _Thresholds] = {}

    @classmethod
    def as_in_paper(cls, task: Task, person: Person, seed: int = 0) -> Self:
        """Make one of `task.instructions`' people talk and skip as in MAPLE's paper."""
        habits = instructions_of(task)
        return cls(
            person.weights,
            explain=habits.explain,
            remark=person.remark,
            too_close=habits.too_close,
            seed=seed,
        )

    def __call__(self, query: Query) -> Feedback:
        pair, concepts = (query.first, query.second), query.first.task.concepts
        true, heeded, beta, poor, alike = self._fitted(query.first.task)
        luck, talks = self._rng.random(), self._rng.random() < self.explain
        said = self.remark if talks else ""
        if not self.can_answer(query):
            labels = " and ".join(concepts[k].label for k in heeded)
            return Feedback("skip", said, difficulty=f"They are too alike in {labels}.")
        utilities = np.array([true.utility(one, self.memory) for one in pair])
        if _per_step(utilities, pair).max() < poor:
            return Feedback("skip", said)
        if abs(margin := utilities[0] - utilities[1]) < alike:
            return Feedback("equal", said)
        first = (luck < bradley_terry(margin, beta)) != self._slips()
        gains = true.weights * (query.first.concepts - query.second.concepts) * (2 * first - 1)
        if talks and not said and gains.max() > 0:
            said = f"I care about {concepts[gains.argmax()].label}."
        return Feedback("first" if first else "second", said)

    def can_answer(self, query: Query) -> bool:
        gaps = np.abs(query.first.concepts - query.second.concepts)
        heeded = gaps[self._fitted(query.first.task).heeded]
        return len(heeded) == 0 or bool(heeded.max() >= self.too_close)

    def demonstrate(self, task: Playable, start: Start) -> Trajectory:
        """Pick among the plan for the person's weights and the start's alternatives."""
        own = [task.plan(self.taste(task).weights, start)] if supports(task, Plannable) else []
        options = with_distinct_totals([*own, *task.alternatives(start, self._rng)])
        return options[self._pick(task, [[one] for one in options])]

    def mark(self, trajectory: Trajectory, step: int) -> bool:
        """Say whether that step was as good as any."""
        taken, *others = self._continuations(trajectory, step).values()
        rivals = [one for ways in others for one in ways]
        return not rivals or self._pick(trajectory.task, [taken, rivals]) == 0

    def correct(self, trajectory: Trajectory, step: int) -> int:
        """Return the action that the person would take at that step."""
        ways = self._continuations(trajectory, step)
        return list(ways)[self._pick(trajectory.task, list(ways.values()))]

    def taste(self, task: Task) -> TrueUtility:
        return self._fitted(task).true

    def _continuations(self, trajectory: Trajectory, step: int) -> dict[int, list[Trajectory]]:
        """Return the continuations at a step, with that of the action taken first."""
        ways = continuations(trajectory, step, self.taste(trajectory.task).weights[None])
        taken = int(trajectory.actions[step])
        return {taken: ways[taken]} | ways

    def _pick(self, task: Task, options: Sequence[Sequence[Trajectory]]) -> int:
        """Choose by the softmax of each option's best. Without noise, the first wins a tie."""
        true, _, beta, *_ = self._fitted(task)
        worths = np.array([max(true.utility(t, self.memory) for t in ways) for ways in options])
        worths[0] += 1e-6  # more than float32's rounding
        best = int(np.argmax(worths + self._rng.gumbel(size=len(worths)) / beta))
        slip = self._rng.integers(1, len(worths)) if len(worths) > 1 and self._slips() else 0
        return int(best + slip) % len(worths)

    def _slips(self) -> bool:
        return self.mistakes > 0 and self._rng.random() < self.mistakes

    def _fitted(self, task: Task) -> _Thresholds:
        if task.concepts not in self._fits:
            self._fits[task.concepts] = self._fit(task)
        return self._fits[task.concepts]

    def _fit(self, task: Task) -> _Thresholds:
        weights = stated_weights(self.weights, task.concepts)
        sizes = np.abs(weights) * [not concept.constant for concept in task.concepts]
        top = np.argsort(-sizes, kind="stable")[:2]
        true, heeded = TrueUtility(task.concepts, weights), top[sizes[top] > 0]
        needs_pairs = self.error_rate or self.skips or self.ties or self.hidden
        if not (needs_pairs and (pool := self.pool or task_pool(task))):
            return _Thresholds(true, heeded)
        if self.hidden:
            hidden_reward = HiddenReward.drawn(
                pool, weights, self.hidden, np.random.default_rng([self.seed, 1])
            )
            true = TrueUtility(task.concepts, weights, hidden_reward)
        utilities = np.array([true.utility(one, self.memory) for one in pool.trajectories])
        gaps = np.abs(pool.gaps(utilities))
        gaps, betters = (
            gaps[gaps >= TIE],
            _per_step(utilities, pool.trajectories)[pool.indices].max(1),
        )
        return _Thresholds(
            true,
            heeded,
            beta=_beta(gaps, self.error_rate),
            poor=np.quantile(betters, self.skips) if self.skips else -np.inf,
            alike=np.quantile(gaps, self.ties) if self.ties and len(gaps) else TIE,
        )


def _per_step(utilities: Floats, trajectories: Sequence[Trajectory]) -> Floats:
    return utilities / [max(len(one.actions), 1) for one in trajectories]


def _beta(gaps: Floats, error_rate: float) -> float:
    """Solve mean σ(−β gap) = error_rate for β."""
    if error_rate == 0 or len(gaps) == 0:
        return np.inf

    def excess(log_beta: float) -> float:
        return float(bradley_terry(-gaps, np.exp(log_beta)).mean()) - error_rate

    return float(np.exp(brentq(excess, -40, 40)))
