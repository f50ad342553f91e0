import re

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Maple, SimulatedTeacher, task_of
from maple_gym.core.concept import weight_vector
from maple_gym.preferences.queries.pool import task_pool
from maple_gym.workflows.metrics import SuccessRates, Yardstick
from tests.fakes import KeywordModel

TRUE, OTHER = {"safety": 1, "scenic": 1}, {"safety": 1}
COMMON = {"avoid", "placing", "on", "low", "few", "friendly", "nearby", "station", "grain", "left"}


def test_the_three_measures(task):
    yardstick = Yardstick.of(task)
    pairs = [yardstick.pool[k] for k in range(len(yardstick.pool))]
    signs = [[q.first.utility(w) > q.second.utility(w) for q in pairs] for w in (TRUE, OTHER)]
    assert yardstick.accuracy(OTHER, TRUE) == pytest.approx(np.mean(np.equal(*signs)), abs=0.01)
    assert yardstick.cosine_distance(OTHER, TRUE) == pytest.approx(1 - 0.5**0.5)
    assert yardstick.cost_difference(TRUE, TRUE) == 0 < yardstick.cost_difference(OTHER, TRUE)


def test_success_rates_of_a_perfect_oracle(env):
    teacher, model = SimulatedTeacher(OTHER, too_close=0.1), KeywordModel()
    model.answerable = lambda question, *_: question.gaps[2] >= 0.1
    learner = Maple(env, seed=0, method="published", model=model)
    while all(told.choice != "skip" for told in learner.feedback):  # no oracle is asked before
        learner.learn(teacher, 1)
    learner.learn(counter := SuccessRates(learner, teacher), 6)
    rates, gaps = counter.rates, task_pool(learner.task).differences.concepts[:, 2]
    assert (rates["Y0"], rates["Y1"], rates["AQSR"]) == (1, 1, np.mean(np.abs(gaps) >= 0.1))
    assert (
        rates["QSR"]
        == rates["OQSR"]
        == np.mean([t.choice != "skip" for t in learner.feedback[-6:]])
    )


@pytest.mark.parametrize("env_id", ["OSMRouting-v0", "HomeGrid-v0", "DSSATCrop-v0"])
def test_each_environment_has_fifty_people_whose_natural_words_imply_more_than_they_name(env_id):
    task = task_of(gym.make(env_id))
    known = task.instructions
    assert (len(known.tune), len(known.report)) == (20, 30)
    shown = {example.text for example in known.examples}
    assert not shown & {text for p in known.report for text in (p.clear, p.natural)}
    for person in (*known.tune, *known.report):
        weight_vector(person.weights, task.concepts)
        said = set(re.findall(r"[a-z]+", person.natural.lower()))
        named = [bool(said & set(name.split("_")) - COMMON) for name in person.weights]
        assert sum(named) < len(named) / 2, person.natural
