"""How an agent does on starts that it never trained on, beside the planner and the baselines."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from maple_gym.agents import policy_of
from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import (
    Plannable,
    PlannerKind,
    Playable,
    plans_quickly,
    require,
    supports,
)
from maple_gym.core.concept import Weights
from maple_gym.core.errors import check_count
from maple_gym.core.rollout import rollout
from maple_gym.core.stack import task_of
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.added import parts

STARTS, STARTS_IF_SLOW = 500, 30  # the second is for a task whose planner is slow
# What a report calls the plans for the learned weights and for the true ones.
PLANNER_NAMES: dict[PlannerKind, tuple[str, str]] = {
    "exact": ("planner", "best possible"),
    "expected": ("planner", "planner, true"),
    "hindsight": ("hindsight", "hindsight, true"),
}
FEWEST_EPISODES, ENOUGH_STEPS = 20, 30_000


@dataclass(frozen=True)
class Evaluation:
    """Each contender's trajectories from the same starts, and the weights that judge them."""

    trajectories: dict[str, list[Trajectory]]
    baseline: str  # the contender to beat
    judged_by: Weights

    def costs(self, contender: str) -> Floats:
        return np.array([-t.utility(self.judged_by) for t in self.trajectories[contender]])

    def summary(self) -> dict[str, dict[str, float]]:
        """Each contender's share of successes where there is a goal, mean cost, and measures."""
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


def planner_names(task: Task) -> tuple[str, ...]:
    """Return the task's `PLANNER_NAMES`, or nothing if it has no planner."""
    return PLANNER_NAMES[task.planner_kind] if supports(task, Plannable) else ()


def evaluate(
    agent: Any,
    env: gym.Env[Any, Any],
    learned: Weights,
    true: Weights | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """The planner uses the `learned` weights, as the agent did. The `true` ones judge, if known.

    It draws `episodes` starts and drops repeats: by default the task's number, or fewer where they
    are long.
    """
    if episodes is not None:
        check_count("episodes", episodes, 1)
    task, rng = task_of(env), np.random.default_rng(seed)
    planners = planner_names(task)
    usual = STARTS_IF_SLOW if planners and not plans_quickly(parts(task)[0]) else STARTS
    drawn = (task.random_start(rng) for _ in range(episodes or usual))
    policy, steps = policy_of(agent, env), 0
    trajectories: dict[str, list[Trajectory]] = defaultdict(list)
    for count, start in enumerate({repr(start): start for start in drawn}.values(), start=1):
        played = {"agent": rollout(env, policy, start)}
        if planners:
            played[planners[0]] = task.plan(learned, start)
        played |= (baselines := task.baselines(start))
        if planners and true is not None:
            played[planners[1]] = task.plan(true, start)
        for contender, trajectory in played.items():
            trajectories[contender].append(trajectory)
        steps += len(played["agent"].actions)
        if episodes is None and count >= FEWEST_EPISODES and steps >= ENOUGH_STEPS:
            break
    return Evaluation(dict(trajectories), next(iter(baselines)), learned if true is None else true)
