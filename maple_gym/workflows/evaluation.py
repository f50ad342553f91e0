"""How an agent does on starts that it never trained on, beside the planner and the baseline."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.agents import policy_of
from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Weights
from maple_gym.core.rollout import rollout
from maple_gym.core.task import task_of
from maple_gym.core.trajectory import Trajectory


@dataclass(frozen=True)
class Evaluation:
    """Each contender's trajectories from the same starts, and the weights that judge them."""

    trajectories: dict[str, list[Trajectory]]
    judged_by: Weights

    def costs(self, contender: str) -> Floats:
        return np.array([-t.utility(self.judged_by) for t in self.trajectories[contender]])

    def summary(self) -> dict[str, dict[str, float]]:
        """Each contender's share of successes, mean cost, and mean of the task's own measures."""
        rows = {}
        for contender, trajectories in self.trajectories.items():
            measures = [t.task.measure(t) for t in trajectories]
            rows[contender] = {
                "success": float(np.mean([t.success for t in trajectories])),
                "cost": float(self.costs(contender).mean()),
            } | {unit: float(np.mean([m[unit] for m in measures])) for unit in measures[0]}
        return rows


def evaluate(
    agent: Any,
    env: gym.Env[Any, Any],
    learned: Weights,
    true: Weights | None = None,
    *,
    episodes: int = 500,
    seed: int = 0,
) -> Evaluation:
    """The planner uses the `learned` weights, as the agent did. The `true` ones judge, if known."""
    task, rng = task_of(env), np.random.default_rng(seed)
    drawn = (task.random_start(rng) for _ in range(episodes))
    starts = list({repr(start): start for start in drawn}.values())
    policy = policy_of(agent, env)
    plans = {"planner": learned, task.baseline[0]: task.baseline[1]}
    if true is not None:
        plans["best possible"] = true
    trajectories = {"agent": [rollout(env, policy, start) for start in starts]}
    for contender, weights in plans.items():
        trajectories[contender] = [task.plan(weights, start) for start in starts]
    return Evaluation(trajectories, learned if true is None else true)
