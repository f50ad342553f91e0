"""Stage 2: the semi-supervised EM, in logarithms.

`members` are responsibilities, (components, items). The first component is the main one, and the
last is uniform noise. The items' statistics are an (items, statistics) array, sparse or not.
"""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import entr, softmax

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError, check_choice
from maple_gym.hints.families import Family

Noise = Literal["learned", "uniform"]
MOST_ITERATIONS, SETTLED = 100, 1e-4  # the second is the mean change in a responsibility
MOST_KINDS, TRIES, SEARCHED = 8, 4, 1000  # the last is of items, among which kinds are looked for
MISLEADING = 0.05  # the prior chance that the hint says nothing true
TINY = 1e-12


@dataclass(frozen=True)
class Mixture:
    """What the main component may be.

    Attributes:
        chances: (candidates,)
        members: (candidates, items) Each item's responsibility, if that candidate is right.
        totals: (candidates, statistics) Our own data's, and the members' by their responsibility.
    """

    chances: Floats
    members: Floats
    totals: Floats

    @property
    def trust(self) -> Floats:
        """(items,) The chance that each comes from the main component."""
        return self.chances @ self.members


def fit_mixture(
    family: Family,
    own: Floats,
    items: Any,
    priors: Floats | None = None,
    noise: Noise = "learned",
    seed: int = 0,
) -> Mixture:
    """Estimate the component that the data with the total statistics `own` came from.

    Args:
        priors: (items,) The chance that each belongs to it, from a hint. By default ½.
        noise: What the other items are. "uniform" is the slides' model, with one candidate.
    """
    check_choice("noise", noise, get_args(Noise))
    count = items.shape[0]
    priors = np.full(count, 0.5) if priors is None else np.asarray(priors, np.float64)
    if priors.shape != (count,) or not ((priors >= 0) & (priors <= 1)).all():
        raise InputError(f"priors must be {count} chances, one for each item.")
    priors = priors.clip(TINY, 1 - TINY)
    chances: Floats = np.ones(1)
    members: Floats
    if count == 0:
        members = np.zeros((1, 0))
    elif noise == "uniform":  # it starts from our own data alone
        start = np.array([np.zeros(count), np.ones(count)])
        members = _converged(family, items, start, own, priors)[:1]
    else:
        chances, members = _candidates(family, own, items, priors, np.random.default_rng(seed))
    return Mixture(chances, members, own + members @ items)


def _candidates(
    family: Family, own: Floats, items: Any, priors: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The EM is started with each kind of item as the main one, and the rest as the noise.

    Every start is a local optimum. Choosing by likelihood would count the hint once for each item,
    and let it overrule any amount of our own data. So it counts once: ours is like an item in
    proportion to its odds, which are the Bradley–Terry model's exp(f). A last candidate has no
    members.
    """
    kinds = _kinds(family, items, rng)
    starts = (np.vstack([kinds[k], np.delete(kinds, k, axis=0)]) for k in range(len(kinds) - 1))
    members = [_converged(family, items, start, own, priors)[0] for start in starts]
    odds = priors / (1 - priors)
    like = kinds @ ((1 - MISLEADING) * odds / odds.sum() + MISLEADING / len(odds))
    before = np.append(like[:-1], like[-1] + 1 / len(odds))  # a new kind counts as one item
    theirs = np.vstack([kinds[:-1] @ items, 0 * own])
    evidence = family.log_evidence(theirs + own) - family.log_evidence(theirs)
    return softmax(np.log(before + TINY) + evidence), np.vstack([*members, 0 * priors])


def _kinds(family: Family, items: Any, rng: np.random.Generator) -> Floats:
    """Members, with one more kind for as long as that raises the evidence."""
    some = items[rng.permutation(items.shape[0])[:SEARCHED]]
    best = _converged(family, some, np.outer([0.99, 0.01], np.ones(some.shape[0])))
    while len(best) <= min(MOST_KINDS, some.shape[0]):
        rivals = [_converged(family, some, _split(family, some, best, rng)) for _ in range(TRIES)]
        if (winner := max([best, *rivals], key=lambda one: _bound(family, some, one))) is best:
            break
        best = winner
    scores = _log_likelihoods(family, items, best @ some) + _log_shares(best)
    return _converged(family, items, softmax(scores, axis=0))


def _split(family: Family, items: Any, members: Floats, rng: np.random.Generator) -> Floats:
    """A new kind takes the quarter of the items that are most like one that fits badly."""
    alone = items.toarray() if hasattr(items, "toarray") else items
    now = _log_likelihoods(family, items, members @ items).max(axis=0)
    misfits = (family.log_evidence(alone) - now).argsort().argsort() + 1.0
    founder = alone[rng.choice(len(now), p=misfits**4 / (misfits**4).sum())]
    blend = founder + (members @ items).sum(axis=0) / len(now)
    gains = items @ family.log_terms(blend[None])[0] - now
    joins = gains >= np.quantile(gains, 0.75)
    return np.vstack([joins, members * ~joins])


def _converged(
    family: Family, items: Any, members: Floats, own: Any = 0, priors: Floats | None = None
) -> Floats:
    """Without `priors`, the first component is one like any other."""
    for _ in range(MOST_ITERATIONS):
        totals = members @ items
        totals[0] += own
        before = _log_shares(members)
        if priors is not None:
            before = np.vstack([np.log(priors), np.log1p(-priors) + _log_shares(members[1:])])
        members, last = softmax(_log_likelihoods(family, items, totals) + before, axis=0), members
        if np.abs(members - last).mean() < SETTLED:
            break
    return members


def _log_likelihoods(family: Family, items: Any, totals: Floats) -> Floats:
    terms = np.vstack([family.log_terms(totals[:-1]), family.noise])
    return np.ascontiguousarray((items @ terms.T).T)


def _log_shares(members: Floats) -> Floats:
    sizes = members.sum(axis=1, keepdims=True) + TINY
    return np.log(sizes / sizes.sum())


def _bound(family: Family, items: Any, members: Floats) -> float:
    """On the evidence, with Schwarz's penalty for each component's share."""
    totals = members @ items
    data = family.log_evidence(totals[:-1]).sum() + totals[-1] @ family.noise
    labels = (members * _log_shares(members) + entr(members)).sum()
    return float(data + labels - len(members) / 2 * np.log(members.shape[1] + 1))
