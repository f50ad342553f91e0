"""An evaluation compares an agent with the planner and the baselines, from the same starts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.agents import policy_of
from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Plannable, Playable, plans_quickly, require, supports
from maple_gym.core.concept import Weights
from maple_gym.core.errors import check_count
from maple_gym.core.rollout import rollout
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.added import split_added

STARTS, STARTS_IF_SLOW = 500, 30  # the second is for a task whose planner is slow
# What a report calls the plans for the learned weights and for the true ones, by `planner_kind`.
PLANNER_NAMES = {
    "exact": ("planner", "best possible"),
    "expected": ("planner", "planner, true"),
    "hindsight": ("hindsight", "hindsight, true"),
}
FEWEST_EPISODES, ENOUGH_STEPS = 20, 30_000


@dataclass(frozen=True)
class Evaluation:
    """An evaluation holds the trajectories of each contender: the agent, planners and baselines."""

    trajectories: dict[str, list[Trajectory]]
    baseline: str  # the contender to beat
    planners: tuple[str, ...]  # the task's `PLANNER_NAMES`, if it has a planner
    judged_by: Weights

    def costs(self, contender: str, weights: Weights | None = None) -> Floats:
        """Return the contender's negated utility from each start, by default under `judged_by`."""
        weights = self.judged_by if weights is None else weights
        return np.array([-t.utility(weights) for t in self.trajectories[contender]])

    def gains(self, contender: str, weights: Weights | None = None) -> Floats:
        return self.costs(self.baseline, weights) - self.costs(contender, weights)

    def summary(self) -> dict[str, dict[str, float]]:
        """Return each contender's success rate where there is a goal, mean cost, and measures."""
        has_goal = any(t.success is not None for ts in self.trajectories.values() for t in ts)
        rows = {}
        for contender, trajectories in self.trajectories.items():
            measures = [require(t.task, Playable, "Evaluation").measure(t) for t in trajectories]
            means = {unit: float(np.mean([m[unit] for m in measures])) for unit in measures[0]}
            row = {"success": float(np.mean([bool(t.success) for t in trajectories]))}
            row = (row if has_goal else {}) | {"cost": float(self.costs(contender).mean())}
            # A user's concept may itself be called "cost".
            rows[contender] = row | {f"total {k}" if k in row else k: v for k, v in means.items()}
        return rows


def evaluate(
    agent: Any,
    env: gym.Env[Any, Any],
    learned: Weights,
    true: Weights | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Play the agent, the planner for the `learned` weights, and the baselines from new starts.

    The `true` weights judge them if given, and otherwise the learned ones. `episodes` starts are
    drawn, and repeats dropped: by default 500, or fewer if planning is slow or episodes are long.
    """
    if episodes is not None:
        check_count("episodes", episodes, 1)
    task, rng = task_of(env), np.random.default_rng(seed)
    planner = task if supports(task, Plannable) else None
    names: tuple[str, ...] = PLANNER_NAMES[planner.planner_kind] if planner else ()
    usual = STARTS_IF_SLOW if planner and not plans_quickly(split_added(task)[0]) else STARTS
    drawn = (task.random_start(rng) for _ in range(episodes or usual))
    policy, steps = policy_of(agent, env), 0
    trajectories: dict[str, list[Trajectory]] = defaultdict(list)
    for count, start in enumerate({repr(start): start for start in drawn}.values(), start=1):
        played = {"agent": rollout(env, policy, start)}
        if planner:
            played[names[0]] = planner.plan(learned, start)
        played |= (baselines := task.baselines(start))
        if planner and true is not None:
            played[names[1]] = planner.plan(true, start)
        for contender, trajectory in played.items():
            trajectories[contender].append(trajectory)
        steps += len(played["agent"].actions)
        if episodes is None and count >= FEWEST_EPISODES and steps >= ENOUGH_STEPS:
            break
    judged_by = learned if true is None else true
    return Evaluation(dict(trajectories), next(iter(baselines)), names, judged_by)
