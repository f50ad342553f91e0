import pickle
from collections import defaultdict
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Feedback, InputError, Maple, MapleWarning, Query, SimulatedTeacher, task_of
from maple_gym.core.concept import weight_vector
from maple_gym.preferences.methods import METHODS, Method
from maple_gym.preferences.queries.pool import task_pool
from maple_gym.workflows.metrics import Yardstick
from tests.fakes import KeywordModel
from tests.preferences.queries.test_rules import trajectories

TRUE = {"safety": 2, "scenic": 1}


def test_every_method_learns_and_the_default_learns_soonest(env, task):
    yardstick, scores = Yardstick.of(task), defaultdict(list)
    for seed, person in enumerate(task.instructions.tune[:4]):
        scores["nothing"].append(yardstick.accuracy(np.ones(10), person.weights))
        for method in METHODS:
            learner = Maple(env, seed=seed, method=method, model=KeywordModel())
            learner.learn(SimulatedTeacher(person.weights, too_close=0.09, seed=seed), 12)
            scores[method].append(yardstick.accuracy(learner.weights, person.weights))
    worst, *others, best = sorted(scores, key=lambda method: np.mean(scores[method]))
    assert (worst, best) == ("nothing", "default")
    assert np.mean(scores[best]) > 0.05 + np.mean(scores[others[-1]])


@pytest.mark.parametrize("prior", ["euclidean", "cosine", "ranges", "gaussians"])
def test_each_of_the_papers_priors_takes_words_and_is_saved(env, prior, tmp_path):
    method = replace(METHODS["published"], prior=prior)
    learner = Maple(env, "scenic", seed=0, method=method, model=KeywordModel())
    learner.tell(learner.ask(), Feedback("skip", "safety"), save_to=tmp_path / "p.json")
    assert set(sorted(learner.weights, key=learner.weights.get)[-2:]) == {"safety", "scenic"}
    loaded = Maple.load(tmp_path / "p.json", env)
    assert loaded.method == method
    np.testing.assert_array_equal(loaded.samples, learner.samples)


@pytest.mark.parametrize("choice", ["skip", "equal"])
def test_skips_and_ties_are_evidence(env, task, choice):
    """Only when time differs do they choose."""
    nothing, *others = trajectories(task, 0.3 * np.eye(11, 10, -1), [0] * 11)
    learner = Maple(env, seed=0)
    for _ in range(3):
        learner.tell(Query(others[0], nothing), Feedback("first"))
        learner.tell(Query(others[1], nothing), Feedback(choice))
    assert learner.weights["speed"] < learner.weights["safety"] / 2


def test_a_noisy_person_leaves_it_less_sure(env):
    def regret(rate, seed):
        teacher = SimulatedTeacher(TRUE, error_rate=rate, seed=seed)
        return Maple(env, seed=seed).learn(teacher, 20).regret

    sure, unsure = (np.mean([regret(rate, seed) for seed in range(2)]) for rate in (0, 0.35))
    assert unsure > 5 * sure


def test_it_stops_when_little_is_left_to_gain(env, task):
    unseen, lost = Yardstick.of(task).pool, []
    for seed, person in enumerate(task.instructions.tune[:5]):
        teacher = SimulatedTeacher(person.weights, seed=seed)
        learner = Maple(env, seed=seed).learn(teacher, 50, regret=0.02)
        assert 3 < len(learner.answers) < 50
        true = weight_vector(person.weights, task.concepts)
        lost.append(unseen.regret(true[None], learner.weight_vector))
    assert np.mean(lost) < 0.04


def test_the_planner_adds_questions_to_the_pool_and_none_looks_like_a_repeat(env, task):
    learner = Maple(env, seed=0).learn(SimulatedTeacher(TRUE), 25)
    shown = [(query.first, query.second) for query, _ in learner.answers]
    assert any(first not in task_pool(task).trajectories for first, _ in shown)
    assert all(task.describe(first) != task.describe(second) for first, second in shown)


def test_questions_compare_one_trip_never_repeat_and_leave_the_environment_alone(env, task):
    env.reset(seed=0)
    start = task.current_start()
    learner = Maple(env, seed=0).learn(lambda query: Feedback("skip"), 12)
    queries = [query for query, _ in learner.answers]
    assert all(query.first.start == query.second.start for query in queries)
    assert len({query.identity for query in queries}) == 12
    assert task.current_start() == start


@pytest.mark.parametrize(
    ("instruction", "choice"), [("", "skip"), ("scenic", "skip"), ("", "equal")]
)
def test_a_person_who_never_chooses_leaves_the_prior_standing(env, instruction, choice):
    learner = Maple(env, instruction, seed=0, model=KeywordModel())
    before = learner.weight_vector
    assert learner.learn(lambda query: Feedback(choice), 25).weight_vector @ before > 0.95


def test_the_same_seed_gives_the_same_conversation(env):
    first, second = (Maple(env, seed=4).learn(SimulatedTeacher({"time": 1}), 3) for _ in range(2))
    assert first.weights == second.weights
    assert np.linalg.norm(list(first.weights.values())) == pytest.approx(1)


def test_contradictions_leave_a_proper_posterior(env):
    learner = Maple(env, seed=0)
    query = learner.ask()
    for choice in ["first", "second"] * 30:
        learner.tell(query, Feedback(choice))
    assert np.isfinite(learner.samples).all()
    assert len(np.unique(learner.samples, axis=0)) > 500


def test_an_instruction_and_an_explanation_each_raise_their_concept(env):
    learner = Maple(env, "scenic", seed=0, model=KeywordModel())
    assert learner.weights["scenic"] > 0.8 > 0.2 > learner.weights["safety"]
    learner.tell(learner.ask(), Feedback("skip", explanation="safety"))
    assert sorted(learner.weights, key=learner.weights.get)[-2:] == ["safety", "scenic"]


def test_answers_overrule_a_misread_instruction(env):
    learner = Maple(env, "autopilot friendly", seed=0, model=KeywordModel())
    weights = learner.learn(SimulatedTeacher({"safety": 1}), 20).weights
    assert max(weights, key=weights.get) == "safety"


def test_one_reason_in_many_wordings_does_not_drown_the_others(env):
    teacher, learner = SimulatedTeacher(TRUE), Maple(env, seed=0, model=KeywordModel())
    for count in range(20):
        query = learner.ask()
        learner.tell(query, replace(teacher(query), explanation=f"safety, reason {count}"))
    assert learner.weights["scenic"] == pytest.approx(1 / 5**0.5, abs=0.12)


@pytest.mark.parametrize("method", METHODS)
def test_a_learner_pickles(env, method):
    learner = Maple(env, "scenic", seed=0, method=method, model=KeywordModel())
    learner.learn(SimulatedTeacher(TRUE), 2)
    assert pickle.loads(pickle.dumps(learner)).ask().identity == learner.ask().identity


def test_an_explanation_waits_for_a_model_that_is_down(env):
    model = KeywordModel()
    learner, model.available = Maple(env, seed=0, model=model), False
    with pytest.warns(MapleWarning, match="kept to be read later"):
        learner.tell(learner.ask(), Feedback("skip", explanation="safety"))
    model.available = True
    learner.tell(learner.ask(), Feedback("skip"))
    assert (len(learner.feedback), max(learner.weights, key=learner.weights.get)) == (2, "safety")


def test_the_user_is_told_what_cannot_be_read_or_learned(env):
    with pytest.warns(MapleWarning, match="no clear wish in 'hello'"):
        learner = Maple(env, "hello", model=KeywordModel())
    with pytest.warns(MapleWarning, match="changes gas_station_nearby"):
        learner.ask()


def test_learning_stops_when_the_questions_run_out(town):
    town.node(1, 0, 0).node(2, 1000, 0).node(3, 500, 400)
    town.road(10, [1, 2], "primary").road(20, [1, 3, 2])
    env = gym.make(
        "OSMRouting-v0", map=town.save(), origin=town.places[1], destination=town.places[2]
    )
    with pytest.warns(MapleWarning, match="No question is left after 1"):
        assert len(Maple(env, seed=0).learn(SimulatedTeacher({"time": 1}), 5).feedback) == 1


def test_bad_calls_are_named(env):
    learner = Maple(env, seed=0)
    elsewhere = Maple(gym.make("OSMRouting-v0", map="kotka")).ask()
    assert task_of(env).concepts != elsewhere.first.task.concepts
    for call, message in [
        (lambda: Feedback("frist"), "Did you mean 'first'"),
        (lambda: learner.tell(learner.ask(), "first"), "Feedback"),
        (lambda: learner.tell(elsewhere, Feedback("first")), "other concepts or scales"),
        (lambda: learner.learn(SimulatedTeacher({"time": 1}), -1), "budget"),
        (lambda: learner.learn(SimulatedTeacher({"time": 1}), regret=5), "regret must"),
        (lambda: learner.intervals(90), "probability must"),
        (lambda: Maple(env, method="brex"), "Did you mean 'b-rex'"),
        (lambda: Method(beta=0), "beta must be a positive number"),
        (lambda: Maple(env, examples=["Hurry."]), "An example is"),
        (lambda: Maple(env, examples=[("Hurry.", {"tme": 1})]), "Did you mean 'time'"),
        (lambda: Feedback("first", "caf\udce9"), "not text"),
        (lambda: Maple(env, "x" * 2001), "limit is 2,000"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert learner.feedback == []


def test_supposing_an_answer_leaves_the_learner_alone_and_foresees_its_next_question(env):
    learner = Maple(env, "safety", seed=0, model=KeywordModel())
    query, before = learner.ask(), learner.weights
    other = learner.supposing(query, Feedback("second"))
    other.correct("scenic")
    other.withdraw("scenic")
    assert (learner.answers, learner.weights) == ([], before)
    learner.tell(query, Feedback("second"))
    assert (other.ask().identity, other.weights) == (learner.ask().identity, learner.weights)


def test_a_correction_counts_for_more_than_an_explanation(env):
    explained, corrected = (Maple(env, "safety", seed=0, model=KeywordModel()) for _ in range(2))
    before = corrected.weights["scenic"]
    explained.tell(explained.ask(), Feedback("skip", "scenic"))
    corrected.correct("scenic")
    assert before < explained.weights["scenic"] < corrected.weights["scenic"] - 0.2
    assert corrected.weights["scenic"] == pytest.approx(corrected.weights["safety"], abs=0.15)
