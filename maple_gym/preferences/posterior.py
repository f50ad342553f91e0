"""Sample the posterior: particles that are tempered from the prior and moved by MCMC."""

from collections.abc import Callable

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.preferences.likelihood import Differences, bradley_terry, log_likelihood
from maple_gym.preferences.prior import Particles, Prior

PARTICLES = 2048
MOVES = 8  # Metropolis–Hastings steps after each resampling
TARGET_ACCEPTANCE = 0.3

LogLikelihood = Callable[[Floats], Floats]


def sample_posterior(
    prior: Prior, differences: Differences, votes: Floats, rng: np.random.Generator
) -> Particles:
    """Draw from P(F_h | ω) P(ω | F_l), MAPLE's equation 5, with each person's β as well.

    It starts from the prior every time, so the order of the answers and changes of prior leave
    no trace.
    """

    def score(noise: Floats) -> Floats:
        weights, beta = prior.people(noise)
        return log_likelihood(bradley_terry(differences.margins(weights), beta), votes)

    noise: Floats = rng.standard_normal((PARTICLES, prior.dimensions))
    scores, heat, stride = score(noise), 0.0, 0.7
    while votes.any() and heat < 1:
        rise = _largest_rise(scores, 1 - heat)
        heat = 1.0 if rise == 1 - heat else heat + rise
        kept = _resample(rise * scores, rng)
        noise, scores, stride = _move(noise[kept], scores[kept], score, heat, stride, rng)
    return prior.people(noise)


def _largest_rise(scores: Floats, rise: float) -> float:
    """The power of the likelihood that can be taken in while half the particles stay effective."""
    while True:
        importance = np.exp(rise * (scores - scores.max()))
        if importance.sum() ** 2 / (importance @ importance) >= len(scores) / 2:
            return rise
        rise *= 0.8


def _resample(log_importance: Floats, rng: np.random.Generator) -> list[int]:
    """Systematic resampling: evenly spaced draws, which add the least noise."""
    cumulative = np.cumsum(np.exp(log_importance - log_importance.max()))
    count = len(cumulative)
    draws = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return np.searchsorted(cumulative, draws).tolist()


def _move(
    noise: Floats,
    scores: Floats,
    score: LogLikelihood,
    heat: float,
    stride: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, float]:
    """Metropolis–Hastings, with Crank–Nicolson proposals around a Gaussian fitted to the cloud.

    A proposal leaves that Gaussian unchanged, so the test is on the target's ratio to it.
    """
    centre, shape = noise.mean(axis=0), np.linalg.cholesky(np.cov(noise.T))
    white = (noise - centre) @ np.linalg.inv(shape).T

    def log_ratio(white: Floats, noise: Floats, scores: Floats) -> Floats:
        return heat * scores + (np.vecdot(white, white) - np.vecdot(noise, noise)) / 2

    for _ in range(MOVES):
        new_white = np.sqrt(1 - stride**2) * white + stride * rng.standard_normal(white.shape)
        new_noise = centre + new_white @ shape.T
        new_scores = score(new_noise)
        gain = log_ratio(new_white, new_noise, new_scores) - log_ratio(white, noise, scores)
        took = gain > -rng.standard_exponential(len(noise))
        white[took], noise[took], scores[took] = new_white[took], new_noise[took], new_scores[took]
        stride = min(stride * np.exp(took.mean() - TARGET_ACCEPTANCE), 1.0)
    return noise, scores, stride
