"""The sampler against numerical integration of the same models, written out again here."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

from maple_gym import Concept
from maple_gym.parts import PARTS, Pairs, Particles, PriorContext, bradley_terry
from maple_gym.preferences.inference.likelihoods import BradleyTerry, TieSkipLikelihood
from maple_gym.preferences.inference.priors import DistancePrior
from maple_gym.preferences.inference.smc import Evidence, sample_posterior
from maple_gym.preferences.pairs import Differences

BETA = 15
PLAIN, TEN = np.zeros(3, bool), np.ones(10, bool)


def prior(part, signed, guesses=None):
    concepts = [Concept(f"c{k}", "It is.", signed=bool(one)) for k, one in enumerate(signed)]
    context = PriorContext(concepts, np.ones(len(signed), bool), guesses)
    return PARTS["prior"].get(part, part)(context)


def as_pairs(gaps):
    return Pairs([], np.zeros((len(gaps.concepts), 2), int), gaps)


def sampled(belief, likelihood, gaps, choices, rng, decisions=()):
    varying = np.ones(gaps.concepts.shape[1], bool)
    evidence = Evidence(as_pairs(gaps).rescaled(1), choices, varying, decisions)
    return sample_posterior(belief, likelihood, evidence, rng)


def tie_skip(gaps, particles):
    return np.array(TieSkipLikelihood()(as_pairs(gaps), particles))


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
    people = sampled(belief, BradleyTerry(BETA), gaps, choices, rng)
    agree(people.weights, grid, mass * likelihood)


def test_the_likelihood_is_equation_1():
    first, second, beta = 0.7, 0.2, 3
    expected = np.exp(beta * first) / (np.exp(beta * first) + np.exp(beta * second))
    assert bradley_terry(np.array(first - second), beta) == pytest.approx(expected)


@pytest.mark.parametrize("count", [3, 12, 100])
@pytest.mark.parametrize("signed", [False, True])
def test_a_uniform_prior(count, signed):
    angle = np.pi / 2 - midpoints(2000) * (np.pi if signed else np.pi / 2)
    grid = np.column_stack([np.cos(angle), np.sin(angle)])
    check(
        prior("uniform", np.array([False, signed])), grid, 1, [0.8, -0.6 if signed else 0.6], count
    )


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_equation_6(distance, count):
    guesses, grid = np.array([[1, 0.5, 0], [0.2, 1, 0.1]]), octant()
    mass = np.exp(-8 * cdist(grid, unit(guesses), distance).mean(axis=1))
    check(
        prior(DistancePrior(distance, 8), PLAIN, guesses), grid, mass, [2 / 7, 3 / 7, 6 / 7], count
    )


@pytest.mark.parametrize("count", [2, 20])
@pytest.mark.parametrize("kind", ["ranges", "gaussians"])
def test_equation_7(kind, count):
    low, high = ranges = np.array([[0.6, 0.0, 0.1], [1.0, 0.3, 0.7]])
    rng, belief = np.random.default_rng(0), prior(kind, PLAIN, ranges)
    draws = rng.uniform(low, high, (100_000, 3))
    if kind == "gaussians":
        draws = rng.normal((low + high) / 2, (high - low) / 2 / stats.norm.ppf(0.95), draws.shape)
    check(belief, unit(draws), draws.min(axis=1) >= 0, unit(np.array([0.7, 0.25, 0.6])), count)


def drawn(belief, count, rng):
    noise = rng.standard_normal((belief.centres.shape[1], count))
    components = rng.choice(len(belief.shares), count, p=belief.shares)
    weights = belief.weights(noise + belief.centres[components].T)
    return Particles(weights, rng.standard_normal((5 + len(weights), count)), TEN[: len(weights)])


def answers_of(person, count, rng):
    size = len(person.weights)
    gaps = Differences(rng.normal(0, 0.15, (count, size)), np.zeros(count))
    chances = tie_skip(gaps, person)[..., 0]
    return gaps, np.array([rng.choice(4, p=row / row.sum()) for row in chances.T])


def test_a_hesitant_persons_chances_add_up_and_ignore_the_order():
    rng = np.random.default_rng(0)
    people = drawn(prior("sparse", PLAIN, None), 500, rng)
    gaps = Differences(rng.normal(0, 0.2, (20, 3)), rng.normal(0, 0.02, 20))
    chances = tie_skip(gaps, people)
    swapped = tie_skip(Differences(-gaps.concepts, -gaps.task_reward), people)
    assert chances.min() > 0
    np.testing.assert_allclose(chances.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_allclose(chances[[1, 0, 2, 3]], swapped, atol=1e-9)


@pytest.mark.parametrize("true", [[0.9, 0.3, 0], [0, 0.3, 0.9]], ids=["read right", "misread"])
def test_the_default_model_against_importance_sampling(true):
    rng, belief = (
        np.random.default_rng(1),
        prior("sparse", PLAIN, np.array([[0.9, 0.2, 0.1]])),
    )
    person = Particles(unit(np.array(true))[:, None], np.zeros((8, 1)), ~PLAIN)
    gaps, choices = answers_of(person, 12, rng)
    many = drawn(belief, 200_000, rng)
    mass = tie_skip(gaps, many)[choices, np.arange(12)].prod(axis=0)
    runs = [sampled(belief, TieSkipLikelihood(), gaps, choices, rng) for _ in range(3)]
    agree(np.hstack([run.weights for run in runs]), many.weights.T, mass)


def test_in_ten_dimensions_the_truth_ranks_evenly_among_the_samples():
    """Simulation-based calibration (Talts et al. 2018), with ties at 0 broken at random."""
    rng, belief, ranks = np.random.default_rng(0), prior("sparse", ~TEN, None), []
    for _ in range(60):
        person = drawn(belief, 1, rng)
        gaps, choices = answers_of(person, 30, rng)
        samples = sampled(belief, TieSkipLikelihood(), gaps, choices, rng).weights
        below, level = ((samples - person.weights < gap).mean(axis=1) for gap in (-1e-6, 1e-6))
        ranks += list(rng.uniform(below, level))
    assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.45) == pytest.approx(0.9, abs=0.04)
    assert np.mean(ranks) == pytest.approx(0.5, abs=0.05)


def test_two_readings_of_an_instruction_are_both_held():
    belief = prior("sparse", ~TEN, np.eye(10)[:2])
    first, second = drawn(belief, 4000, np.random.default_rng(0)).weights[:2] > 0.6
    assert (first & ~second).mean() > 0.35 < (second & ~first).mean()
    assert (first & second).mean() < 0.05
