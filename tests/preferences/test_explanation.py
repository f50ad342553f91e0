import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from maple_gym import Maple, Query, SimulatedTeacher
from tests.fakes import KeywordModel
from tests.preferences.queries.test_rules import trajectories

TRUE = {"safety": 2, "scenic": 1}


def test_it_tells_what_it_believes_cannot_learn_and_cannot_capture(env, tmp_path):
    learner = Maple(env, "safety and ice cream", seed=0, model=KeywordModel())
    explanation = learner.learn(SimulatedTeacher(TRUE), 20).explain()
    text = str(explanation)
    assert "care most about safety" in text.splitlines()[0]
    assert "also about scenic" in text.splitlines()[0]
    assert (explanation.unlearnable, explanation.unmet) == (["gas station nearby"], ["ice cream"])
    assert "changes gas station nearby" in text
    assert "“ice cream”" in text
    explanation.save(tmp_path / "belief.png")
    assert np.array(Image.open(tmp_path / "belief.png")).std() > 10


def test_its_reasons_add_up_to_the_lead_whichever_way_it_is_asked(env):
    learner = Maple(env, seed=0).learn(SimulatedTeacher(TRUE), 8)
    query = learner.ask()
    best, other = sorted((query.first, query.second), key=lambda t: -t.utility(learner.weights))
    for asked in (Query(best, other), Query(other, best)):
        comparison = learner.explain(asked).comparison
        lead = best.utility(learner.weights) - other.utility(learner.weights)
        assert comparison.query.first is best
        assert sum(comparison.gains.values()) == pytest.approx(lead)
        assert str(comparison).startswith(f"A: {learner.task.describe(best)}")


@pytest.mark.parametrize("env_id", ["OSMRouting-v0", "HomeGrid-v0"])
def test_before_any_word_or_answer_it_claims_nothing(env_id):
    for seed in range(5):
        assert Maple(gym.make(env_id), seed=seed).ask().belief == "No concept stands out yet."


def test_concepts_that_move_together_are_named(env, task):
    totals = np.random.default_rng(0).normal(0, 0.2, (30, 10))
    totals[:, 1] = 2 * totals[:, 0]
    learner = Maple(env, seed=0, trajectories=trajectories(task, totals, [0] * 30))
    assert learner.explain().confounded == [("time", "speed")]


def test_with_nothing_to_compare_it_says_so(town):
    town.node(1, 0, 0).node(2, 1000, 0).road(10, [1, 2])
    trip = {"origin": town.places[1], "destination": town.places[2]}
    explanation = Maple(gym.make("OSMRouting-v0", map=town.save(), **trip), seed=0).explain()
    assert (explanation.comparison, len(explanation.unlearnable)) == (None, 10)
    assert "No choice here changes time" in str(explanation)
    assert explanation.picture.ndim == 3
