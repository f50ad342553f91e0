import csv
import json
import re

import gymnasium as gym
import minari
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from maple_gym import MapleError, task_of
from maple_gym.app.cli import app
from maple_gym.core.concept import weight_vector
from maple_gym.workflows.study.output.summary import interquartile_mean
from tests.test_package import ROOT


def test_the_interquartile_mean_and_its_interval():
    assert interquartile_mean([-900, 0, 1, 2, 3, 6, 7, 900]).mean == 3
    values = np.random.default_rng(0).normal(size=40)
    theirs = stats.bootstrap(
        [values], lambda x: np.sort(x)[10:30].mean(), method="percentile", rng=1, n_resamples=4000
    )
    np.testing.assert_allclose(
        interquartile_mean(values)[1:], theirs.confidence_interval, atol=0.03
    )


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=12))
def test_an_interval_lies_within_the_values(values):
    _, low, high = interquartile_mean(values)
    assert min(values) - 1e-6 <= low <= high <= max(values) + 1e-6


def test_a_failed_run_is_shown_everywhere_and_tried_again(desk, capsys):
    desk.add(
        "def shaky(trial):\n"
        "    if not (HERE / 'failed').exists():\n"
        "        (HERE / 'failed').touch()\n"
        "        raise KeyError('<b>')\n"
        "    return first(trial)"
    )
    desk.write(r"""["mine:shaky", {use = "mine:second", name = 'R&D <i> $\x_1$ | 5%'}]""", seeds=3)
    with pytest.raises(MapleError, match="1 of the runs failed"):
        app(["bench", str(desk.file), "--out", str(desk.out), "--jobs=1"], standalone_mode=False)
    rows = list(csv.DictReader(desk.results().decode().splitlines()))
    assert [row["status"] for row in rows] == ["failed"] + ["ok"] * 5
    page, markdown, latex = (
        (desk.out / name).read_text() for name in ("report.html", "report.md", "tables.tex")
    )
    for text in (page, markdown, latex, capsys.readouterr().out):
        assert "failed: 1 of 3" in text
    assert re.search(r"\| shaky \| 3 \| failed: 1 of 3 (\| failed )+\|\n", markdown)
    mean = np.mean([float(row["accuracy"]) for row in rows[3:]])
    assert rf"| R\&D \<i\> \$\\x\_1\$ \| 5% | 3 | planner | {mean:.1%} (" in markdown
    assert r"R\&D \textless{}i\textgreater{} \$\textbackslash{}x\_1\$ \textbar{} 5\% & 3 &" in latex
    assert re.findall(r'<[bi]>|(?:src|href)="(?!data:)', page) == []
    again = desk.run()
    assert (again.performed, again.failed) == (1, 0)


@pytest.mark.usefixtures("no_figures")
def test_minari_loads_the_trajectories_and_answers(desk, monkeypatch):
    desk.add(
        "from maple_gym import Query\n"
        "def cuts(trial):\n"
        "    one, other = trial.pool.groups[0][:2]\n"
        "    trial.ask(Query(one.segment(2, 3), other))\n"
        "    return first(trial)"
    )
    (name,) = desk.write('["mine:cuts"]').run(minari=True).datasets
    assert desk.run(minari=True).datasets == [name]
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(desk.out / "minari"))
    dataset, env = minari.load_dataset(name), gym.make("HomeGrid-v0")
    labels = list(dataset.storage.get_episode_metadata(range(dataset.total_episodes)))
    assert [(one["study_seed"], one["question"], one["side"]) for one in labels] == [
        (seed, question, side) for seed in range(2) for question in range(3) for side in range(2)
    ]
    for k in range(0, 12, 2):  # the oracle took the side with the greater true return
        lead = round(dataset[k].rewards.sum() - dataset[k + 1].rewards.sum(), 6)
        assert labels[k]["choice"] == {1: "first", 0: "equal", -1: "second"}[np.sign(lead)]
    segment, whole, task = dataset[0], dataset[1], task_of(env)
    assert (len(segment), segment.truncations[-1], whole.terminations[-1]) == (3, True, True)
    seen = [env.reset(options=json.loads(labels[1]["start"]))[0]]
    weights = weight_vector(task.instructions.report[0].weights, task.concepts)
    for action, reward in zip(whole.actions, whole.rewards, strict=True):
        observation, _, _, _, info = env.step(action)
        seen.append(observation)
        assert reward == pytest.approx(weights @ info["concepts"] + info["task_reward"])
    np.testing.assert_array_equal(whole.observations, seen)


def test_the_quick_study(tmp_path, capsys):
    """With the real language model."""
    study = str(ROOT / "benchmarks/studies/quick.toml")
    assert not app(["bench", study, "--out", str(tmp_path), "--jobs=1"], standalone_mode=False)
    accuracies = dict(re.findall(r"^(\S+) +\d+ +\w+ +([\d.]+)%", capsys.readouterr().out, re.M))
    assert float(accuracies["default"]) > float(accuracies["b-rex"]) > 50
    assert {path.suffix for path in (tmp_path / "figures").iterdir()} == {".pdf", ".png"}


def test_old_figures_go_and_an_errors_escape_characters_reach_no_output(desk, capsys):
    desk.add("def loud(trial):\n    raise ValueError('\\x1b[2Jgone')")
    (figures := desk.out / "figures").mkdir(parents=True)
    (desk.out / "study.txt").write_text("study.toml")
    for name in ("2-old-oracle.png", ".1-old-oracle.pdf.0123abcd.part", "mine.png"):
        (figures / name).touch()
    desk.write('["mine:loud", "mine:first"]', seeds=1)
    with pytest.raises(MapleError):
        app(["bench", str(desk.file), "--out", str(desk.out), "--jobs=1"], standalone_mode=False)
    assert {path.stem for path in figures.iterdir()} == {"1-homegrid_v0-oracle", "mine"}
    texts = [(desk.out / name).read_text() for name in ("runs.csv", "report.html", "report.md")]
    for text in (*texts, capsys.readouterr().err):
        assert ("\x1b" in text, "2Jgone" in text) == (False, True)
