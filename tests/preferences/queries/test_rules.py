from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from maple_gym import Feedback, Maple, Trajectory
from maple_gym.parts import Belief
from maple_gym.preferences import success_rates
from maple_gym.preferences.queries import rules
from maple_gym.preferences.queries.oracle import oracle_guided
from maple_gym.preferences.queries.pool import MOST_PAIRS, Pool, supplied_pool


class Known(Belief):
    """Samples with these (trajectories, samples) utilities."""

    def __init__(self, table):
        self.table = table

    def utilities(self, trajectories, samples=None):
        return self.table[[one.actions[0] for one in trajectories]]


def trajectories(task, totals, starts):
    pairs = enumerate(zip(totals, starts, strict=True))
    return [Trajectory(task, {"at": at}, np.array([k]), row, 0.0, None) for k, (row, at) in pairs]


def test_the_variance_ratio_seeks_disagreement():
    pool = Pool([trajectories(None, np.eye(4), [0] * 4)[k : k + 2] for k in (0, 2)], 4)
    chances = np.array([[0.9, 0.7], [0.5, 0.5], [0.999, 0.001], [0.5, 0.5]])
    belief, rng = Known(special.logit(chances) / 20), np.random.default_rng(0)
    assert rules.rank(rules.variance_ratio, pool, belief, rng).tolist() == [1, 0]
    np.testing.assert_allclose(rules.disagreement(pool, belief, rng), [0.1**2, 0.499**2])


def test_information_gain_is_mutual_information():
    rng = np.random.default_rng(0)
    chances, likes = (
        rng.dirichlet(np.ones(4), (1, 50)).transpose(2, 0, 1),
        rng.random((3, 50)) < 0.4,
    )
    expected = []
    for like in likes:
        joint = np.array(
            [[row[like == side].sum() / 50 for side in (0, 1)] for row in chances[:, 0]]
        )
        apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        expected.append(stats.entropy(joint.ravel(), apart.ravel()))
    assert rules.mutual_information(chances, likes * 1.0)[0] == pytest.approx(np.mean(expected))


def test_rough_scoring_still_finds_one_of_the_best_of_19_900_pairs(env, task):
    given = trajectories(task, np.random.default_rng(0).normal(0, 0.1, (200, 10)), range(200))
    learner = Maple(env, seed=0, method="active-b-rex", trajectories=given)
    learner.learn(lambda query: Feedback("first"), 5)
    utilities = np.array([one.concepts for one in given]) @ learner.samples.T
    first = np.array([special.expit(120 * (row - utilities)).mean(axis=1) for row in utilities])
    ratios = np.minimum(first, 1 - first)
    query = learner.ask()
    chosen = ratios[given.index(query.first), given.index(query.second)]
    assert np.mean(ratios[np.triu_indices(200, 1)] > chosen) < 0.005


@given(st.lists(st.integers(0, 7), max_size=6))
def test_a_pool_has_each_pair_of_each_group_once(sizes):
    starts = np.repeat(range(len(sizes)), sizes).tolist()
    given = trajectories(None, np.arange(len(starts))[:, None] * 1.0, starts)
    pool = Pool([[t for t in given if t.start["at"] == k] for k in range(len(sizes))], 1)
    found = Counter(frozenset((pool[k].first, pool[k].second)) for k in range(len(pool)))
    expected = {
        frozenset((a, b)) for a in given for b in given if a is not b and a.start == b.start
    }
    assert found == Counter(expected)


def test_pairs_that_look_the_same_are_left_out_and_many_are_sampled():
    alike = trajectories(None, np.array([[0.0], [0.01], [1000.0], [1000.5]]), [0, 0, 1, 1])
    assert len(supplied_pool(alike)) == 0
    many = trajectories(None, np.random.default_rng(0).normal(size=(5000, 3)), range(5000))
    assert 0.99 * MOST_PAIRS < len(supplied_pool(many)) <= MOST_PAIRS


def test_regret_by_hand():
    pool = supplied_pool(trajectories(None, np.array([[1.0, 0], [0, 1.0]]), [0, 0]))
    people = np.array([[1.0, 0]] * 3 + [[0, 1.0]])
    # Taking the first costs one person in four 1. A coin costs everybody a half.
    assert pool.regret(people, people.mean(axis=0)) == pytest.approx(0.25 / 0.5)


def simulate(aqsr, y0, y1, k, count=20, shuffled=False):
    """Algorithm 2's QSR and OQSR, on questions whose answerability is independent of rank."""
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(10_000):
        can = rng.random(count) < aqsr
        accepted = rng.random(count) < np.where(can, y1, 1 - y0)
        order = rng.permutation(count) if shuffled else range(count)
        chosen = oracle_guided(iter(order), accepted.__getitem__, k)
        outcomes.append((can[chosen], can[chosen] and chosen == can.argmax()))
    return np.mean(outcomes, axis=0)


def test_propositions_1_and_4_on_random_questions():
    assert simulate(0.64, 0, 0, k=0, shuffled=True) == pytest.approx([0.64, 1 / 20], abs=0.012)


def test_propositions_2_and_5_on_the_top_question():
    assert simulate(0.64, 0, 0, k=0) == pytest.approx([0.64, 0.64], abs=0.012)


@pytest.mark.parametrize("k", [1, 3, 20])
@pytest.mark.parametrize("rates", [(0.64, 0.62, 0.72), (0.46, 0.5, 0.87), (0.64, 0.3, 0.65)])
def test_propositions_3_and_6_with_the_papers_oracles(rates, k):
    expected = success_rates.qsr(*rates, k), success_rates.oqsr(*rates, k)
    assert simulate(*rates, k) == pytest.approx(expected, abs=0.015)


def test_proposition_3_gives_the_papers_figures():
    assert success_rates.qsr(0.64, 0.62, 0.72, 50) == pytest.approx(0.77, abs=0.005)
    assert success_rates.qsr(0.43, 0.62, 0.72, 50) == pytest.approx(0.59, abs=0.005)


@given(*[st.floats(0.1, 0.9)] * 3)
def test_the_corollaries_say_when_an_oracle_helps(aqsr, y0, y1):
    gains = (
        success_rates.qsr(aqsr, y0, y1, 500) - aqsr,
        success_rates.oqsr(aqsr, y0, y1, 500) - aqsr,
    )
    assert gains[0] * (y0 + y1 - 1) > -1e-9
    assert gains[1] * ((1 - aqsr) * y0 + y1 - 1) > -1e-9


def small_case(task, seed):
    """Six trajectories of one start, and their worth to each of 50 equally likely people."""
    rng = np.random.default_rng(seed)
    pool = Pool([trajectories(task, rng.normal(0, 1, (6, 10)), [0] * 6)], 10)
    return pool, pool.totals.margins(rng.normal(0.2, 1, (10, 50)))


@pytest.mark.parametrize("seed", range(10))
def test_the_best_selection_is_the_best_question_by_expected_posterior_utility(task, seed):
    """Viappiani and Boutilier's theorem, for somebody who never errs."""
    pool, utilities = small_case(task, seed)
    first = pool.gaps(utilities) > 0
    posterior = [
        sum(
            said.mean() * utilities[:, said].mean(axis=1).max()
            for said in (one, ~one)
            if said.any()
        )
        for one in first
    ]
    selection = (
        rules.expected_utility(pool, Known(1e6 * utilities), None) / 1e6
        + utilities.mean(axis=1).max()
    )
    np.testing.assert_allclose(selection, utilities[pool.indices].max(axis=1).mean(axis=1))
    assert np.all(selection <= np.add(posterior, 1e-9))
    assert posterior[selection.argmax()] == pytest.approx(max(posterior))


def test_duels_are_between_the_favourites_of_two_draws(task):
    pool, utilities = small_case(task, 0)
    favourites = utilities.argmax(axis=0)
    duels = Counter((one, other) for one in favourites for other in favourites)
    expected = [duels[tuple(pair)] / 50**2 for pair in pool.indices]
    rng = np.random.default_rng(0)
    asked = [rules.posterior_sampling(pool, Known(utilities), rng).argmax() for _ in range(4000)]
    shares = np.bincount(asked, minlength=len(pool)) / 4000
    np.testing.assert_allclose(shares, np.divide(expected, sum(expected)), atol=0.02)
