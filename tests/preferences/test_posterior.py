"""The sampler against numerical integration of the same model, written out again here."""

import numpy as np
import pytest
from scipy import special, stats

from maple_gym.preferences.likelihood import Differences, bradley_terry
from maple_gym.preferences.posterior import sample_posterior
from maple_gym.preferences.prior import Prior


def midpoints(count):
    return (np.arange(count) + 0.5) / count


BETAS = stats.lognorm(s=1, scale=20).ppf(midpoints(60))


def answers(true, count, seed):
    rng = np.random.default_rng(seed)
    differences = Differences(rng.normal(0, 0.2, (count, len(true))), rng.normal(0, 0.02, count))
    first = rng.random(count) < special.expit(15 * (differences.concepts @ true))
    votes = np.column_stack([first, ~first]).astype(float)
    votes[:2] = [[0.5, 0.5], [0, 0]]  # an "equal" and a "skip"
    return differences, votes


def integrate(weights, mass, differences, votes):
    """The posterior's mean and standard deviation, from a grid with its prior mass."""
    margins = weights @ differences.concepts.T + differences.task_reward
    likelihood = 0
    for beta in BETAS:
        first = 0.01 + 0.98 * special.expit(beta * margins)
        likelihood += np.prod(first ** votes[:, 0] * (1 - first) ** votes[:, 1], axis=1)
    mean = np.average(weights, axis=0, weights=mass * likelihood)
    return mean, np.sqrt(np.average((weights - mean) ** 2, axis=0, weights=mass * likelihood))


def check(prior, grid, mass, true, count):
    data = answers(np.array(true), count, seed=count)
    mean, deviation = integrate(grid, mass, *data)
    samples = sample_posterior(prior, *data, np.random.default_rng(0)).weights
    assert np.all(np.abs(samples.mean(axis=0) - mean) < 0.12 * deviation)
    np.testing.assert_allclose(samples.std(axis=0), deviation, rtol=0.12)


def test_the_likelihood_is_equation_1():
    first, second, beta = 0.7, 0.2, 3
    expected = np.exp(beta * first) / (np.exp(beta * first) + np.exp(beta * second))
    assert bradley_terry(np.array(first - second), beta, lapse=0) == pytest.approx(expected)


@pytest.mark.parametrize("count", [3, 12, 100])
@pytest.mark.parametrize("signed", [False, True])
def test_two_concepts(count, signed):
    angle = np.pi / 2 - midpoints(2000) * (np.pi if signed else np.pi / 2)
    grid = np.column_stack([np.cos(angle), np.sin(angle)])
    check(
        Prior(np.zeros(2), np.array([False, signed])),
        grid,
        1,
        [0.8, -0.6 if signed else 0.6],
        count,
    )


@pytest.mark.parametrize("count", [5, 40])
def test_three_concepts(count):
    # Archimedes: equal steps of height and of longitude cut a sphere into equal areas.
    height, angle = (
        axis.ravel() for axis in np.meshgrid(midpoints(120), midpoints(120) * np.pi / 2)
    )
    radius = np.sqrt(1 - height**2)
    grid = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
    check(Prior(np.zeros(3), np.zeros(3, bool)), grid, 1, [2 / 7, 3 / 7, 6 / 7], count)


@pytest.mark.parametrize("true", [[0.96, 0.28], [0.28, 0.96]], ids=["read right", "misread"])
def test_two_concepts_with_a_prior_from_words(true):
    sizes = stats.halfnorm.ppf(midpoints(200))
    boosts = np.append(stats.lognorm(s=0.5, scale=7).ppf(midpoints(45)), np.zeros(5))  # 10% flat
    asked, other, boost = np.meshgrid(sizes, sizes, boosts)
    angles = np.arctan2(other, asked + 0.8 * boost * np.sqrt(asked))
    mass, edges = np.histogram(angles, 500, (0, np.pi / 2))
    angle = (edges[1:] + edges[:-1]) / 2
    grid = np.column_stack([np.cos(angle), np.sin(angle)])
    check(Prior(np.array([0.8, 0]), np.zeros(2, bool)), grid, mass, true, 15)


def test_in_ten_dimensions_intervals_hold_people_drawn_from_the_prior_as_often_as_they_claim():
    rng, prior = np.random.default_rng(0), Prior(np.zeros(10), np.zeros(10, bool))
    held = []
    for _ in range(40):
        true = np.abs(rng.normal(size=10))
        true /= np.linalg.norm(true)
        differences = Differences(rng.normal(0, 0.2, (30, 10)), np.zeros(30))
        sharp = special.expit(rng.choice(BETAS) * differences.concepts @ true)
        first = rng.random(30) < 0.01 + 0.98 * sharp
        samples = sample_posterior(prior, differences, np.column_stack([first, ~first]) * 1.0, rng)
        low, high = np.quantile(samples.weights, [0.05, 0.95], axis=0)
        held.append((low < true) & (true < high))
    assert np.mean(held) == pytest.approx(0.9, abs=0.04)
