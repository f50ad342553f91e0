import io

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from maple_gym import Feedback, InputError, Maple, SimulatedTeacher, TerminalTeacher
from maple_gym.core.instructions import Person
from maple_gym.preferences.queries.pool import draw_pool, task_pool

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


def told_about_the_pool(task, times=1, **habits):
    pool, teacher = task_pool(task), SimulatedTeacher({"safety": 1}, error_rate=0, **habits)
    queries = [pool[k] for k in range(len(pool))] * times
    return queries, np.array([teacher(query).choice for query in queries])


def test_a_mistaken_teacher_errs_as_often_on_clear_pairs(task):
    queries, choices = told_about_the_pool(task, 30, mistakes=0.1)
    leads = np.array([q.first.concepts[2] - q.second.concepts[2] for q in queries])
    wrong, clear = (choices == "first") != (leads > 0), np.abs(leads) > np.median(np.abs(leads))
    assert (wrong[clear].mean(), wrong[~clear].mean()) == pytest.approx((0.1, 0.1), abs=0.02)


def test_ties_are_the_closest_pairs_and_skips_the_poorest(task):
    queries, choices = told_about_the_pool(task, ties=0.2)
    gaps = np.array([abs(q.first.concepts[2] - q.second.concepts[2]) for q in queries])
    assert np.mean(choices == "equal") == pytest.approx(0.2, abs=0.01)
    assert gaps[choices == "equal"].max() <= gaps[choices != "equal"].min()
    queries, choices = told_about_the_pool(task, skips=0.2)
    best = np.array(
        [max(t.concepts[2] / len(t.actions) for t in (q.first, q.second)) for q in queries]
    )
    assert np.mean(choices == "skip") == pytest.approx(0.2, abs=0.02)
    assert best[choices == "skip"].max() <= best[choices != "skip"].min()


def test_a_myopic_teacher_goes_by_the_last_steps(task):
    def recalled(one):
        return sum(0.9**age * row[2] for age, row in enumerate(one.step_concepts[::-1]))

    queries, choices = told_about_the_pool(task, memory=0.9)
    assert list(choices == "first") == [recalled(q.first) > recalled(q.second) for q in queries]


def test_no_weights_explain_a_hidden_taste(task):
    pool, taste = task_pool(task), SimulatedTeacher({"safety": 1}, hidden=0.5).taste(task)
    gaps, known = pool.gaps(np.array([*map(taste.utility, pool.trajectories)])), pool.differences
    rest = gaps - LinearRegression(fit_intercept=False).fit(known.concepts, gaps).predict(
        known.concepts
    )
    assert np.linalg.norm(rest) == pytest.approx(0.5 * np.linalg.norm(known.concepts[:, 2]), 1e-3)
    assert all(taste.utility(one) <= one.utility({"safety": 1}) + 1e-6 for one in pool.trajectories)
