"""Whatever is done to a file, its reader gives a result or an error that is meant for the user."""

import json
import random
import re
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError, Maple, MapleError, task_of
from maple_gym.envs.crop.engines.outputs import SUMMARY_ONLY
from maple_gym.envs.crop.inputs.site import site_for
from maple_gym.envs.crop.options import Options
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.hints import Histories, Problem, learn_dynamics
from maple_gym.workflows.hint import MAINTENANCE
from maple_gym.workflows.study.config import Study
from maple_gym.workflows.study.methods.catalogue import method_named
from tests import farms

CASES = 60
SAVED = Path(__file__).with_name("saved")
WORDS = ["", "0", "-1", "-99", "366", "99999", "9" * 30, "1e400", "nan", "inf", "1,5", "²", "٣"]
WORDS += ["x", "é", '"', "{}", "[]", "@", "*", "\0", "\t", "true", "1982-02-30", "0001-01-01"]
VALUES = [None, True, -1, 0, 0.5, 1e300, 10**30, "", "x", [], {}, [[]], [0], ["x"], {"x": 1}]


def mangled(text, rng):
    """A word or a line is replaced, lost or repeated. The top is hit as often as all the rest."""
    lines = text.splitlines(keepends=True)
    for _ in range(rng.randint(1, 2)):
        k = rng.randrange(min(len(lines), rng.choice([5, len(lines)])))
        words = list(re.finditer(r"[\w.-]+", line := lines[k]))
        changes = ["", line * 2, line[: rng.randint(0, len(line))], rng.choice(lines)]
        for word in rng.choices(words, k=8) if words else ():
            width = rng.choice([0, len(word[0])])  # DSSAT reads by column
            changes.append(
                line[: word.start()] + rng.choice(WORDS).rjust(width) + line[word.end() :]
            )
        lines[k] = rng.choice(changes)
    return "".join(lines)


def replaced(value, rng):
    """JSON with another value somewhere in it, or none."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = replaced(value[key], rng)
    if rng.random() < 0.05:
        del copy[key]
    return copy


def survive(path, read, change=mangled, cases=1.0):
    clean, outcomes = path.read_text(encoding="utf-8"), set()
    read()
    for seed in range(int(CASES * cases)):
        path.write_text(change(clean, random.Random(seed)), encoding="utf-8")
        try:
            read()
            outcomes.add("read")
        except MapleError:
            outcomes.add("refused")
        except Exception as error:
            error.add_note(f"With the seed {seed}.")
            raise
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("name", ["MINE8201.MZX", "UFGA8201.WTH", "SOIL.SOL", "station.csv"])
def test_a_fields_files(name, tmp_path):
    (tmp_path / "station.csv").write_text(farms.csv(farms.weather(days=60)))
    given = {"experiment": farms.experiment(tmp_path), "mode": "all", "choose_planting": True}
    (tmp_path / "UFGA8201.WTH").write_text(farms.wth(farms.weather(days=60)))
    options = Options.parse(given | ({"weather": tmp_path / name} if "csv" in name else {}))

    def read():
        site = site_for(options, farms.DATA)
        site.filex(next(iter(site.measured), 1), Schedule({9: 60}, {9: 20}), SUMMARY_ONLY)

    survive(tmp_path / name, read)


def test_histories(tmp_path):
    (path := tmp_path / "h.csv").write_text(
        "trajectory,state,action\n" + "a,0,N\na,1,M\nb,4,M\n" * 3
    )
    survive(path, lambda: Histories.read(MAINTENANCE, path))


def test_a_problem(tmp_path):
    (path := tmp_path / "problem.toml").write_text(
        'states = { dry = "parched", moist = "well watered" }\nactions = ["wait", "water"]\n'
        "reward = { wait = [0, 1], water = [-0.2, 0.8] }\ndiscount = 0.9\n"
    )
    survive(path, lambda: learn_dynamics(Problem.read(path), [], []).policy)


def test_a_study(tmp_path):
    (path := tmp_path / "study.toml").write_text(
        'methods = [{ use = "pebble", segment = 25 }, { use = "published", beta = 3 }]\n'
        'seeds = 2\nquestions = [0, 5]\nwords = "none"\nteachers = ["paper"]\n[[environments]]\n'
        'use = "HomeGrid-v0"\npeople = [{ weights = { avoid_walls = 2 }, instruction = "Hm." }]\n'
    )
    survive(path, lambda: [method_named(m.use, m.settings) for m in Study.read(path).methods])


def test_a_map(town):
    town.grid(3, 3).node(9, 50, 50, amenity="fuel").way(8, [1, 2, 12, 1], leisure="park")
    town.road(7, [1, 12], maxspeed="30 mph", lanes="2", oneway="yes")
    path = (
        town.restrict("no_left_turn", 102, 2, 212).restrict("only_u_turn", 102, [203], 313).save()
    )

    def read():
        env = gym.make("OSMRouting-v0", map=path, destinations=2)
        assert np.isfinite(env.reset(seed=0)[0]).all()

    survive(path, read, cases=0.5)


def test_a_preference(env, tmp_path):
    (path := tmp_path / "mine.json").write_bytes((SAVED / "preference-v1.json").read_bytes())

    def read():
        learner = Maple.load(path, env)
        assert np.isfinite(learner.samples).all()
        learner.save(tmp_path / "again.json")

    survive(path, read, lambda text, rng: json.dumps(replaced(json.loads(text), rng)))


@pytest.mark.parametrize("name", ["OSMRouting-v0", "HomeGrid-v0", "MachineMaintenance-v0"])
def test_a_start(name):
    env = gym.make(name)
    start = task_of(env).random_start(np.random.default_rng(0))
    for seed in range(CASES):
        if isinstance(options := replaced(start, random.Random(seed)), dict):
            with suppress(InputError):
                assert env.reset(options=options)[0] in env.observation_space


def test_braces_in_an_experiment_stay_text(tmp_path):
    filex = farms.experiment(tmp_path, ("82097 FE001 AP001    10", "82097 FE001 AP001   {0}"))
    site = site_for(Options.parse({"experiment": filex}), farms.DATA)
    assert "AP001   {0}    60" in site.filex(1982, Schedule({9: 60}), SUMMARY_ONLY)


def test_weather_at_the_ends_of_the_calendar_or_past_the_limit(tmp_path):
    header, day = "date,srad,tmax,tmin,rain\n", "{}-01-01,12,20,8,0\n"
    for rows, message in [
        (day.format("0001"), "line 2 of w.csv has the year 1,"),
        (day.format(9999), "the year 9999"),
        (day.format(1982) * 200_001, "limit of 200,000 lines"),
    ]:
        (tmp_path / "w.csv").write_text(header + rows)
        with pytest.raises(InputError, match=message):
            gym.make(farms.ID, weather=tmp_path / "w.csv")
