import io

import numpy as np
import pytest

from maple_gym import Feedback, InputError, Maple, SimulatedTeacher, TerminalTeacher
from maple_gym.preferences.questions import task_queries

TRUE = {"safety": 2, "scenic": 1}


@pytest.fixture
def queries(task):
    return list(task_queries(task, np.random.default_rng(5)).values())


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
    assert f"{query.first.amounts['time']:.3g}" in shown.err
    assert (tmp_path / "question.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="input ended"):
        teacher(query)
