"""Which question is worth asking."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.inference.likelihoods import Differences
from maple_gym.preferences.inference.posterior import Belief
from maple_gym.preferences.inference.threads import one_thread
from maple_gym.preferences.methods import Rule
from maple_gym.preferences.queries.pool import Pool

T = TypeVar("T")
# Of the (choices, queries, particles) probabilities, and each particle's (targets, particles)
# answers to other questions.
Acquisition = Callable[[Floats, Floats], Floats]

# All pairs are scored roughly, and ever fewer ever better, as (pairs, particles, targets).
ROUNDS = ((None, 32, 8), (1024, 128, 32), (128, 1024, 128))
BLOCK = 32_768  # pairs × particles at a time, which keeps the arrays in the processor's cache
SAMPLES = 256  # particles, for the rules that weigh whole trajectories
PATIENCE = 3  # a question's worth is multiplied by its chance of a choice, to this power


def variance_ratio(chances: Floats, targets: Floats) -> Floats:
    """One less the probability of the likeliest answer.

    The paper prints the expectation outside the maximum. That seeks the pairs which every sample
    calls a tie, and does worse than random; its definition of the ratio is followed here.
    """
    return 1 - _mean(chances).max(axis=0)


def information_gain(chances: Floats, targets: Floats) -> Floats:
    """The mean mutual information, in nats, of the answer and the person's other preferences.

    What an answer tells only of the person's habits, such as how often they skip, counts for
    nothing.
    """
    answer, target = _mean(chances)[..., None], targets.mean(axis=1)
    both = chances @ targets.T / targets.shape[1]  # (choices, queries, targets)
    joint = _entropy(both) + _entropy((answer - both).clip(0))
    return (_entropy(answer) + _entropy(np.stack([target, 1 - target])) - joint).mean(axis=1)


def considerate_gain(chances: Floats, targets: Floats) -> Floats:
    """A skip tells something too, but people who cannot choose give up."""
    chosen = _mean(chances[:2]).sum(axis=0)
    return information_gain(chances, targets) * chosen**PATIENCE


def selection_gain(pool: Pool, utilities: Floats, first: Floats) -> Floats:
    """The expected utility of selection (Viappiani and Boutilier 2010), for each pair.

    That is the worth of whichever the person picks. Starts differ in what is to be had, so it is
    measured from the best expected utility at the pair's start.

    Args:
        utilities: (trajectories, particles)
        first: (pairs, particles) The chance that the first is picked.
    """
    behind = pool.shortfalls(_mean(utilities))[pool.pairs[:, 1]]
    return _mean(first * pool.gaps(utilities)) - behind


def duel_chances(pool: Pool, utilities: Floats) -> Floats:
    """How likely each pair is to be the best trajectories of two draws from the posterior.

    Dueling posterior sampling (Novoseller et al. 2020) asks in proportion to this.
    """
    best = pool.shortfalls(utilities) == 0
    return best.mean(axis=1)[pool.pairs].prod(axis=1)


def ranked(
    pools: Sequence[Pool], rule: Rule, belief: Belief, rng: np.random.Generator
) -> Iterator[Query]:
    """Every pair of the pools, best first."""
    pairs = Differences(*map(np.concatenate, zip(*(p.differences for p in pools), strict=True)))
    count = len(pairs.concepts)
    if rule == "random" or count == 0:
        order: Ints = rng.permutation(count)
    elif rule in ("expected-utility", "posterior-sampling"):
        scores = [_by_utility(pool, rule, belief, rng) for pool in pools if len(pool)]
        order = np.argsort(-np.concatenate(scores), kind="stable")
    else:
        acquisition = considerate_gain if rule == "information" else variance_ratio
        order = _order(acquisition, pairs.rescaled(belief.ratios), belief, rng)
    firsts = np.cumsum([0, *map(len, pools)])
    for index in order:
        which = np.searchsorted(firsts, index, side="right") - 1
        yield pools[which][index - firsts[which]]


def oracle_guided(ranked: Iterator[T], answerable: Callable[[T], bool], k: int) -> T | None:
    """MAPLE's Algorithm 2: the first of the top `k` that is accepted, or else the top one."""
    top = list(islice(ranked, max(k, 1)))
    return next(filter(answerable, top[:k]), top[0]) if top else None


@one_thread
def _by_utility(pool: Pool, rule: Rule, belief: Belief, rng: np.random.Generator) -> Floats:
    people = belief.particles.some(SAMPLES)
    utilities = pool.totals.rescaled(belief.ratios).margins(people.weights)
    if rule == "posterior-sampling":  # Gumbel noise makes the order a series of draws
        return np.log(duel_chances(pool, utilities) + 1e-30) + rng.gumbel(size=len(pool))
    pairs = pool.differences.rescaled(belief.ratios)
    first, second, *_ = belief.likelihood.probabilities(pairs, people)
    return selection_gain(pool, utilities, first / (first + second))


@one_thread
def _order(
    acquisition: Acquisition, pairs: Differences, belief: Belief, rng: np.random.Generator
) -> Ints:
    order, chances = np.arange(len(pairs.concepts)), belief.likelihood.probabilities
    roughest = max(k for k, (most, *_) in enumerate(ROUNDS) if most is None or most >= len(order))
    for most, particles, targets in ROUNDS[roughest:]:
        people, best, size = belief.particles.some(particles), order[:most], BLOCK // particles
        others = pairs.rows(rng.integers(len(order), size=targets))
        likes = (others.margins(people.weights) > 0).astype(np.float32)
        blocks = (pairs.rows(best[first : first + size]) for first in range(0, len(best), size))
        scores = [acquisition(np.stack(chances(block, people)), likes) for block in blocks]
        order[:most] = best[np.argsort(-np.concatenate(scores), kind="stable")]
    return order


def _mean(chances: Floats) -> Floats:
    """Over the particles. On so short an axis a product is much faster than `mean`."""
    return chances @ np.full(chances.shape[-1], 1 / chances.shape[-1], chances.dtype)


def _entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(probabilities + np.float32(1e-30))).sum(axis=0)
