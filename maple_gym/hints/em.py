"""Stage 2 fits a mixture by semi-supervised EM, in logarithms.

`resp` holds responsibilities, (components, items). The first component is the main one, and the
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
MAX_ITERATIONS, TOLERANCE = 100, 1e-4  # the second is the mean change in a responsibility
MAX_CLUSTERS, RESTARTS, SUBSAMPLE = 8, 4, 1000  # clusters are looked for among so many items
MISLEADING = 0.05  # the prior chance that the hint says nothing true
TINY = 1e-12


@dataclass(frozen=True)
class Mixture:
    """A mixture holds the candidates for the main component, which our own data came from.

    Attributes:
        chances: Each candidate's posterior probability.
        responsibilities: Each item's if that candidate is right, as (candidates, items).
        totals: Our statistics plus the items' by responsibility, as (candidates, statistics).
    """

    chances: Floats
    responsibilities: Floats
    totals: Floats

    @property
    def trust(self) -> Floats:
        """Return the probability that each item comes from the main component."""
        return self.chances @ self.responsibilities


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
        priors: Each item's prior probability of belonging to that component. The default is ½.
        noise: What the other items are. "uniform" is the talk's model, with one candidate.
    """
    check_choice("noise", noise, get_args(Noise))
    count = items.shape[0]
    priors = np.full(count, 0.5) if priors is None else np.asarray(priors, np.float64)
    if priors.shape != (count,) or not ((priors >= 0) & (priors <= 1)).all():
        raise InputError(f"priors must be {count} chances, one for each item.")
    priors = priors.clip(TINY, 1 - TINY)
    chances: Floats = np.ones(1)
    resp: Floats = np.zeros((1, 0))
    if count and noise == "uniform":  # the main component starts from our own data alone
        start = np.array([np.zeros(count), np.ones(count)])
        resp = _run_em(family, items, start, own, priors)[:1]
    elif count:
        chances, resp = _candidates(family, own, items, priors, np.random.default_rng(seed))
    return Mixture(chances, resp, own + resp @ items)


def _candidates(
    family: Family, own: Floats, items: Any, priors: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Run the EM with each cluster as the main component, and return the chances and the fits.

    Every start is a local optimum. Choosing by likelihood would count the hint once for each item,
    and let it overrule any amount of our own data. So it counts once: ours is like an item in
    proportion to its odds, which are the Bradley–Terry model's exp(f). The last candidate is empty.
    """
    clusters = _cluster(family, items, rng)
    mains = range(len(clusters) - 1)
    starts = (np.vstack([clusters[k], np.delete(clusters, k, axis=0)]) for k in mains)
    resp = [_run_em(family, items, start, own, priors)[0] for start in starts]
    odds = priors / (1 - priors)
    like = clusters @ ((1 - MISLEADING) * odds / odds.sum() + MISLEADING / len(odds))
    prior = np.append(like[:-1], like[-1] + 1 / len(odds))  # a new cluster counts as one item
    theirs = np.vstack([clusters[:-1] @ items, 0 * own])
    evidence = family.log_evidence(theirs + own) - family.log_evidence(theirs)
    return softmax(np.log(prior + TINY) + evidence), np.vstack([*resp, 0 * priors])


def _cluster(family: Family, items: Any, rng: np.random.Generator) -> Floats:
    """Return responsibilities, adding a cluster for as long as that raises the evidence."""
    some = items[rng.permutation(items.shape[0])[:SUBSAMPLE]]
    best = _run_em(family, some, np.outer([0.99, 0.01], np.ones(some.shape[0])))
    while len(best) <= min(MAX_CLUSTERS, some.shape[0]):
        rivals = [_run_em(family, some, _split(family, some, best, rng)) for _ in range(RESTARTS)]
        if (winner := max([best, *rivals], key=lambda one: _elbo(family, some, one))) is best:
            break
        best = winner
    scores = _log_likelihoods(family, items, best @ some) + _log_weights(best)
    return _run_em(family, items, softmax(scores, axis=0))


def _split(family: Family, items: Any, resp: Floats, rng: np.random.Generator) -> Floats:
    """Give a new cluster the quarter of the items that are most like one that fits badly."""
    alone = items.toarray() if hasattr(items, "toarray") else items
    now = _log_likelihoods(family, items, resp @ items).max(axis=0)
    misfits = (family.log_evidence(alone) - now).argsort().argsort() + 1.0
    centre = alone[rng.choice(len(now), p=misfits**4 / (misfits**4).sum())]
    blend = centre + (resp @ items).sum(axis=0) / len(now)
    gains = items @ family.log_terms(blend[None])[0] - now
    joins = gains >= np.quantile(gains, 0.75)
    return np.vstack([joins, resp * ~joins])


def _run_em(
    family: Family, items: Any, resp: Floats, own: Any = 0, priors: Floats | None = None
) -> Floats:
    """Run the EM: rₖᵢ ∝ πₖᵢ p(xᵢ | θₖ), with θₖ fitted to Σᵢ rₖᵢ xᵢ, and θ₀ to `own` as well.

    π₀ᵢ is the item's prior. Without `priors`, every πₖ is the component's share of the items.
    """
    for _ in range(MAX_ITERATIONS):
        totals = resp @ items
        totals[0] += own
        prior = _log_weights(resp)
        if priors is not None:
            prior = np.vstack([np.log(priors), np.log1p(-priors) + _log_weights(resp[1:])])
        resp, last = softmax(_log_likelihoods(family, items, totals) + prior, axis=0), resp
        if np.abs(resp - last).mean() < TOLERANCE:
            break
    return resp


def _log_likelihoods(family: Family, items: Any, totals: Floats) -> Floats:
    terms = np.vstack([family.log_terms(totals[:-1]), family.noise])
    return np.ascontiguousarray((items @ terms.T).T)


def _log_weights(resp: Floats) -> Floats:
    sizes = resp.sum(axis=1, keepdims=True) + TINY
    return np.log(sizes / sizes.sum())


def _elbo(family: Family, items: Any, resp: Floats) -> float:
    """Return a lower bound on the log evidence, with the BIC's penalty for each mixing weight."""
    totals = resp @ items
    data = family.log_evidence(totals[:-1]).sum() + totals[-1] @ family.noise
    labels = (resp * _log_weights(resp) + entr(resp)).sum()
    return float(data + labels - len(resp) / 2 * np.log(resp.shape[1] + 1))
