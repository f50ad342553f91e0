"""Where questions come from, and which one is worth asking."""

import json
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import entr

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import TYPICAL_DIFFERENCE
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.likelihood import Differences, bradley_terry
from maple_gym.preferences.prior import Particles

TRAJECTORIES = 200  # as in the paper
MOST_PAIRS = 1000  # of the user's trajectories
NOTICEABLE = 0.25 * TYPICAL_DIFFERENCE  # two trajectories must differ this much in some concept

Pool = dict[frozenset[str], Query]  # by `identity`


def task_queries(task: Task, rng: np.random.Generator) -> Pool:
    """Pairs of the task's alternatives from one start: the planner's, or else rollouts."""
    pool: Pool = {}
    found = 0
    for _ in range(TRAJECTORIES):
        alternatives = task.alternatives(task.random_start(rng), rng)
        distinct = {one.actions.tobytes(): one for one in alternatives}.values()
        pool |= _noticeable(combinations(distinct, 2))
        found += len(distinct) if len(distinct) > 1 else 0
        if found >= TRAJECTORIES:
            break
    return pool


def supplied_queries(trajectories: Sequence[Trajectory], rng: np.random.Generator) -> Pool:
    """Each meets those that share its start or, if none does, all the others.

    Where that makes too many pairs, they are drawn at random.
    """
    distinct = list({trajectory.fingerprint: trajectory for trajectory in trajectories}.values())
    by_start: dict[str, list[Trajectory]] = {}
    for trajectory in distinct:
        by_start.setdefault(json.dumps(trajectory.start, sort_keys=True), []).append(trajectory)
    meetings = [
        (one, group if len(group) > 1 else distinct) for group in by_start.values() for one in group
    ]
    if sum(len(others) - 1 for _, others in meetings) <= 2 * MOST_PAIRS:
        return _noticeable((one, other) for one, others in meetings for other in others)
    drawn = (meetings[index] for index in rng.integers(len(meetings), size=MOST_PAIRS))
    return _noticeable((one, others[rng.integers(len(others))]) for one, others in drawn)


def identity(query: Query) -> frozenset[str]:
    """The same for the same two trajectories, in either order, saved or not."""
    return frozenset((query.first.fingerprint, query.second.fingerprint))


def information_gain(differences: Differences, people: Particles) -> Floats:
    """(queries,) The mutual information of the answer and the person, in nats (Bıyık et al. 2019).

    It is high where plausible people disagree and each is sure, so it prefers easy questions.
    """
    first = bradley_terry(differences.margins(people.weights), people.beta)
    return _entropy(first.mean(axis=0)) - _entropy(first).mean(axis=0)


def _noticeable(pairs: Iterable[tuple[Trajectory, Trajectory]]) -> Pool:
    queries = (Query(a, b) for a, b in pairs if np.abs(a.concepts - b.concepts).max() > NOTICEABLE)
    return {identity(query): query for query in queries}


def _entropy(probability: Floats) -> Floats:
    return entr(probability) + entr(1 - probability)
