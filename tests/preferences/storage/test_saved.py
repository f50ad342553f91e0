from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Feedback, InputError, Maple, SimulatedTeacher
from tests.fakes import KeywordModel

VERSION_1 = Path(__file__).parents[2] / "saved" / "preference-v1.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "preference.json"


@pytest.fixture
def learner(env, path):
    learner = Maple(env, "safety, s’il vous plaît", seed=0, model=KeywordModel())
    learner.tell(learner.ask(), Feedback("second", "scenic", "They look alike."))
    return learner.learn(SimulatedTeacher({"safety": 2, "scenic": 1}), 3, save_to=path)


def test_a_loaded_learner_carries_on_as_the_saved_one_would_without_its_model(env, learner, path):
    loaded = Maple.load(path, env)
    assert loaded.weights == pytest.approx(learner.weights)
    assert (loaded.instruction, loaded.feedback) == (learner.instruction, learner.feedback)
    trajectories = [each.answers[0][0].first for each in (learner, loaded)]
    np.testing.assert_array_equal(*(trajectory.observations for trajectory in trajectories))
    for each in (learner, loaded):
        each.learn(SimulatedTeacher({"time": 1}), 2)
    assert loaded.weights == pytest.approx(learner.weights)


def test_another_map_keeps_the_physical_trade_offs(env, learner, path):
    def rates(learner):
        per_unit = np.array([learner.weights[c.name] / c.scale for c in learner.concepts])
        return per_unit / per_unit[0]

    abroad = Maple.load(path, gym.make("OSMRouting-v0", map="kotka"))
    assert abroad.weights != pytest.approx(learner.weights, abs=0.01)
    np.testing.assert_allclose(rates(abroad), rates(learner))
    assert abroad.answers[0][0].first.amounts == pytest.approx(learner.answers[0][0].first.amounts)
    for _ in range(2):
        abroad.learn(SimulatedTeacher({"time": 1}), 1, save_to=path)
        np.testing.assert_allclose(rates(Maple.load(path, env)), rates(abroad))


@pytest.mark.parametrize("while_reading", [False, True])
def test_ctrl_c_loses_no_answer(env, path, while_reading):
    class Interrupted(KeywordModel):
        def read(self, *args):
            raise KeyboardInterrupt

    def teacher(query):
        if len(learner.answers) == 2:
            raise KeyboardInterrupt
        return Feedback("first", "why" if while_reading and learner.answers else "")

    learner = Maple(env, seed=0, model=Interrupted())
    with pytest.raises(KeyboardInterrupt):
        learner.learn(teacher, save_to=path)
    assert len(Maple.load(path, env).feedback) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(env, learner, path, encoding):
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert Maple.load(path, env).weights == pytest.approx(learner.weights)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "cut short"),
        (lambda text: "[" * 100_000, "cut short"),
        (lambda text: "{}", "not a file that"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3. Upgrade"),
        (lambda text: text.replace('"safety": 0', '"safety": -0'), "negative"),
        (lambda text: text.replace('"task_reward": 0.0', '"task_reward": NaN'), "finite"),
        (lambda text: text.replace('"choice": "', '"choice": "x'), "answers: 0: feedback"),
        (lambda text: text.replace('"speed"', '"tidiness"'), "other concepts"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(env, path, damage, message):
    path.write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=message):
        Maple.load(path, env)
