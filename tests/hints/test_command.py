import json

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from maple_gym import InputError, MapleWarning
from maple_gym.app.cli import app
from maple_gym.envs.maintenance.machine import KINDS
from maple_gym.hints import Problem, learn_dynamics
from maple_gym.workflows.hint import MAINTENANCE
from tests.fleets import fleet_csv


@pytest.fixture
def hint(tmp_path, monkeypatch, capsys):
    def hint(*arguments):
        app(["hint", "fleet.csv", "--current", "now.csv", *arguments], standalone_mode=False)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet.csv").write_text(fleet_csv(["vibrating", "smooth"] * 8, 200))
    (tmp_path / "now.csv").write_text("trajectory,state,action\nnew,0,N\nnew,0,\n")
    return hint


def test_opposite_hints_move_the_estimate_to_opposite_kinds(hint):
    """With the real language model."""
    for kind, text in [("vibrating", "It vibrates a lot."), ("smooth", "It runs smoothly.")]:
        found = json.loads(hint("--hint", text, "--json"))
        assert found["kernel"]["N"][0] == pytest.approx(KINDS[kind][0, 0], abs=0.05)
        trusted = {
            name.split()[0] for name, one in found["histories"].items() if one["trust"] > 0.5
        }
        assert (trusted, found["policy"][0], found["policy"][4]) == ({kind}, "N", "M")
    with pytest.warns(MapleWarning, match="fits no history better"):
        hint("--hint", "It is painted blue.")


def test_a_state_that_nobody_visited_is_unknown(hint, tmp_path):
    (tmp_path / "fleet.csv").write_text("trajectory,state,action\n" + "a,0,N\na,1,M\n" * 30)
    found, words = json.loads(hint("--json")), hint("--plot", "k.png")
    assert {"state": "3", "action": "N"} in found["unknown"]
    assert (found["low"]["N"][3], found["high"]["N"][3]) == ([0] * 5, [1] * 5)
    assert found["confidence"][3] is None
    assert "severe wear → unknown" in words
    assert "failed: maintain (a guess)" in words
    assert np.array(Image.open("k.png")).std() > 10
    with pytest.raises(InputError, match="already exists"):
        hint("--plot", "k.png")


def test_with_no_histories_it_is_the_dirichlet_posterior_of_its_own_steps():
    problem = Problem(["dry", "wet"], ["wait"], {"wait": [0, 1]})
    own = [("dry", "wait")] * 7 + [("wet", "wait"), ("dry", None)]
    found, posterior = learn_dynamics(problem, [], own), stats.beta(6.1, 1.1)
    assert found.kernel[0, 0, 0] == pytest.approx(posterior.mean())
    assert found.intervals[:, 0, 0, 0] == pytest.approx(posterior.interval(0.9), abs=0.02)


def test_another_problem_from_a_file(hint, tmp_path):
    (tmp_path / "field.toml").write_text(
        'states = ["dry", "moist"]\nactions = ["wait", "water"]\n'
        "reward = { wait = [0, 1], water = [-0.2, 0.8] }"
    )
    rows = "f,dry,wait\nf,dry,water\nf,moist,wait\nf,moist,water\nf,moist,wait\n" * 20
    for name in ("fleet.csv", "now.csv"):
        (tmp_path / name).write_text("trajectory,state,action\n" + rows)
    found = json.loads(hint("--problem", "field.toml", "--json"))
    assert found["kernel"]["wait"][1] == pytest.approx([0.5, 0.5], abs=0.02)
    assert (found["states"], found["policy"][0]) == (["dry", "moist"], "water")


def test_a_summary_tells_of_the_machine_and_not_of_its_keeper():
    worn, kept = [(0, "N"), (2, "M")] * 20, [(0, "N")] * 40
    tended = [(0, "M")] * 100 + [(0, "N"), (2, "M"), (0, "N"), (0, "N")] * 4
    summaries = learn_dynamics(MAINTENANCE, [worn, kept, tended], []).summaries
    assert summaries == [
        "It wears out quickly.",
        "It stays in good condition for long.",
        "It behaves like most others.",
    ]
