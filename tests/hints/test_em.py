import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp
from sklearn.linear_model import LogisticRegression

from maple_gym.hints import Gaussian, fit_mixture, hint_priors
from maple_gym.hints.families import Kernels
from maple_gym.hints.priors import RIDGE, fitted_scores

FAMILY = Kernels(np.full((1, 3, 3), 0.1))
STICKY, RESTLESS = np.eye(3) * 0.85 + 0.05, np.roll(np.eye(3), 1, axis=1) * 0.7 + 0.1


def counts(kernel, steps, histories, rng):
    return rng.multinomial(steps // 3, kernel, (histories, 3)).reshape(histories, 9) * 1.0


def test_uniform_noise_is_the_em_of_the_slides():
    rng = np.random.default_rng(0)
    items = np.vstack([counts(STICKY, 6, 20, rng), counts(np.full((3, 3), 1 / 3), 6, 20, rng)])
    own, priors, shares = counts(STICKY, 9, 1, rng)[0], rng.uniform(0.2, 0.8, 40), np.zeros(40)
    for _ in range(500):
        kernel = (own + shares @ items).reshape(3, 3) + 0.1
        kernel /= kernel.sum(axis=1, keepdims=True)
        main = priors * (kernel.ravel() ** items).prod(axis=1)
        shares = main / (main + (1 - priors) * (1 / 3) ** items.sum(axis=1))
    mixture = fit_mixture(FAMILY, own, items, priors, "uniform")
    np.testing.assert_allclose(mixture.trust, shares, atol=2e-3)
    np.testing.assert_allclose(FAMILY.means(mixture.totals)[0, 0], kernel, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("steps", [60, 30_000])
def test_learned_noise_sets_another_kind_aside_however_long_the_histories(steps):
    rng, near = np.random.default_rng(0), 0.6 * np.eye(3) + 0.4 * RESTLESS
    items = np.vstack([counts(kernel, steps, 10, rng) for kernel in (STICKY, RESTLESS, near)])
    own = counts(STICKY, 300, 1, rng)[0]
    trust = fit_mixture(FAMILY, own, items).trust
    assert trust[:10].mean() > 0.9 > 0.1 > trust[10:].mean()
    assert fit_mixture(FAMILY, own, items[[0, 10]]).trust.round().tolist() == [1, 0]


def test_a_hint_decides_where_there_are_no_data_and_yields_where_there_are():
    rng = np.random.default_rng(0)
    items = np.vstack([counts(kernel, 60, 200, rng) for kernel in (STICKY, RESTLESS)])
    restless = np.repeat([0.01, 0.99], 200)
    assert fit_mixture(FAMILY, np.zeros(9), items).trust == pytest.approx(0.5, abs=0.01)
    assert fit_mixture(FAMILY, np.zeros(9), items, restless).trust[200:].min() > 0.9
    assert (
        fit_mixture(FAMILY, counts(STICKY, 30, 1, rng)[0], items, restless).trust[200:].max() < 0.01
    )
    stranger = counts(RESTLESS.T, 300, 1, rng)[0]
    assert fit_mixture(FAMILY, stranger, items, restless).trust.max() < 0.01


def test_the_evidence_is_the_likelihood_averaged_over_the_prior():
    rng, steps = np.random.default_rng(0), np.array([[2, 0, 1], [0, 0, 0], [1, 1, 0]])
    logs = np.log(rng.dirichlet(np.ones(3), (200_000, 3)))
    expected = logsumexp((logs * steps).sum(axis=(1, 2))) - np.log(200_000)
    assert Kernels(np.ones((1, 3, 3))).log_evidence(steps.reshape(1, 9)) == pytest.approx(
        expected, 0.01
    )
    values, family = np.array([0.1, 0.3, -0.2]), Gaussian(-1, 1)
    student = stats.multivariate_t(np.zeros(3), 0.04 * (np.eye(3) + 100), df=2)
    totals = family.statistics(values).sum(axis=0, keepdims=True)
    assert family.log_evidence(totals) == pytest.approx(student.logpdf(values))


@pytest.mark.parametrize("noise", ["learned", "uniform"])
def test_the_gaussian_example(noise):
    """The hint is "values are larger", and the rest are not uniform."""
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(7, 1, 200), rng.normal(0, 1.5, 200)])
    family, priors = Gaussian.spanning(values), expit(values - values.mean())
    own = family.statistics(np.array([5.5, 6.5])).sum(axis=0)
    mixture = fit_mixture(family, own, family.statistics(values), priors, noise)
    best = mixture.chances.argmax()
    assert [one[best] for one in family.moments(mixture.totals)] == pytest.approx([7, 1], abs=0.2)


def test_the_scores_are_a_logistic_regressions():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(6, 2, replace=False) for _ in range(40)])
    wins = rng.random(40) < expit(pairs[:, 0] - pairs[:, 1])
    peer = LogisticRegression(C=1 / RIDGE, fit_intercept=False, tol=1e-9, max_iter=999)
    peer.fit(np.eye(6)[pairs[:, 0]] - np.eye(6)[pairs[:, 1]], wins)
    np.testing.assert_allclose(fitted_scores(pairs, wins * 1.0, 6), peer.coef_[0], atol=5e-3)


class Judge:
    def __init__(self, rule):
        self.rule, self.asked = rule, []

    def likelier(self, hint, first, second, background):
        self.asked.append((first, second))
        return "first" if self.rule(int(first), int(second)) else "second"


def test_n_log_n_pairs_are_judged_in_both_orders():
    judge, texts = Judge(int.__gt__), [str(k) for k in range(64)] * 2
    priors = hint_priors("larger", texts, judge)
    assert len(judge.asked) <= 2 * 64 * 6
    assert set(judge.asked) == {pair[::-1] for pair in judge.asked}
    assert stats.spearmanr(priors[:64], range(64)).statistic > 0.95
    assert np.log(priors / (1 - priors)).mean() == pytest.approx(0, abs=1e-6)
    assert np.all(hint_priors("larger", texts, judge, kappa=1.0) < priors)
    assert hint_priors("larger", texts, Judge(lambda *_: True)) == pytest.approx(0.5)
    assert hint_priors("larger", ["1"], judge) == pytest.approx(0.5)
