"""Query rules, which score how much each candidate question is worth asking."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.errors import InputError
from maple_gym.preferences.pairs import Belief
from maple_gym.preferences.queries.pool import Pool
from maple_gym.preferences.threads import one_thread

# It takes the (choices, pairs, samples) probabilities of answers, and each sample's
# (targets, samples) preferences on other pairs.
Acquisition = Callable[[Floats, Floats], Floats]

# All pairs are scored roughly, and ever fewer ever better, as (pairs, samples, targets).
ROUNDS = ((None, 32, 8), (1024, 128, 32), (128, 1024, 128))
BLOCK = 32_768  # pairs × samples at a time, which keeps the arrays in the processor's cache
SAMPLES = 256  # for the rules that score every pair once
PATIENCE = 3  # a question's worth is multiplied by its chance of a choice, to this power


@runtime_checkable
class QueryRule(Protocol):
    """A way to choose among candidate questions, for Bayesian and deep methods alike."""

    def __call__(self, candidates: Pool, belief: Belief, rng: np.random.Generator, /) -> Floats:
        """Return one score for each pair. The highest is asked first."""


@one_thread
def rank(rule: QueryRule, candidates: Pool, belief: Belief, rng: np.random.Generator) -> Ints:
    """Return the candidates' indices, best first."""
    scores = np.asarray(rule(candidates, belief, rng) if len(candidates) else [], np.float64)
    if scores.shape != (len(candidates),) or np.isnan(scores).any():
        raise InputError(
            f"A query rule must give one number for each of the {len(candidates)} candidates, and "
            f"no NaN. This gave the shape {scores.shape}."
        )
    return np.argsort(-scores, kind="stable")


def random(candidates: Pool, belief: Belief, rng: np.random.Generator) -> Floats:
    return _scores_for(rng.permutation(len(candidates)))


def disagreement(candidates: Pool, belief: Belief, rng: np.random.Generator) -> Floats:
    """Score by the variance of P(first) over the samples (Christiano et al. 2017)."""
    return belief.probabilities(candidates, SAMPLES)[0].var(axis=-1)


def information(candidates: Pool, belief: Belief, rng: np.random.Generator) -> Floats:
    """Score by P(a choice)³ meanₖ I(answer; zₖ), where zₖ is the preference on another pair.

    A skip is informative too, but a person who often cannot choose gives up.
    """

    def gain(chances: Floats, targets: Floats) -> Floats:
        return mutual_information(chances, targets) * _mean(chances[:2]).sum(axis=0) ** PATIENCE

    return _coarse_to_fine(gain, candidates, belief, rng)


def variance_ratio(candidates: Pool, belief: Belief, rng: np.random.Generator) -> Floats:
    """Score by 1 − maxₐ E[P(a)], over the answers a.

    MAPLE's paper prints the expectation outside the maximum. That seeks the pairs which every
    sample calls a tie, and does worse than random, so its definition in words is followed here.
    """
    return _coarse_to_fine(lambda p, _: 1 - _mean(p).max(axis=0), candidates, belief, rng)


def expected_utility(candidates: Pool, belief: Belief, rng: np.random.Generator) -> Floats:
    """Score by E[Σₐ P(a) U(a)] − max E[U], the expected utility of selection.

    Starts differ in what can be had, so the maximum is over the pair's start (after Viappiani and
    Boutilier 2010).
    """
    utilities = belief.utilities(candidates.trajectories, SAMPLES)
    first, second, *_ = belief.probabilities(candidates, SAMPLES)
    behind = candidates.shortfalls(_mean(utilities))[candidates.indices[:, 1]]
    return _mean(first / (first + second) * candidates.gaps(utilities)) - behind


def posterior_sampling(candidates: Pool, belief: Belief, rng: np.random.Generator) -> Floats:
    """Draw pairs as often as they are the favourites of two samples (Novoseller et al. 2020)."""
    is_best = candidates.shortfalls(belief.utilities(candidates.trajectories, SAMPLES)) == 0
    chances = is_best.mean(axis=1)[candidates.indices].prod(axis=1)
    return np.log(chances + 1e-30) + rng.gumbel(size=len(chances))  # sorting these draws in turn


def mutual_information(chances: Floats, targets: Floats) -> Floats:
    """Return meanₖ H(answer) + H(zₖ) − H(answer, zₖ) in nats, as an `Acquisition`.

    What an answer tells only of the person's traits, such as how often they skip, does not count.
    """
    answer, target = _mean(chances)[..., None], targets.mean(axis=1)
    both = chances @ targets.T / targets.shape[1]  # (choices, pairs, targets)
    joint = _entropy(both) + _entropy((answer - both).clip(0))
    return (_entropy(answer) + _entropy(np.stack([target, 1 - target])) - joint).mean(axis=1)


def _coarse_to_fine(
    acquisition: Acquisition, pairs: Pool, belief: Belief, rng: np.random.Generator
) -> Floats:
    order = np.arange(len(pairs))
    roughest = max(k for k, (most, *_) in enumerate(ROUNDS) if most is None or most >= len(order))
    for most, samples, targets in ROUNDS[roughest:]:
        best, size = order[:most], BLOCK // samples
        others = pairs.rows(rng.integers(len(order), size=targets))
        likes = (belief.margins(others, samples) > 0).astype(np.float32)
        blocks = (pairs.rows(best[first : first + size]) for first in range(0, len(best), size))
        scores = [acquisition(belief.probabilities(block, samples), likes) for block in blocks]
        order[:most] = best[np.argsort(-np.concatenate(scores), kind="stable")]
    return _scores_for(order)


def _scores_for(order: Ints) -> Floats:
    return -np.argsort(order).astype(np.float64)


def _mean(chances: Floats) -> Floats:
    """Average over the samples. On so short an axis a product is much faster than `mean`."""
    return chances @ np.full(chances.shape[-1], 1 / chances.shape[-1], chances.dtype)


def _entropy(probabilities: Floats) -> Floats:
    return -(probabilities * np.log(probabilities + np.float32(1e-30))).sum(axis=0)
