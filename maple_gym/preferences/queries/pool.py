"""Pools of candidate questions: trajectories, grouped by start, and their pairs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.capabilities import Playable, supports
from maple_gym.core.concept import TYPICAL_DIFFERENCE
from maple_gym.core.errors import InputError
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory, by_start, distinct
from maple_gym.preferences.added import ExtendedTask
from maple_gym.preferences.pairs import Differences, Pairs

TRAJECTORIES = 200  # as in the paper
MOST_PAIRS = 20_000  # which is all those of 200 trajectories; of more, they are drawn at random
NOTICEABLE = 0.25 * TYPICAL_DIFFERENCE  # two trajectories must differ this much in some concept


class Pool(Pairs):
    """The pairs within each group of trajectories, less those that look alike unless `keep_alike`.

    Attributes:
        totals: Each trajectory's concepts and task reward.
        firsts: (groups,) Where each group begins among the trajectories.
    """

    def __init__(
        self, groups: Iterable[Sequence[Trajectory]], concepts: int, keep_alike: bool = False
    ) -> None:
        self.groups = [group for group in groups if len(group) > 1]
        trajectories = [trajectory for group in self.groups for trajectory in group]
        self.totals = Differences.totals_of(trajectories, concepts)
        sizes = np.array([len(group) for group in self.groups], np.int64)
        self.firsts = np.cumsum(sizes) - sizes
        pairs = _pairs(self.firsts, sizes)
        first, second = np.column_stack(self.totals)[pairs.T]
        # People are shown three significant digits.
        least = np.maximum(NOTICEABLE, np.maximum(np.abs(first), np.abs(second)) / 100)
        kept = (np.abs(first - second) > least)[:, :-1].any(axis=1) | keep_alike
        gaps = (first - second)[kept]
        super().__init__(trajectories, pairs[kept], Differences(gaps[:, :-1], gaps[:, -1]))

    def shortfalls(self, values: Floats) -> Floats:
        """Return (trajectories, ...) how far each one's value is below the best of its group."""
        best = np.maximum.reduceat(values, self.firsts)
        return np.repeat(best, [len(group) for group in self.groups], axis=0) - values

    def regret(self, samples: Floats, weights: Floats) -> float:
        """Return the loss, expected over `samples`, of taking each group's best for `weights`.

        It is a share of the loss of a random choice, and is 0 where nothing is at stake.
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
    """Return the paper's D_τ, a pool of the task's alternatives that all its learners share."""
    if isinstance(task, ExtendedTask):
        return Pool(map(task.scored, task_pool(task.base).groups), len(task.concepts))
    if not supports(task, Playable):
        raise InputError(
            f"{task.id} has no environment to draw trajectories from. Give a learner its "
            "trajectories, and a simulated teacher its pool."
        )
    return draw_pool(task, np.random.default_rng(0))


def draw_pool(task: Playable, rng: np.random.Generator) -> Pool:
    found = 0
    groups: list[list[Trajectory]] = []
    while found < TRAJECTORIES and len(groups) < TRAJECTORIES:
        groups.append(distinct(task.alternatives(task.random_start(rng), rng)))
        found += len(groups[-1]) if len(groups[-1]) > 1 else 0
    return Pool(groups, len(task.concepts))


def draw_unrelated(task: Playable, rng: np.random.Generator) -> Pool:
    """Draw the paper's own pool, which pairs single trajectories from different starts."""
    starts = {repr(start): start for start in (task.random_start(rng) for _ in range(TRAJECTORIES))}
    groups = (task.alternatives(start, rng) for start in starts.values())
    return Pool([[group[rng.integers(len(group))] for group in groups]], len(task.concepts))


def supplied_pool(trajectories: Sequence[Trajectory]) -> Pool:
    """Pair trajectories that share a start, and pair with each other those that share none."""
    groups = by_start(trajectories)
    lone = [group[0] for group in groups if len(group) == 1]
    groups = [distinct(trajectories)] if len(lone) == 1 else [*groups, lone]
    return Pool(groups, len(trajectories[0].concepts))


def _pairs(firsts: Ints, sizes: Ints) -> Ints:
    """Return (pairs, 2) indices within each group. Only those that are drawn are ever listed."""
    counts = sizes * (sizes - 1) // 2
    ends, total = np.cumsum(counts), int(counts.sum())
    rng = np.random.default_rng(0)
    drawn = np.arange(total) if total <= MOST_PAIRS else rng.choice(total, MOST_PAIRS, False)
    group = np.searchsorted(ends, drawn, side="right")
    rank = drawn - (ends - counts)[group]  # in the order (1, 0), (2, 0), (2, 1), (3, 0), ...
    later = ((1 + np.sqrt(1 + 8 * rank)) // 2).astype(np.int64)
    return np.column_stack([rank - later * (later - 1) // 2, later]) + firsts[group, None]
