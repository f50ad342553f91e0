"""Where questions come from: trajectories, grouped by start, and the pairs worth showing."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.capabilities import Plannable, plans_quickly, supports
from maple_gym.core.concept import TYPICAL_DIFFERENCE, some_weights
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory, by_start, distinct
from maple_gym.preferences.added import ExtendedTask
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.inference.likelihoods import Differences

TRAJECTORIES = 200  # as in the paper
MOST_PAIRS = 20_000  # which is all those of 200 trajectories; of more, they are drawn at random
NOTICEABLE = 0.25 * TYPICAL_DIFFERENCE  # two trajectories must differ this much in some concept
PEOPLE = 64  # of each kind, for whom new trajectories are proposed


class Pool:
    """Each trajectory meets the others of its group, unless they look the same.

    Attributes:
        totals: Of each trajectory.
        firsts: (groups,) Where each group begins among the trajectories.
        pairs: (pairs, 2) Indices of trajectories.
        differences: Of each pair.
    """

    def __init__(self, groups: Iterable[Sequence[Trajectory]], concepts: int) -> None:
        self.groups = [group for group in groups if len(group) > 1]
        self.trajectories = [trajectory for group in self.groups for trajectory in group]
        self.totals = Differences.from_nothing(self.trajectories, concepts)
        sizes = np.array([len(group) for group in self.groups], np.int64)
        self.firsts = np.cumsum(sizes) - sizes
        pairs = _pairs(self.firsts, sizes)
        first, second = np.column_stack(self.totals)[pairs.T]
        # People are shown three significant digits.
        least = np.maximum(NOTICEABLE, np.maximum(np.abs(first), np.abs(second)) / 100)
        differ = (np.abs(first - second) > least)[:, :-1].any(axis=1)
        self.pairs, gaps = pairs[differ], (first - second)[differ]
        self.differences = Differences(gaps[:, :-1], gaps[:, -1])

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Query:
        first, second = self.pairs[index]
        return Query(self.trajectories[first], self.trajectories[second])

    def gaps(self, values: Floats) -> Floats:
        """(pairs, ...) The first's value less the second's, from each trajectory's."""
        return values[self.pairs[:, 0]] - values[self.pairs[:, 1]]

    def shortfalls(self, values: Floats) -> Floats:
        """(trajectories, ...) How far each one's value is below the best of its group."""
        best = np.maximum.reduceat(values, self.firsts)
        return np.repeat(best, [len(group) for group in self.groups], axis=0) - values

    def regret(self, samples: Floats, weights: Floats) -> float:
        """What people with these `samples` lose if each group's best for `weights` is taken.

        It is a share of what they lose by a random choice, which is 0 where nothing is at stake.
        """
        if not self.groups:
            return 0.0
        utilities, ours = self.totals.margins(samples.T), self.totals.margins(weights)
        best = np.maximum.reduceat(utilities, self.firsts).mean(axis=1).sum()
        means = np.split(utilities.mean(axis=1), self.firsts[1:])
        picks = (group.argmax() for group in np.split(ours, self.firsts[1:]))
        taken = sum(group[pick] for group, pick in zip(means, picks, strict=True))
        at_stake = best - sum(group.mean() for group in means)
        return float((best - taken) / at_stake) if at_stake > 0 else 0.0


@lru_cache(maxsize=4)
def task_pool(task: Task) -> Pool:
    """The paper's D_τ: the task's alternatives. Every learner and teacher of a task shares it."""
    if isinstance(task, ExtendedTask):
        return Pool(map(task.scored, task_pool(task.base).groups), len(task.concepts))
    return draw_pool(task, np.random.default_rng(0))


def draw_pool(task: Task, rng: np.random.Generator) -> Pool:
    found = 0
    groups: list[list[Trajectory]] = []
    while found < TRAJECTORIES and len(groups) < TRAJECTORIES:
        groups.append(distinct(task.alternatives(task.random_start(rng), rng)))
        found += len(groups[-1]) if len(groups[-1]) > 1 else 0
    return Pool(groups, len(task.concepts))


def draw_unrelated(task: Task, rng: np.random.Generator) -> Pool:
    """As in the paper: one trajectory from each of many starts, and each meets all the others."""
    starts = {repr(start): start for start in (task.random_start(rng) for _ in range(TRAJECTORIES))}
    groups = (task.alternatives(start, rng) for start in starts.values())
    return Pool([[group[rng.integers(len(group))] for group in groups]], len(task.concepts))


def proposals(task: Task, asked: int, plausible: Floats, rng: np.random.Generator) -> Pool:
    """New plans for the next question, half for `plausible` weights and half for anybody's.

    The plans of plausible people alone soon come to look the same.
    """
    is_due = supports(task, Plannable) and not isinstance(task, ExtendedTask) and asked % 4 == 3
    starts = 4 if plans_quickly(task) else int(is_due)
    kinds = (some_weights(task.concepts, PEOPLE, rng, kind) for kind in (plausible, None))
    people = np.vstack(list(kinds))
    groups = (task.alternatives(task.random_start(rng), rng, people) for _ in range(starts))
    return Pool(map(distinct, groups), len(task.concepts))


def supplied_pool(trajectories: Sequence[Trajectory]) -> Pool:
    """Each meets those that share its start. Those that share none meet each other."""
    groups = by_start(trajectories)
    lone = [group[0] for group in groups if len(group) == 1]
    groups = [distinct(trajectories)] if len(lone) == 1 else [*groups, lone]
    return Pool(groups, len(trajectories[0].concepts))


def _pairs(firsts: Ints, sizes: Ints) -> Ints:
    """(pairs, 2) Within each group. Only those that are drawn are ever listed."""
    counts = sizes * (sizes - 1) // 2
    ends, total = np.cumsum(counts), int(counts.sum())
    rng = np.random.default_rng(0)
    drawn = np.arange(total) if total <= MOST_PAIRS else rng.choice(total, MOST_PAIRS, False)
    group = np.searchsorted(ends, drawn, side="right")
    rank = drawn - (ends - counts)[group]  # in the order (1, 0), (2, 0), (2, 1), (3, 0), ...
    later = ((1 + np.sqrt(1 + 8 * rank)) // 2).astype(np.int64)
    return np.column_stack([rank - later * (later - 1) // 2, later]) + firsts[group, None]
