"""Stage 1 turns a language model's judgements of pairs into a prior for each history."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from maple_gym.core.arrays import Floats, Ints
from maple_gym.language import LanguageModel
from maple_gym.preferences.pairs import bradley_terry

FIRST_WINS = {"first": 1.0, "second": 0.0, "cannot tell": 0.5}
RIDGE = 0.1  # without it, a history that wins every time would have an infinite score


def hint_priors(
    hint: str,
    descriptions: Sequence[str],
    model: LanguageModel,
    *,
    background: str = "",
    kappa: float | None = None,
    seed: int = 0,
) -> Floats:
    """Return each description's prior probability of fitting the hint, σ(f − κ).

    f is its Bradley–Terry score, and κ is by default the mean score. Equal descriptions share a
    score. Each pair is judged in both orders, since a model may favour a position.
    """
    texts, which = np.unique(descriptions, return_inverse=True)
    pairs = pairs_among(len(texts), np.random.default_rng(seed))
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    verdicts = [
        model.likelier(hint, first, second, background) for first, second in texts[pairs].tolist()
    ]
    scores = fitted_scores(pairs, np.array([FIRST_WINS[v] for v in verdicts]), len(texts))[which]
    return expit(scores - (scores.mean() if kappa is None else kappa))


def pairs_among(count: int, rng: np.random.Generator) -> Ints:
    """Return at most n ⌈log₂ n⌉ pairs: the neighbours in random rings, which link all to all."""
    rings = [rng.permutation(count) for _ in range(math.ceil(math.log2(count)))]
    pairs = np.array([pair for ring in rings for pair in zip(ring, np.roll(ring, 1), strict=True)])
    return np.unique(np.sort(pairs.reshape(-1, 2).astype(np.int64), axis=1), axis=0)


def fitted_scores(pairs: Ints, first_wins: Floats, count: int) -> Floats:
    """Fit f by penalized maximum likelihood, where P(i beats j) = σ(fᵢ − fⱼ)."""

    def loss(scores: Floats) -> tuple[float, Floats]:
        first = bradley_terry(scores[pairs[:, 0]] - scores[pairs[:, 1]], 1.0, lapse=1e-12)
        nll = -first_wins @ np.log(first) - (1 - first_wins) @ np.log1p(-first)
        leads, trails = (np.bincount(side, first - first_wins, count) for side in pairs.T)
        return float(nll + RIDGE / 2 * scores @ scores), leads - trails + RIDGE * scores

    return minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B").x
