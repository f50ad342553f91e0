"""The methods that keep a posterior over the concepts' weights."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import ConfigDict, PositiveInt
from pydantic.dataclasses import dataclass

from maple_gym.agents.deep_methods import AgentName
from maple_gym.core.capabilities import Plannable, plans_quickly, require
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences import methods
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.learner import Maple
from maple_gym.workflows.study.methods.trial import Estimate, Trial

TRIES = 20  # at finding two plausible people who would act differently


@dataclass(frozen=True, config=ConfigDict(arbitrary_types_allowed=True))
class Bayesian(methods.Method):
    """A `Method`, what it asks for, and what acts on its weights.

    Attributes:
        agent: The agent to train at each budget, in place of using the planner.
        steps: Its training steps, if not the shipped number.
    """

    asks: Literal["comparisons", "demonstrations", "marks", "corrections", "nothing"] = (
        "comparisons"
    )
    agent: AgentName | None = None
    steps: PositiveInt | None = None

    def __call__(self, trial: Trial) -> Iterator[Estimate]:
        learner = Maple(
            trial.env,
            trial.instruction,
            seed=trial.seed,
            method=self,
            model=trial.model,
            trajectories=None if trial.same_start else trial.pool.trajectories,
        )
        rng, estimate = np.random.default_rng(trial.seed), None
        for _ in trial.budgets:
            if self.asks == "comparisons":
                learner.learn(trial.ask, trial.left)
            while self.asks not in ("comparisons", "nothing") and trial.left:
                learner.observe(self._decision(trial, learner, rng))
            if estimate is None or self.asks != "nothing":
                policy = (
                    trial.train(learner.weights, self.agent, self.steps) if self.agent else None
                )
                estimate = Estimate(learner.weights, policy=policy)
            yield estimate

    def _decision(self, trial: Trial, learner: Maple, rng: np.random.Generator) -> Decision:
        if self.asks == "demonstrations":
            return Decision.demonstration(trial.demonstrate(trial.task.random_start(rng)))
        plan, step = _doubtful_step(learner, rng)
        if self.asks == "marks":
            return Decision.mark(plan, step, trial.mark(plan, step))
        return Decision.correction(plan, step, trial.correct(plan, step))


def _doubtful_step(learner: Maple, rng: np.random.Generator) -> tuple[Trajectory, int]:
    """Find the step at which the plans of two posterior samples first part, if they ever do."""
    task = require(learner.task, Plannable, "Asking for marks or corrections")
    for _ in range(TRIES if plans_quickly(task) else 1):
        start, (one, other) = task.random_start(rng), rng.choice(learner.samples, 2)
        plan, rival = task.plan(one, start), task.plan(other, start)
        if plan.utility(one) > rival.utility(one) + 1e-6:
            same = (np.array_equal(*two) for two in zip(plan.actions, rival.actions, strict=False))
            return plan, [*same, False].index(False)
    return plan, int(rng.integers(len(plan.actions)))


METHODS = {name: Bayesian(**vars(method)) for name, method in methods.METHODS.items()} | {
    "language": Bayesian(asks="nothing"),
    "demonstrations": Bayesian(asks="demonstrations"),
    "marks": Bayesian(asks="marks"),
    "corrections": Bayesian(asks="corrections"),
}
