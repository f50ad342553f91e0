"""Score an estimate on test pairs and starts that are the same for every method."""

from functools import cached_property, lru_cache

import numpy as np

from maple_gym.core.errors import InputError
from maple_gym.core.rollout import rollout
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.teachers.true_utility import TrueUtility
from maple_gym.workflows.study.environments import StudyEnvironment
from maple_gym.workflows.study.methods.trial import Estimate, Trial
from maple_gym.workflows.study.runs import Score


class Evaluator:
    """An evaluator compares estimates with one person's true utility, on the test split."""

    def __init__(self, environment: StudyEnvironment, truth: TrueUtility) -> None:
        self._tests, self._env, self._truth = environment.test_set, environment.test_env, truth
        self._utility = lru_cache(maxsize=4096)(truth.utility)

    def score(self, estimate: Estimate, trial: Trial) -> Score:
        tests, (policy, episodes) = self._tests, self._play(estimate)
        mean = float(np.mean([self._utility(one) for one in episodes]))
        metrics = {"true_return": mean, "cost_difference": self._best_return - mean}
        if (reward := estimate.utility or estimate.weights) is not None:
            metrics["accuracy"] = tests.accuracy(reward, self._utility)
        if (weights := estimate.weights) is not None:
            metrics["cosine_distance"] = tests.cosine_distance(weights, self._truth.weights)
        if any(one.success is not None for one in episodes):
            metrics["success_rate"] = float(np.mean([bool(one.success) for one in episodes]))
        if answers := [exchange.answer.get("choice") != "skip" for exchange in trial.exchanges]:
            metrics["answered"] = float(np.mean(answers))
        return Score(questions=trial.budget, asked=len(answers), policy=policy, metrics=metrics)

    def _play(self, estimate: Estimate) -> tuple[str, list[Trajectory]]:
        """Return the kind of policy that acts on an estimate, and its episode from each start."""
        if estimate.policy is not None:
            return "agent", [rollout(self._env, estimate.policy, s) for s in self._tests.starts]
        if (reward := estimate.utility or estimate.weights) is None:
            raise InputError("The Estimate is empty. Give it weights, a utility or a policy")
        return "planner" if self._tests.plans_for(reward) else "choice", self._tests.choices(reward)

    @cached_property
    def _best_return(self) -> float:
        choices = [self._tests.choices(self._truth.weights)]
        if self._truth.hidden_reward:  # the planner cannot see it, so an alternative may be better
            choices.append(self._tests.choices(self._utility))
        returns = [[self._utility(one) for one in episodes] for episodes in choices]
        return float(np.max(returns, axis=0).mean())
