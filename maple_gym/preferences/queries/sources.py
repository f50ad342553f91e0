"""Query sources, which supply the trajectories that questions are made of."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NoReturn, Protocol, runtime_checkable

import numpy as np

from maple_gym.core.capabilities import Plannable, Playable, plans_quickly, supports
from maple_gym.core.concept import sample_weights
from maple_gym.core.errors import InputError
from maple_gym.core.random_policies import random_walks
from maple_gym.core.trajectory import Trajectory, distinct
from maple_gym.preferences.added import ExtendedTask
from maple_gym.preferences.pairs import Belief
from maple_gym.preferences.queries.pool import task_pool

Groups = Sequence[Sequence[Trajectory]]  # the trajectories of each share a start
PLANNED_STARTS = 4  # for each question; a slow planner has one at every fourth question
PLANNED_WEIGHTS = 64  # of each kind, for which new trajectories are planned


def _no_agent() -> NoReturn:
    raise InputError("This query source needs an agent's episodes, which only a deep method has.")


@dataclass(frozen=True)
class QueryContext:
    """All that a query source may see.

    Attributes:
        asked: How many questions have been asked so far.
        play: In a deep method, it returns new episodes of the agent, enough for this round.
        earlier: In a deep method, what the source returned in the last round.
    """

    task: Playable
    belief: Belief
    rng: np.random.Generator
    asked: int
    play: Callable[[], Groups] = _no_agent
    earlier: Groups = ()


@runtime_checkable
class QuerySource(Protocol):
    """A supply of trajectories, for Bayesian and deep methods alike."""

    def __call__(self, context: QueryContext, /) -> Groups:
        """Return groups of trajectories. A question compares two of one group."""


def fixed_pool(context: QueryContext) -> Groups:
    return task_pool(context.task).groups


def pool_and_plans(context: QueryContext) -> Groups:
    """Add new plans to the pool, half for the posterior's weights and half for random ones.

    Plans for the posterior alone soon come to look the same.
    """
    task, rng, pool = context.task, context.rng, fixed_pool(context)
    is_due = plans_quickly(task) or (context.asked + 1) % PLANNED_STARTS == 0
    if not (is_due and supports(task, Plannable)) or isinstance(task, ExtendedTask):
        return pool
    kinds = (getattr(context.belief, "samples", None), None)  # an ensemble has no weights
    weights = np.vstack([sample_weights(task.concepts, PLANNED_WEIGHTS, rng, k) for k in kinds])
    starts = (task.random_start(rng) for _ in range(PLANNED_STARTS if plans_quickly(task) else 1))
    return [*pool, *(distinct(task.alternatives(start, rng, weights)) for start in starts)]


def offline_episodes(context: QueryContext) -> Groups:
    return context.earlier or pool_and_random_walks(context.task, context.rng)


def latest_episodes(context: QueryContext) -> Groups:
    return context.play()


def all_episodes(context: QueryContext) -> Groups:
    return [*context.earlier, *context.play()]


def pool_and_random_walks(task: Playable, rng: np.random.Generator) -> Groups:
    """Add random walks to each start of the pool, to show steps that no planner takes."""
    with closing(task.fresh_env()) as env:
        groups = task_pool(task).groups
        return [[*group, *random_walks(env, group[0].start, rng)] for group in groups]
