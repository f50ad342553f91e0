import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Feedback, InputError, Maple, MapleWarning, SimulatedTeacher, task_of
from maple_gym.core.concept import random_weights
from maple_gym.preferences.questions import identity, task_queries
from tests.fakes import KeywordModel


def test_answers_find_the_weights_and_active_questions_find_them_sooner(env, task):
    rng, pool = (
        np.random.default_rng(0),
        list(task_queries(task, np.random.default_rng(1)).values()),
    )
    flat, active, passive = [], [], []
    for seed in range(8):
        true = random_weights(task.concepts, rng) * [not c.constant for c in task.concepts]
        true /= np.linalg.norm(true)
        teacher, told = SimulatedTeacher(true, seed=seed), Maple(env, seed=seed)
        flat.append(1 - told.weight_vector @ true)
        for query in rng.permutation(pool)[:20]:
            told.tell(query, teacher(query))
        passive.append(1 - told.weight_vector @ true)
        active.append(1 - Maple(env, seed=seed).learn(teacher, 20).weight_vector @ true)
    assert np.mean(active) < 0.85 * np.mean(passive) < 0.7 * np.mean(flat)


def test_questions_compare_one_trip_never_repeat_and_leave_the_environment_alone(env, task):
    env.reset(seed=0)
    start = task.current_start()
    learner = Maple(env, seed=0).learn(lambda query: Feedback("skip"), 12)
    queries = [query for query, _ in learner.answers]
    assert all(query.first.start == query.second.start for query in queries)
    assert len({identity(query) for query in queries}) == 12
    assert task.current_start() == start
    assert learner.weights == Maple(env, seed=0).weights, "a skip says nothing"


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
    assert len(np.unique(learner.samples, axis=0)) > 1000


def test_an_instruction_and_an_explanation_each_raise_their_concept(env):
    learner = Maple(env, "scenic", seed=0, model=KeywordModel())
    assert learner.weights["scenic"] > 0.8 > 0.2 > learner.weights["safety"]
    learner.tell(learner.ask(), Feedback("skip", explanation="safety"))
    assert learner.weights["safety"] == pytest.approx(learner.weights["scenic"], abs=0.05)


def test_answers_overrule_a_misread_instruction(env):
    learner = Maple(env, "autopilot friendly", seed=0, model=KeywordModel())
    weights = learner.learn(SimulatedTeacher({"safety": 1}), 20).weights
    assert max(weights, key=weights.get) == "safety"


def test_an_explanation_waits_for_a_model_that_is_down(env):
    model = KeywordModel()
    learner, model.available = Maple(env, seed=0, model=model), False
    with pytest.warns(MapleWarning, match="kept to be read later"):
        learner.tell(learner.ask(), Feedback("skip", explanation="safety"))
    model.available = True
    learner.tell(learner.ask(), Feedback("skip"))
    assert (len(learner.feedback), learner.weights["safety"] > 0.8) == (2, True)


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
        (lambda: Maple(env, "x" * 2001), "limit is 2,000"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert learner.feedback == []
