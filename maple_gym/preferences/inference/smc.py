"""A sequential Monte Carlo sampler: particles are tempered from the prior and moved by MCMC."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints
from maple_gym.core.capabilities import supports
from maple_gym.core.errors import InputError
from maple_gym.preferences.inference import likelihoods
from maple_gym.preferences.inference.priors import PriorDistribution
from maple_gym.preferences.pairs import Pairs
from maple_gym.preferences.threads import one_thread

PARTICLES = 1024
MOVES = 6  # Metropolis–Hastings steps after each resampling
TARGET_ACCEPTANCE = 0.3
BLOCK = 40  # answers at a time, which keeps the arrays in the processor's cache
LEAST_LIKELY = 1e-30  # tempering could never take in an answer of probability 0


class Evidence(NamedTuple):
    pairs: Pairs
    choices: Ints  # each answer's place in `CHOICES`
    varying: Bools  # (concepts,) whether trajectories can differ in each
    decisions: Sequence[likelihoods.Options] = ()


class _Cloud(NamedTuple):
    points: Floats  # (dimensions, particles)
    log_prior: Floats
    log_likelihood: Floats


@one_thread
def sample_posterior(
    prior: PriorDistribution,
    likelihood: likelihoods.Likelihood,
    evidence: Evidence,
    rng: np.random.Generator,
) -> likelihoods.Particles:
    """Draw weights ω, and the person's traits, from P(F_h | ω) P(ω | F_l): MAPLE's equation 5.

    Sampling starts from the prior every time, so the order of the answers and changes of prior
    leave no trace.
    """
    pairs, choices, varying, decisions = evidence
    person = (
        likelihood if supports(likelihood, likelihoods.HasTraits) else likelihoods.BradleyTerry()
    )
    size = prior.centres.shape[1]
    points = rng.standard_normal((size + person.trait_count(len(varying)), PARTICLES), np.float32)
    points[:size] += prior.offsets(PARTICLES, rng)

    def particles_at(points: Floats) -> likelihoods.Particles:
        return likelihoods.Particles(prior.weights(points[:size]), points[size:], varying)

    telling = np.flatnonzero(
        choices < _modelled_choices(likelihood, pairs, particles_at(points[:, :2]))
    )
    some = (telling[first : first + BLOCK] for first in range(0, len(telling), BLOCK))
    blocks = [(pairs.rows(rows), choices[rows]) for rows in some]

    def scored(points: Floats) -> _Cloud:
        particles = particles_at(points)
        scores = prior.log_factor(particles.weights) if prior.log_factor else 0 * points[0]
        for block, given in blocks:
            for choice, chance in enumerate(likelihood(block, particles)):
                scores += np.log(np.maximum(chance[given == choice], LEAST_LIKELY)).sum(axis=0)
        if decisions:
            beta = person.beta_of(particles)
            scores += sum(np.log(one.probability(particles.weights, beta)) for one in decisions)
        return _Cloud(points, prior.log_tilt(points[:size]) + _log_normal(points), scores)

    cloud, temperature, step_size = scored(points), 0.0, 0.7
    while temperature < 1 and 0 < np.ptp(cloud.log_likelihood) < np.inf:
        rise = _largest_rise(cloud.log_likelihood, 1 - temperature)
        temperature = 1.0 if rise == 1 - temperature else temperature + rise
        kept = _resample(rise * cloud.log_likelihood, rng)
        cloud = _Cloud(*(part.take(kept, axis=-1) for part in cloud))
        cloud, step_size = _move(cloud, scored, temperature, step_size, rng)
    particles = particles_at(cloud.points)
    if not np.isfinite(cloud.log_likelihood + particles.weights).all():
        raise InputError("The prior or the likelihood gave a NaN, or weights that are all 0.")
    return particles


def _modelled_choices(
    likelihood: likelihoods.Likelihood, pairs: Pairs, two: likelihoods.Particles
) -> int:
    """Try both parts on two particles, and return how many kinds of answer are evidence."""
    if two.weights.shape != (len(two.varying), 2):
        raise InputError(f"A prior must give a weight for each of {len(two.varying)} concepts.")
    return (
        len(likelihoods.probabilities(likelihood, pairs.rows(np.arange(1)), two))
        if len(pairs)
        else 0
    )


def _largest_rise(scores: Floats, rise: float) -> float:
    """Return the rise in the likelihood's exponent that leaves half the particles effective."""
    while True:
        importance = np.exp(rise * (scores - scores.max()))
        if importance.sum() ** 2 / (importance @ importance) >= len(scores) / 2:
            return rise
        rise *= 0.8


def _resample(log_importance: Floats, rng: np.random.Generator) -> Ints:
    """Resample systematically, by evenly spaced draws, which add the least noise."""
    cumulative = np.cumsum(np.exp(log_importance - log_importance.max()), dtype=np.float64)
    count = len(cumulative)
    return np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1])


def _move(
    cloud: _Cloud,
    scored: Callable[[Floats], _Cloud],
    temperature: float,
    step_size: float,
    rng: np.random.Generator,
) -> tuple[_Cloud, float]:
    """Take Metropolis–Hastings steps, with Crank–Nicolson proposals around a fitted Gaussian.

    A proposal leaves that Gaussian unchanged, so the test is on the target's ratio to it.
    """
    centre = cloud.points.mean(axis=1, keepdims=True)
    shape = np.linalg.cholesky(np.atleast_2d(np.cov(cloud.points))).astype(np.float32)
    white = np.linalg.inv(shape) @ (cloud.points - centre)

    def log_ratio(cloud: _Cloud, white: Floats) -> Floats:
        return cloud.log_prior + temperature * cloud.log_likelihood - _log_normal(white)

    for _ in range(MOVES):
        new_white = (1 - step_size**2) ** 0.5 * white + step_size * _noise(len(white), rng)
        new = scored(centre + shape @ new_white)
        gain = log_ratio(new, new_white) - log_ratio(cloud, white)
        took = gain > -rng.standard_exponential(len(gain))
        cloud = _Cloud(*(np.where(took, *parts) for parts in zip(new, cloud, strict=True)))
        white = np.where(took, new_white, white)
        step_size = min(step_size * float(np.exp(took.mean() - TARGET_ACCEPTANCE)), 1.0)
    return cloud, step_size


def _noise(dimensions: int, rng: np.random.Generator) -> Floats:
    """Draw standard normals by Box and Muller's transform, twice as fast in float32 as NumPy."""
    lengths, turns = rng.random((2, dimensions, PARTICLES // 2), np.float32)
    radius, angle = np.sqrt(-2 * np.log1p(-lengths)), 2 * np.pi * turns
    return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])


def _log_normal(points: Floats) -> Floats:
    return -np.square(points).sum(axis=0) / 2
