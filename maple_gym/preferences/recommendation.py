"""The best trajectory from one start, which is never worse than one that was seen there."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, plans_quickly, supports
from maple_gym.core.errors import InputError, MapleError
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start, Trajectory, distinct
from maple_gym.preferences.added import with_totals
from maple_gym.preferences.queries.pool import Pool

ROUNDING = 1e-4  # of scaled totals


def best_trajectory(
    task: Task, weights: Floats, start: Start | None, pool: Pool, seen: Sequence[Trajectory]
) -> Trajectory:
    """Return a plan where that is quick, and else the best of the alternatives and those `seen`.

    One that was seen may be a mere segment, or have been saved at another place or under other
    wishes. So it counts only if it plays here as a whole episode with the same totals.
    """
    rng = np.random.default_rng(0)
    if start is None and pool.groups:
        found = max(pool.groups, key=len)
    elif supports(task, Playable):
        found = task.alternatives(task.random_start(rng) if start is None else start, rng)
    elif not (found := [one for one in pool.trajectories if one.start == start]):
        raise InputError(f"No trajectory of {task.id} has the start {start!r}.")
    if plans_quickly(task):
        return task.plan(weights, found[0].start)

    def utility(one: Trajectory) -> float:
        return float(weights @ one.concepts + one.task_reward)

    best = max(found, key=utility)
    rivals = with_totals(task, (t for t in (*seen, *pool.trajectories) if t.start == best.start))
    better = distinct(one for one in rivals if utility(one) > utility(best) + ROUNDING)
    ranked = sorted(better, key=utility, reverse=True)
    return next((one for one in ranked if _is_whole_here(task, one)), best)


def _is_whole_here(task: Task, trajectory: Trajectory) -> bool:
    if not supports(task, Playable):
        return True
    with closing(task.fresh_env()) as env:
        try:
            _, *steps = trajectory.replay_steps(env)
        except MapleError:  # its start or its actions do not exist here
            return False
    totals = np.sum([info["concepts"] for *_, info in steps], axis=0)
    has_ended = bool(steps) and (steps[-1][1] or steps[-1][2])
    return has_ended and np.allclose(totals, trajectory.concepts[: len(totals)], 1e-3, ROUNDING)
