"""Sample the posterior: particles that are tempered from the prior and moved by MCMC."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.preferences.inference.likelihoods import Differences, Likelihood, Options, Particles
from maple_gym.preferences.inference.priors import Prior
from maple_gym.preferences.inference.threads import one_thread

PARTICLES = 1024
MOVES = 6  # Metropolis–Hastings steps after each resampling
TARGET_ACCEPTANCE = 0.3
BLOCK = 40  # answers at a time, which keeps the arrays in the processor's cache


class _Cloud(NamedTuple):
    points: Floats  # (dimensions, particles)
    log_prior: Floats
    log_likelihood: Floats


@one_thread
def sample_posterior(
    prior: Prior,
    likelihood: Likelihood,
    differences: Differences,
    choices: Ints,
    rng: np.random.Generator,
    decisions: Sequence[Options] = (),
) -> Particles:
    """Draw from P(F_h | ω) P(ω | F_l), MAPLE's equation 5, with each person's traits as well.

    It starts from the prior every time, so the order of the answers and changes of prior leave
    no trace.
    """
    size = prior.centres.shape[1]
    telling = np.flatnonzero(choices < likelihood.choices)
    blocks = [telling[first : first + BLOCK] for first in range(0, len(telling), BLOCK)]

    def people(points: Floats) -> Particles:
        return Particles(prior.weights(points[:size]), points[size:])

    def scored(points: Floats) -> _Cloud:
        them = people(points)
        scores = prior.log_factor(them.weights) if prior.log_factor else 0 * points[0]
        for rows in blocks:
            chances = likelihood.probabilities(differences.rows(rows), them)
            for choice, chance in enumerate(chances):
                scores += np.log(chance[choices[rows] == choice]).sum(axis=0)
        if decisions:
            beta = likelihood.sharpness(them)
            scores += sum(np.log(options.chance(them.weights, beta)) for options in decisions)
        return _Cloud(points, prior.log_tilt(points[:size]) + _log_normal(points), scores)

    points = rng.standard_normal((size + likelihood.traits, PARTICLES), np.float32)
    points[:size] += prior.offsets(PARTICLES, rng)
    cloud, heat, stride = scored(points), 0.0, 0.7
    while heat < 1 and np.ptp(cloud.log_likelihood) > 0:
        rise = _largest_rise(cloud.log_likelihood, 1 - heat)
        heat = 1.0 if rise == 1 - heat else heat + rise
        kept = _resample(rise * cloud.log_likelihood, rng)
        cloud = _Cloud(*(part.take(kept, axis=-1) for part in cloud))
        cloud, stride = _move(cloud, scored, heat, stride, rng)
    return people(cloud.points)


def _largest_rise(scores: Floats, rise: float) -> float:
    """The power of the likelihood that can be taken in while half the particles stay effective."""
    while True:
        importance = np.exp(rise * (scores - scores.max()))
        if importance.sum() ** 2 / (importance @ importance) >= len(scores) / 2:
            return rise
        rise *= 0.8


def _resample(log_importance: Floats, rng: np.random.Generator) -> Ints:
    """Systematic resampling: evenly spaced draws, which add the least noise."""
    cumulative = np.cumsum(np.exp(log_importance - log_importance.max()), dtype=np.float64)
    count = len(cumulative)
    return np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1])


def _move(
    cloud: _Cloud,
    scored: Callable[[Floats], _Cloud],
    heat: float,
    stride: float,
    rng: np.random.Generator,
) -> tuple[_Cloud, float]:
    """Metropolis–Hastings, with Crank–Nicolson proposals around a Gaussian fitted to the cloud.

    A proposal leaves that Gaussian unchanged, so the test is on the target's ratio to it.
    """
    centre = cloud.points.mean(axis=1, keepdims=True)
    shape = np.linalg.cholesky(np.atleast_2d(np.cov(cloud.points))).astype(np.float32)
    white = np.linalg.inv(shape) @ (cloud.points - centre)

    def log_ratio(cloud: _Cloud, white: Floats) -> Floats:
        return cloud.log_prior + heat * cloud.log_likelihood - _log_normal(white)

    for _ in range(MOVES):
        new_white = (1 - stride**2) ** 0.5 * white + stride * _noise(len(white), rng)
        new = scored(centre + shape @ new_white)
        gain = log_ratio(new, new_white) - log_ratio(cloud, white)
        took = gain > -rng.standard_exponential(len(gain))
        cloud = _Cloud(*(np.where(took, *parts) for parts in zip(new, cloud, strict=True)))
        white = np.where(took, new_white, white)
        stride = min(stride * float(np.exp(took.mean() - TARGET_ACCEPTANCE)), 1.0)
    return cloud, stride


def _noise(dimensions: int, rng: np.random.Generator) -> Floats:
    """Standard normal, by Box and Muller's transform: in float32 it is twice as fast as NumPy's."""
    lengths, turns = rng.random((2, dimensions, PARTICLES // 2), np.float32)
    radius, angle = np.sqrt(-2 * np.log1p(-lengths)), 2 * np.pi * turns
    return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])


def _log_normal(points: Floats) -> Floats:
    return -np.square(points).sum(axis=0) / 2
