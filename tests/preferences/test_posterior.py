"""The sampler against numerical integration of the same models, written out again here."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

from maple_gym.preferences.inference import priors as prior
from maple_gym.preferences.inference.likelihoods import (
    BradleyTerry,
    Differences,
    Particles,
    TieSkipLikelihood,
    bradley_terry,
)
from maple_gym.preferences.inference.smc import sample_posterior

BETA = 15
PLAIN, TEN = np.zeros(3, bool), np.ones(10, bool)


def midpoints(count):
    return (np.arange(count) + 0.5) / count


def unit(weights):
    return weights / np.linalg.norm(weights, axis=-1, keepdims=True)


def octant():
    """Archimedes: equal steps of height and of longitude cut a sphere into equal areas."""
    height, angle = (a.ravel() for a in np.meshgrid(midpoints(150), midpoints(150) * np.pi / 2))
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def agree(samples, grid, mass):
    mean = np.average(grid, axis=0, weights=mass)
    deviation = np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=mass))
    assert np.all(np.abs(samples.mean(axis=1) - mean) < 0.17 * deviation)
    np.testing.assert_allclose(samples.std(axis=1), deviation, rtol=0.15)


def check(belief, grid, mass, true, count):
    rng = np.random.default_rng(count)
    gaps = Differences(rng.normal(0, 0.2, (count, len(true))), rng.normal(0, 0.02, count))
    choices = (rng.random(count) > special.expit(BETA * gaps.concepts @ true)).astype(int)
    choices[:2] = [2, 3]  # an "equal" and a "skip", which equation 1 ignores
    margins = (grid @ gaps.concepts.T + gaps.task_reward) * (1 - 2 * choices)
    likelihood = special.expit(BETA * margins[:, 2:]).prod(axis=1)
    people = sample_posterior(belief, BradleyTerry(BETA), gaps.rescaled(1), choices, rng)
    agree(people.weights, grid, mass * likelihood)


def test_the_likelihood_is_equation_1():
    first, second, beta = 0.7, 0.2, 3
    expected = np.exp(beta * first) / (np.exp(beta * first) + np.exp(beta * second))
    assert bradley_terry(np.array(first - second), beta, lapse=0) == pytest.approx(expected)


@pytest.mark.parametrize("count", [3, 12, 100])
@pytest.mark.parametrize("signed", [False, True])
def test_a_uniform_prior(count, signed):
    angle = np.pi / 2 - midpoints(2000) * (np.pi if signed else np.pi / 2)
    grid = np.column_stack([np.cos(angle), np.sin(angle)])
    check(prior.uniform(np.array([False, signed])), grid, 1, [0.8, -0.6 if signed else 0.6], count)


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_equation_6(distance, count):
    guesses, grid = np.array([[1, 0.5, 0], [0.2, 1, 0.1]]), octant()
    mass = np.exp(-8 * cdist(grid, unit(guesses), distance).mean(axis=1))
    check(prior.near_samples(PLAIN, guesses, distance, 8), grid, mass, [2 / 7, 3 / 7, 6 / 7], count)


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize("kind", ["ranges", "gaussians"])
def test_equation_7(kind, count):
    low, high = ranges = np.array([[0.6, 0.0, 0.1], [1.0, 0.3, 0.7]])
    rng, belief = np.random.default_rng(0), prior.in_ranges(ranges)
    draws = rng.uniform(low, high, (100_000, 3))
    if kind == "gaussians":
        belief = prior.gaussians(PLAIN, ranges)
        draws = rng.normal((low + high) / 2, (high - low) / 2 / stats.norm.ppf(0.95), draws.shape)
    check(belief, unit(draws), draws.min(axis=1) >= 0, unit(np.array([0.7, 0.25, 0.6])), count)


def drawn(belief, count, rng):
    noise = rng.standard_normal((belief.centres.shape[1], count))
    components = rng.choice(len(belief.shares), count, p=belief.shares)
    weights = belief.weights(noise + belief.centres[components].T)
    return Particles(
        weights, rng.standard_normal((TieSkipLikelihood(TEN[: len(weights)]).traits, count))
    )


def answers_of(person, count, rng):
    size = len(person.weights)
    gaps = Differences(rng.normal(0, 0.15, (count, size)), np.zeros(count))
    chances = np.array(TieSkipLikelihood(TEN[:size]).probabilities(gaps, person))[..., 0]
    return gaps, np.array([rng.choice(4, p=row / row.sum()) for row in chances.T])


def test_a_hesitant_persons_chances_add_up_and_ignore_the_order():
    rng = np.random.default_rng(0)
    people = drawn(prior.sparse(PLAIN, ~PLAIN, None, []), 500, rng)
    gaps = Differences(rng.normal(0, 0.2, (20, 3)), rng.normal(0, 0.02, 20))
    chances = np.array(TieSkipLikelihood(~PLAIN).probabilities(gaps, people))
    swapped = TieSkipLikelihood(~PLAIN).probabilities(
        Differences(-gaps.concepts, -gaps.task_reward), people
    )
    assert chances.min() > 0
    np.testing.assert_allclose(chances.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_allclose(chances[[1, 0, 2, 3]], swapped, atol=1e-9)


@pytest.mark.parametrize("true", [[0.9, 0.3, 0], [0, 0.3, 0.9]], ids=["read right", "misread"])
def test_the_default_model_against_importance_sampling(true):
    rng, belief = (
        np.random.default_rng(1),
        prior.sparse(PLAIN, ~PLAIN, np.array([[0.9, 0.2, 0.1]]), []),
    )
    person = Particles(unit(np.array(true))[:, None], np.zeros((8, 1)))
    gaps, choices = answers_of(person, 12, rng)
    many = drawn(belief, 200_000, rng)
    mass = np.array(TieSkipLikelihood(~PLAIN).probabilities(gaps, many))[
        choices, np.arange(12)
    ].prod(axis=0)
    runs = [
        sample_posterior(belief, TieSkipLikelihood(~PLAIN), gaps.rescaled(1), choices, rng)
        for _ in range(3)
    ]
    agree(np.hstack([run.weights for run in runs]), many.weights.T, mass)


def test_in_ten_dimensions_the_truth_ranks_evenly_among_the_samples():
    """Simulation-based calibration (Talts et al. 2018), with ties at 0 broken at random."""
    rng, belief, ranks = np.random.default_rng(0), prior.sparse(~TEN, TEN, None, []), []
    for _ in range(60):
        person = drawn(belief, 1, rng)
        gaps, choices = answers_of(person, 30, rng)
        samples = sample_posterior(
            belief, TieSkipLikelihood(TEN), gaps.rescaled(1), choices, rng
        ).weights
        below, level = ((samples - person.weights < gap).mean(axis=1) for gap in (-1e-6, 1e-6))
        ranks += list(rng.uniform(below, level))
    assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.45) == pytest.approx(0.9, abs=0.04)
    assert np.mean(ranks) == pytest.approx(0.5, abs=0.05)


def test_two_readings_of_an_instruction_are_both_held():
    belief = prior.sparse(~TEN, TEN, np.eye(10)[:2], [])
    first, second = drawn(belief, 4000, np.random.default_rng(0)).weights[:2] > 0.6
    assert (first & ~second).mean() > 0.35 < (second & ~first).mean()
    assert (first & second).mean() < 0.05
