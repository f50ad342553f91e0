"""An estimate's metrics, on pairs and starts that are the same for every method."""

from functools import cached_property, lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.core.errors import InputError
from maple_gym.core.rollout import rollout
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.teachers.true_utility import TrueUtility
from maple_gym.workflows.metrics import Judge, Yardstick
from maple_gym.workflows.study.methods.trial import Estimate, Trial
from maple_gym.workflows.study.runs import Score


class Examiner:
    """For one person. `unseen` is the environment of the yardstick's task."""

    def __init__(self, yardstick: Yardstick, unseen: gym.Env[Any, Any], taste: TrueUtility) -> None:
        self._yardstick, self._unseen, self._taste = yardstick, unseen, taste
        self._utility = lru_cache(maxsize=4096)(taste.utility)

    def score(self, estimate: Estimate, trial: Trial) -> Score:
        yardstick, (policy, played) = self._yardstick, self._played(estimate)
        mean = float(np.mean([self._utility(one) for one in played]))
        metrics = {"true_return": mean, "cost_difference": self._best_return - mean}
        if (judge := estimate.utility or estimate.weights) is not None:
            metrics["accuracy"] = yardstick.accuracy(judge, self._utility)
        if estimate.weights is not None:
            distance = yardstick.cosine_distance(estimate.weights, self._taste.weights)
            metrics["cosine_distance"] = distance
        if any(one.success is not None for one in played):
            metrics["success_rate"] = float(np.mean([bool(one.success) for one in played]))
        if answers := [exchange.answer.get("choice") != "skip" for exchange in trial.exchanges]:
            metrics["answered"] = float(np.mean(answers))
        return Score(questions=trial.budget, asked=len(answers), policy=policy, metrics=metrics)

    def _played(self, estimate: Estimate) -> tuple[str, list[Trajectory]]:
        yardstick = self._yardstick
        if estimate.policy is not None:
            return "agent", [rollout(self._unseen, estimate.policy, s) for s in yardstick.starts]
        if (judge := estimate.utility or estimate.weights) is None:
            raise InputError("The Estimate is empty. Give it weights, a utility or a policy")
        return "planner" if yardstick.plans_for(judge) else "choice", yardstick.choices(judge)

    @cached_property
    def _best_return(self) -> float:
        """The planner knows nothing of a hidden reward, so an alternative may be better."""
        judges: list[Judge] = [self._taste.weights] + [self._utility] * bool(
            self._taste.hidden_reward
        )
        returns = [[self._utility(one) for one in self._yardstick.choices(j)] for j in judges]
        return float(np.max(returns, axis=0).mean())
