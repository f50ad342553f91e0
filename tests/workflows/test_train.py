import json

import pytest
from filelock import FileLock
from stable_baselines3 import PPO

from maple_gym import Feedback, InputError, Maple, Method
from maple_gym.workflows.train import train
from maple_gym.workflows.training.learning_curve import LearningCurve

ID = "OSMRouting-v0"
TRUE = {"safety": 2, "scenic": 1}


def test_from_a_sentence_to_a_driver_that_beats_the_quickest_route(env, tmp_path):
    words = "Keep it safe, with a view. <script>alert(1)</script>"
    results = train(ID, tmp_path, instruction=words, simulate=TRUE, steps=400_000)
    cost = {contender: row["cost"] for contender, row in results["evaluation"].items()}
    assert cost["best possible"] <= cost["agent"] < cost["quickest"]
    assert results["evaluation"]["agent"]["success"] >= 0.99
    assert results["learning_curve"][-1][1] > results["learning_curve"][0][1]

    assert json.loads((tmp_path / "results.json").read_text()) == results
    assert Maple.load(tmp_path / "preference.json", env).weights == pytest.approx(
        results["weights"]
    )
    assert PPO.load(tmp_path / "policy.zip").num_timesteps == results["steps"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("<script>" in page, "&lt;script&gt;" in page) == (False, True)
    assert (page.count("data:image/png"), "person is simulated" in page) == (3, True)
    with pytest.raises(InputError, match="finished run"):
        train(ID, tmp_path, instruction=words, simulate=TRUE)


def test_an_interrupted_run_asks_only_the_questions_that_are_left(tmp_path):
    asked = []

    def teacher(query):
        asked.append(query)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return Feedback("first")

    with pytest.raises(KeyboardInterrupt):
        train(ID, tmp_path, teacher=teacher, questions=4)
    with pytest.raises(InputError, match="other settings"):
        train(ID, tmp_path, teacher=teacher, options={"map": "kotka"})
    results = train(ID, tmp_path, teacher=teacher, questions=4, steps=1)
    assert (results["answers"], len(asked)) == (4, 5)
    assert "simulated" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_interrupted_training_goes_on_with_its_whole_curve(tmp_path, monkeypatch):
    asked, steps, on_step = [], [], LearningCurve._on_step

    def stopping(self):
        steps.append(self.num_timesteps)
        if len(steps) == 150:
            raise KeyboardInterrupt
        return on_step(self)

    monkeypatch.setattr(LearningCurve, "_on_step", stopping)
    with pytest.raises(KeyboardInterrupt):
        train("HomeGrid-v0", tmp_path, teacher=asked.append, steps=80_000)
    results = train("HomeGrid-v0", tmp_path, teacher=asked.append, steps=80_000)
    assert (len(asked), steps) == (1, list(range(256, results["steps"] + 1, 256)))
    curve = [point[0] for point in results["learning_curve"]]
    assert curve == sorted(curve)
    assert curve[0] < 150 * 256 < curve[-1]
    assert not (tmp_path / "checkpoints").exists()


def test_a_saved_preference_trains_sac_on_one_trip_with_no_questions(env, tmp_path):
    learner = Maple(env, seed=0)
    learner.save(tmp_path / "p.json")
    trip = {"origin": (60.1676, 24.9510), "destination": (60.1710, 24.9391)}
    results = train(
        ID, tmp_path / "run", preference=tmp_path / "p.json", options=trip, agent="sac", steps=100
    )
    assert results["weights"] == pytest.approx(learner.weights)
    assert (results["episodes"], results["held_out"]) == (1, False)


def test_the_household_robot_needs_no_special_treatment(tmp_path):
    results = train("HomeGrid-v0", tmp_path, simulate={"avoid_walls": 1}, steps=1)
    assert results["weights"]["avoid_walls"] > 0.9
    rows = results["evaluation"]
    assert list(rows) == ["agent", "planner", "quickest", "best possible"]
    assert rows["planner"]["by walls"] < rows["quickest"]["by walls"]
    assert "Asked to" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_users_environment_trains_with_no_planner_and_no_goal(tmp_path):
    results = train("tests.own:Line-v0", tmp_path, simulate={"right": 1}, steps=20_000, rules=True)
    rows = results["evaluation"]
    assert list(rows) == ["agent", "random policy"]
    assert rows["agent"]["right"] == pytest.approx(5)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("planner" in page, "success" in rows["agent"]) == (False, False)
    rule = "At each step, take action 2."
    assert (rule in page, (tmp_path / "rules.txt").read_text("utf-8")[: len(rule)]) == (True, rule)


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="Another run"):
        train(ID, tmp_path, simulate=TRUE)
    (tmp_path / "policy.zip").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        train(ID, tmp_path, simulate=TRUE)
    assert (tmp_path / "policy.zip").read_text() == "mine"


def test_a_method_with_a_part_of_ones_own_trains_and_resumes(tmp_path):
    def teacher(query):
        asked.append(query)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return Feedback("first")

    asked, method = [], Method(rule=lambda candidates, belief, rng: range(len(candidates)))
    with pytest.raises(KeyboardInterrupt):
        train("MachineMaintenance-v0", tmp_path, teacher=teacher, method=method)
    results = train(
        "MachineMaintenance-v0", tmp_path, teacher=teacher, method=method, questions=2, steps=1
    )
    assert (results["answers"], asked[1].identity) == (2, asked[2].identity)
