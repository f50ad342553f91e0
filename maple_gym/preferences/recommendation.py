"""The best trajectory from one start, which is never worse than one that was seen there."""

from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import MapleError
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory, distinct

ROUNDING = 1e-4  # of scaled totals


def best_of(
    task: Task, weights: Floats, found: Sequence[Trajectory], seen: Iterable[Trajectory]
) -> Trajectory:
    """Return the best of those `found` now from one start, and of those `seen` from it before.

    One that was seen may be a mere segment, or have been saved at another place or under other
    wishes. So it counts only if it plays here as a whole episode with the same totals.
    """

    def utility(one: Trajectory) -> float:
        return float(weights @ one.concepts + one.task_reward)

    best = max(found, key=utility)
    rivals = (one for one in seen if one.start == best.start)
    better = distinct(one for one in rivals if utility(one) > utility(best) + ROUNDING)
    ranked = sorted(better, key=utility, reverse=True)
    return next((one for one in ranked if _is_whole_here(task, one)), best)


def _is_whole_here(task: Task, trajectory: Trajectory) -> bool:
    with closing(task.fresh_env()) as env:
        try:
            _, *steps = trajectory.retraced(env)
        except MapleError:  # its start or its actions do not exist here
            return False
    totals = np.sum([info["concepts"] for *_, info in steps], axis=0)
    has_ended = bool(steps) and (steps[-1][1] or steps[-1][2])
    return has_ended and np.allclose(totals, trajectory.concepts[: len(totals)], 1e-3, ROUNDING)
