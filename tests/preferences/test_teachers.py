import io

import numpy as np
import pytest

from maple_gym import Feedback, InputError, Maple, SimulatedTeacher, TerminalTeacher
from maple_gym.core.instructions import Person
from maple_gym.preferences.pool import draw_pool

TRUE = {"safety": 2, "scenic": 1}


@pytest.fixture
def queries(task):
    pool = draw_pool(task, np.random.default_rng(5))
    return [pool[index] for index in range(len(pool))]


@pytest.mark.parametrize("error_rate", [0, 0.05, 0.25])
def test_a_simulated_person_errs_as_often_as_stated(queries, error_rate):
    teacher = SimulatedTeacher(TRUE, error_rate=error_rate)
    wrong = [
        (teacher(query).choice == "first")
        != (query.first.utility(TRUE) > query.second.utility(TRUE))
        for query in queries * 10
    ]
    assert np.mean(wrong) == pytest.approx(error_rate, rel=0.3)


def test_a_simulated_person_names_what_decided(queries):
    teacher = SimulatedTeacher({"human_driving_friendly": 1}, error_rate=0, explain=1)
    assert teacher(queries[0]).explanation == "I care about human driving friendly."


def test_the_papers_person_skips_close_pairs_and_mentions_the_car_one_time_in_five(task, queries):
    person = Person({"safety": 3, "scenic": 2, "time": 1}, "", "", "I drive a gas car.")
    teacher = SimulatedTeacher.as_in_paper(task, person)
    told = [(query, teacher(query)) for query in queries * 4]
    for query, feedback in told:
        close = np.abs(query.first.concepts - query.second.concepts)[2:4].max() < 0.09
        assert (feedback.choice == "skip") == close == ("safety and scenic" in feedback.difficulty)
    said = [feedback.explanation for _, feedback in told]
    assert set(said) == {"", "I drive a gas car."}
    assert said.count("") / len(said) == pytest.approx(0.8, abs=0.04)


def test_the_terminal_takes_choices_reasons_and_second_tries(env, monkeypatch, capsys, tmp_path):
    lines = ["3", "", "1", " Second, it is [b]quieter", "s too alike", "E", "q"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    teacher, query = TerminalTeacher(tmp_path / "question.png"), Maple(env, seed=0).ask()
    assert [teacher(query) for _ in range(5)] == [
        Feedback("first"),
        Feedback("second", explanation="it is [b]quieter"),
        Feedback("skip", difficulty="too alike"),
        Feedback("equal"),
        None,
    ]
    shown = capsys.readouterr()
    assert (shown.out, "'3' is not one of the answers" in shown.err) == ("", True)
    assert "So far: No concept stands out yet." in shown.err
    assert f"{query.first.amounts['time']:.3g}" in shown.err
    assert (tmp_path / "question.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="input ended"):
        teacher(query)
