import json
import os
import re
import signal
import subprocess
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import pytest
from PIL import Image

from maple_gym import Maple, SimulatedTeacher
from maple_gym.app.cli import main
from tests.farms import experiment, plain_run

TRIP = ["route", "--from", "60.1676,24.9510", "--to", "60.1785,24.9500"]
TRAIN = ["train", "OSMRouting-v0", "--out", "run"]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["maple-gym", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or 0, *capsys.readouterr()

    return run


def test_route_prints_one_feature_and_weights_change_it(run):
    quick, safe = (json.loads(run(*TRIP, *more)[1]) for more in ([], ["--weights", " Safety = 2,"]))
    assert (quick["type"], quick["geometry"]["type"]) == ("Feature", "LineString")
    assert quick["geometry"]["coordinates"][0] == pytest.approx([24.9510, 60.1676], abs=1e-3)
    quick, safe = quick["properties"], safe["properties"]
    assert quick["duration_s"] < safe["duration_s"]
    assert quick["costs"]["safety"] > safe["costs"]["safety"]


def test_route_follows_a_saved_preference(run, env):
    learner = Maple(env, seed=0).learn(SimulatedTeacher({"safety": 1}), 5, save_to="p.json")
    weights = ",".join(f"{name}={weight}" for name, weight in learner.weights.items())
    assert run(*TRIP, "--preference", "p.json")[1] == run(*TRIP, "--weights", weights)[1]


def test_route_writes_gpx_and_pictures_but_never_over_a_file(run):
    line = json.loads(run(*TRIP, "--out", "a.gpx")[1])["geometry"]["coordinates"]
    points = ElementTree.parse("a.gpx").iter("{http://www.topografix.com/GPX/1/1}trkpt")
    assert [[float(point.get("lon")), float(point.get("lat"))] for point in points] == line
    run(*TRIP, "--out", "a.png")
    assert Image.open("a.png").width == 840
    assert "already exists" in run(*TRIP, "--out", "a.png")[2]


def test_route_takes_negative_coordinates(run, town):
    town.node(1, -500, -500).node(2, -100, -500).road(7, [1, 2])
    ends = [",".join(map(str, town.places[node])) for node in (1, 2)]
    _, out, _ = run("route", "--map", town.save(), "--from", ends[0], "--to", ends[1])
    assert json.loads(out)["properties"]["osm_ways"] == [7]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*TRIP, "--weights", "fun=1"], "Unknown concept 'fun'"),
        ([*TRIP, "--weights", "time=-1"], "negative"),
        ([*TRIP, "--weights", "time=nan"], "nan"),
        ([*TRIP, "--weights", "time"], "name=value"),
        ([*TRIP, "--weights", "time=1,time=2"], "twice"),
        ([*TRIP, "--map", "gone.osm"], "gone.osm"),
        ([*TRIP, "--preference", "gone.json"], "does not exist"),
        ([*TRIP, "--out", "a.kml"], ".kml"),
        (["route", "--from", "1,2", "--to", "60.17,24.95"], "off the map"),
        (["route", "--from", "here", "--to", "60.17,24.95"], "latitude,longitude"),
        (["route", "--from", "1,2"], "--to"),
        (["train", "OSMRouting-v1", "--out", "run"], "Did you mean 'OSMRouting-v0'"),
        (["train", "CartPole-v1", "--out", "run"], "WithConcepts"),
        (["train", "gone:Mine-v0", "--out", "run"], "No module named 'gone'"),
        (["train", "HomeGrid-v0", "--out", "run", "--option", "observation=words"], "Text"),
        (["train", "tests.own:Line-v0", "--out", "run", "--agent", "maskable-ppo"], "action_masks"),
        (["check", "tests.own:Line-v0", "--option", "length=3"], "'length'"),
        ([*TRAIN, "--simulate", "fun=1"], "Unknown concept 'fun'"),
        ([*TRAIN, "--option", "trip=1,2"], "Did you mean 'trip_km'"),
        ([*TRAIN, "--option", "num_envs=2"], "num_envs"),
        ([*TRAIN, "--steps", "0"], "steps"),
        ([*TRAIN, "--max-tokens", "9"], "max_tokens is for a chat model"),
        ([*TRAIN, "--model", "ollama:x", "--timeout", "-1"], "timeout"),
        ([*TRAIN, "--teacher", "oracle"], "Unknown teacher"),
        ([*TRAIN, "--instruction", "Be safe.", "--model", "."], "without an instruction"),
    ],
)
def test_a_mistake_gets_one_line_and_a_non_zero_exit(run, arguments, message):
    code, out, err = run(*arguments)
    assert (code > 0, out) == (True, "")
    assert err.splitlines()[-1].startswith("Error: ")
    assert message in err.splitlines()[-1]


def test_check_finds_a_users_environment_in_this_folder(run, tmp_path):
    source = "import gymnasium, tests.own\ngymnasium.register('Mine-v0', tests.own.line)"
    (tmp_path / "lines.py").write_text(source)
    code, out, _ = run("check", "lines:Mine-v0", "--option", "fit_scales=false")
    assert (code, out.count("passed"), out.count("skipped")) == (0, 10, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_at_the_terminal_keeps_the_answers_for_the_next_run(tmp_path):
    command = [sys.executable, "-m", "maple_gym", *TRAIN, "--questions", "3", "--steps", "1"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        text=True,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # ignored in background jobs
    ) as process:
        print("1\n2", file=process.stdin, flush=True)
        questions = (line for line in process.stderr if "Which do you prefer" in line)
        for _ in range(3):
            next(questions)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130

    again = subprocess.run(command, cwd=tmp_path, text=True, input="e\n", capture_output=True)
    assert (again.returncode, "report.html" in again.stdout) == (0, True)
    answers = json.loads((tmp_path / "run" / "preference.json").read_text())["answers"]
    assert [answer["feedback"]["choice"] for answer in answers] == ["first", "second", "equal"]


def test_a_preference_brings_its_map_unless_another_is_named(run, town):
    town.grid(3, 3).save()
    Maple(gym.make("OSMRouting-v0", map="town.osm", bbox=(-1, -1, 1, 1))).save("p.json")
    start, end = (",".join(map(str, town.places[node])) for node in (1, 3))
    files = ["--out", "a.gpx", "--out", "a.json"]
    _, out, _ = run("route", "--from", start, "--to", end, "--preference", "p.json", *files)
    assert json.loads(out)["properties"]["osm_ways"] == [102, 203]
    assert (Path("a.json").read_text(), Path("a.gpx").exists()) == (out, True)
    assert run(*TRIP, "--preference", "p.json", "--map", "helsinki")[0] == 0


@pytest.mark.usefixtures("few_seasons")
def test_advise_sets_a_schedule_beside_the_experiments_own(run, tmp_path):
    filex = experiment(tmp_path / "trial")
    advise = ["advise", filex, "--weights", "grain_yield=4,low_fertilizer=1"]
    code, out, _ = run(*advise, "--out", "plan.csv")
    doses = [line.split(",") for line in Path("plan.csv").read_text().splitlines()[1:]]
    assert [line.split() for line in out.splitlines()[1 : len(doses) + 1]] == doses
    total = sum(int(dose) for *_, dose in doses)
    assert re.search(rf"fertilizer, kg N/ha +{total} +116\n", out)
    assert (code, "2 seasons of generated weather" in " ".join(out.split())) == (0, True)
    assert "already exists" in run(*advise, "--out", "plan.csv")[2]

    out = run(*advise, "--option", f"weather={filex.with_name('UFGA8201.WTH')}")[1]
    assert "flatter" in out
    assert re.search(rf"grain, kg/ha .* {plain_run(filex)('PlantGro.OUT')['GWAD'][-1]:,.0f}\n", out)


@pytest.mark.usefixtures("few_seasons")
def test_a_preference_brings_its_field_but_no_program(run, tmp_path):
    options = {"experiment": experiment(tmp_path / "trial"), "mode": "irrigation"}
    Maple(gym.make("DSSATCrop-v0", **options)).save(path := tmp_path / "p.json")
    saved = json.loads(path.read_text())
    saved["environment"]["options"]["executable"] = "no-such-program"
    path.write_text(json.dumps(saved))
    code, out, _ = run("advise", "--preference", path)
    assert (code, "experiment" in out, "nitrogen_kg_ha" in out) == (0, True, False)
    assert "Say what matters" in run("advise")[2]


def test_output_to_a_file_is_utf_8_whatever_the_code_page(tmp_path):
    (tmp_path / "h.csv").write_text("trajectory,state,action\na,0,N\na,1,\n")
    command = [sys.executable, "-m", "maple_gym", "hint", tmp_path / "h.csv"]
    assert (
        "→"
        in subprocess.check_output(
            command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
        ).decode()
    )
