"""Whatever is saved opens, and no answer that was saved is lost."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from maple_gym import Feedback, InputError, Maple, MapleWarning, Query, SimulatedTeacher
from maple_gym.preferences.storage import packing
from tests.own import line

TEACHER = SimulatedTeacher({"avoid_walls": 1})


@pytest.fixture
def env():
    return gym.make("HomeGrid-v0")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.json"


@pytest.fixture
def lengthy(env):
    """A learner whose three answers are about trajectories of 1,000 rows of 17 numbers."""
    learner, rng = Maple(env, seed=0), np.random.default_rng(0)
    for _ in range(3):
        query = learner.ask()
        pair = (query.first, query.second)
        pair = (replace(one, actions=rng.random((1000, 17), np.float32)) for one in pair)
        learner.tell(Query(*pair), Feedback("first"))
    return learner


def actions_of(learner):
    return [one.actions for query, _ in learner.answers for one in (query.first, query.second)]


def test_long_runs_of_actions_come_back_exactly_in_little_room(env, lengthy, path):
    lengthy.save(path)
    assert path.stat().st_size < 1.4 * 6 * 17_000 * 4
    np.testing.assert_array_equal(
        actions_of(Maple.load(path, env)), actions_of(lengthy), strict=True
    )
    text = path.read_text()
    path.write_text(text[:-100] + text[-100:].swapcase())
    with pytest.raises(InputError, match="fails its checksum"):
        Maple.load(path, env)


def test_a_version_1_file_over_64_mb_opens(env, lengthy, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(packing, "MOST_INLINE", np.inf)
        lengthy.save(path)
    content = json.loads(path.read_text()) | {"version": 1}
    del content["arrays"], content["environment"]["folder"]
    path.write_text(json.dumps(content) + " " * 65_000_000)
    np.testing.assert_array_equal(actions_of(Maple.load(path, env)), actions_of(lengthy))


@settings(max_examples=40)
@given(
    arrays(st.sampled_from(["f4", "f8", "i8", "u1", "?"]), array_shapes(max_dims=2, max_side=30))
)
def test_any_actions_are_unpacked_as_they_were(rows):
    table = {}
    document = json.dumps({"rows": packing._actions(rows, table)}, indent=1)
    content, found = packing.parse(b"".join(packing.with_table(document, table)))
    np.testing.assert_array_equal(packing.unpacked({}, content["rows"], found)[1], rows)


def test_numpys_numbers_are_saved_too(path):
    learner = Maple(line(), seed=np.int64(3))
    query = learner.ask()
    first = replace(query.first, start={"start_seed": np.int64(query.first.start["start_seed"])})
    learner.tell(Query(first, query.second), Feedback("first", seconds=np.float32(2)), save_to=path)
    loaded = Maple.load(path, line())
    assert (loaded.answers[0][0].identity, loaded.feedback[0].seconds) == (query.identity, 2)
    assert loaded.intervals(np.float32(0.9)) == loaded.intervals(0.9)


def test_running_a_script_again_keeps_the_earlier_answers(env, path):
    Maple(env).learn(TEACHER, budget=4, save_to=path)
    for budget, kept in [(2, "mine.1.json"), (1, "mine.2.json")]:
        with pytest.warns(MapleWarning, match=f"is kept as '{kept}'"):
            Maple(env).learn(TEACHER, budget=budget, save_to=path)
    counts = {file.name: len(Maple.load(file, env).answers) for file in path.parent.iterdir()}
    assert counts == {"mine.1.json": 4, "mine.2.json": 2, "mine.json": 1}


def test_carrying_on_makes_no_copy_unless_another_learner_has_written(env, path):
    Maple(env).learn(TEACHER, budget=1, save_to=path)
    one, other = Maple.load(path, env), Maple.load(path, env)
    one.learn(TEACHER, budget=2, save_to=path)
    assert list(path.parent.iterdir()) == [path]
    other.learn(TEACHER, budget=1, save_to=path)
    assert len(Maple.load(path.with_name("mine.1.json"), env).answers) == 3


def test_another_file_is_refused_before_anybody_is_asked(env, path):
    path.write_text(text := '{"my": "results"}')
    learner = Maple(env)
    for call in (lambda: learner.learn(pytest.fail, save_to=path), lambda: learner.save(path)):
        with pytest.raises(InputError, match="is not a preference"):
            call()
    assert path.read_text() == text


@pytest.mark.parametrize(("choice", "total"), [("second", 1), ("first", 2)])
def test_restore_knows_an_answer_whichever_side_it_was_shown_on(env, path, choice, total):
    earlier, later = Maple(env, seed=0), Maple(env, seed=0)
    earlier.tell(query := earlier.ask(), Feedback("first"), save_to=path)
    later.tell(Query(query.second, query.first), Feedback(choice))
    later.restore(path)
    assert len(later.answers) == total
