"""A user's own parts, in the Bayesian learner."""

import json

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Concept, Feedback, InputError, Maple, Method, SimulatedTeacher, Trajectory
from maple_gym.parts import Pool, PriorDistribution, bradley_terry
from tests.fakes import KeywordModel

SAFE = {"safety": 1}


def summed_steps(pairs, particles):
    steps = pairs.step_rewards(particles.weights)
    first = bradley_terry(np.array([one.sum(0) - other.sum(0) for one, other in steps]), 30, 1e-6)
    return first, 1 - first


class LongestFirst:
    def __call__(self, candidates, belief, rng):
        return [len(query.first.actions) + len(query.second.actions) for query in candidates]


def test_a_likelihood_that_sums_the_steps_is_bradley_terry_in_any_scales(env, tmp_path):
    Maple(gym.make("OSMRouting-v0", map="kotka"), seed=0, method="b-rex").save(tmp_path / "p.json")
    learner = Maple.load(tmp_path / "p.json", env)
    learner.add_concept(Concept("short", "It is short.", scale=-1), lambda t: len(t.actions))
    query = learner.ask()
    pool = Pool([[query.first, query.second]], 11)
    pairs, particles = pool.rescaled(learner.belief.ratios), learner.belief.particles
    expected = Method(beta=30).part("likelihood")(pairs, particles)
    np.testing.assert_allclose(summed_steps(pairs, particles), expected, atol=1e-4)


def test_a_saved_preference_asks_for_its_parts_and_imports_none(env, tmp_path):
    method = Method(likelihood=summed_steps, rule="tests.preferences.test_parts:LongestFirst")
    learner = Maple(env, seed=0, method=method)
    learner.learn(SimulatedTeacher(SAFE), 2, save_to=(path := tmp_path / "p.json"))
    with pytest.raises(InputError, match=r"parts=.*'rule': .*LongestFirst.*'likelihood': .*summed"):
        Maple.load(path, env)
    loaded = Maple.load(path, env, parts=method.custom_parts)
    np.testing.assert_array_equal(loaded.samples, learner.samples)
    assert loaded.ask().identity == learner.ask().identity

    elsewhere = Maple.load(path, gym.make("OSMRouting-v0", map="kotka"), parts=method.custom_parts)
    with pytest.raises(InputError):
        elsewhere.intervals()
    saved = json.loads(path.read_text())
    saved["method"] |= {"rule": "os:abort", "likelihood": None}
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="Unknown rule 'os:abort'"):
        Maple.load(path, env)


def test_a_rule_orders_the_questions_that_a_source_supplies(env):
    def one_start(context):
        return [context.task.alternatives(start, context.rng)]

    start = Maple(env, seed=0).recommend().start
    learner = Maple(env, seed=0, method=Method(source=one_start, rule=LongestFirst))
    queries = list(learner.candidates())
    lengths = [len(query.first.actions) + len(query.second.actions) for query in queries]
    assert lengths == sorted(lengths, reverse=True) != []
    assert all(query.first.start == start for query in queries)


def test_a_prior_sees_the_words_and_its_distribution_is_sampled(env):
    def log_normal(context):
        seen.append(context)
        return PriorDistribution(2 * context.instruction, np.exp)

    seen = []
    learner = Maple(env, "safety", seed=0, method=Method(log_normal), model=KeywordModel())
    learner.correct("scenic")
    assert (seen[-1].texts, len(seen[-1].corrections)) == (["safety", "scenic"], 1)
    log_ratios = np.log(learner.samples[:, 2] / learner.samples[:, 0])
    assert (log_ratios.mean(), log_ratios.var()) == pytest.approx((2, 2), rel=0.15)


def test_a_likelihood_of_zero_does_not_stall_the_sampler(env):
    def never_errs(pairs, particles):
        first = 1.0 * (pairs.margins(particles.weights) > 0)
        return first, 1 - first

    learner = Maple(env, seed=0, method=Method(likelihood=never_errs))
    assert learner.learn(SimulatedTeacher(SAFE, error_rate=0), 8).weights["safety"] > 0.8


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"rule": lambda *_: [1.0]}, "one number for each"),
        ({"rule": "nowhere:rule"}, "cannot be loaded .*No module named 'nowhere'"),
        ({"rule": 3}, "Unknown rule 3"),
        ({"source": "latest"}, "only a deep method"),
        ({"likelihood": lambda pairs, particles: pairs.margins(particles.weights)}, "two to four"),
        ({"likelihood": lambda p, s: [np.nan * p.margins(s.weights)] * 2, "rule": "random"}, "NaN"),
        ({"prior": lambda context: PriorDistribution(np.zeros((1, 3)), np.exp)}, "each of 10"),
    ],
)
def test_a_faulty_part_is_named(env, part, message):
    with pytest.raises(InputError, match=message):
        Maple(env, seed=0, method=Method(**part)).learn(lambda query: Feedback("first"), 2)


class Flights:
    id = "flights"
    concepts = (Concept("cheap", "It is cheap.", "€", -500), Concept("quick", "Quick.", "h", -20))

    def describe(self, flight):
        return "{cheap:.0f} €, {quick:.0f} h".format(**flight.amounts)


def test_a_table_is_a_task_with_no_environment(tmp_path):
    task, totals = Flights(), np.array([[90, 11], [140, 7], [260, 4], [410, 3]]) / [-500, -20]
    rows = [Trajectory(task, {}, np.array([k]), row, 0.0, None) for k, row in enumerate(totals)]
    teacher = SimulatedTeacher({"quick": 1}, error_rate=0)
    learner = Maple(task, "quick", seed=0, trajectories=rows, model=KeywordModel())
    learner.learn(teacher, 5, save_to=tmp_path / "p.json")
    loaded = Maple.load(tmp_path / "p.json", task, trajectories=rows, model=KeywordModel())
    assert task.describe(loaded.recommend()) == task.describe(loaded.recommend({})) == "410 €, 3 h"
    assert ("care most about quick" in str(loaded.explain()), loaded.explain().picture.ndim) == (
        True,
        3,
    )
    with pytest.raises(InputError, match="Give a learner its trajectories"):
        Maple(task).ask()
