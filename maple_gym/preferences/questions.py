"""Where questions come from, and which one is worth asking."""

import json
from itertools import combinations

import numpy as np
from scipy.special import entr

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import TYPICAL_DIFFERENCE, random_weights
from maple_gym.core.task import Task
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.likelihood import Differences, bradley_terry
from maple_gym.preferences.prior import Particles

TRAJECTORIES = 200  # as in the paper
PLANS_A_START = 12
NOTICEABLE = 0.25 * TYPICAL_DIFFERENCE  # two trajectories must differ this much in some concept


def planned_queries(task: Task, rng: np.random.Generator) -> dict[frozenset[str], Query]:
    """Pairs of trajectories from one start, each the best for somebody, by `identity`."""
    queries: dict[frozenset[str], Query] = {}
    found = 0
    for _ in range(TRAJECTORIES):
        start = task.random_start(rng)
        plans = (task.plan(random_weights(task.concepts, rng), start) for _ in range(PLANS_A_START))
        distinct = {plan.actions.tobytes(): plan for plan in plans}.values()
        for first, second in combinations(distinct, 2):
            if np.abs(first.concepts - second.concepts).max() > NOTICEABLE:
                query = Query(first, second)
                queries[identity(query)] = query
        found += len(distinct) if len(distinct) > 1 else 0
        if found >= TRAJECTORIES:
            break
    return queries


def identity(query: Query) -> frozenset[str]:
    """The same for the same two trajectories, in either order, saved or not."""
    pair = (query.first, query.second)
    return frozenset(json.dumps([t.start, t.actions.tolist()], sort_keys=True) for t in pair)


def information_gain(differences: Differences, people: Particles) -> Floats:
    """(queries,) The mutual information of the answer and the person, in nats (Bıyık et al. 2019).

    It is high where plausible people disagree and each is sure, so it prefers easy questions.
    """
    first = bradley_terry(differences.margins(people.weights), people.beta)
    return _entropy(first.mean(axis=0)) - _entropy(first).mean(axis=0)


def _entropy(probability: Floats) -> Floats:
    return entr(probability) + entr(1 - probability)
