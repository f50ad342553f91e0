"""Pausing, replay and a plain run of DSSAT tell the same story."""

import platform
import shutil
import warnings

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import MapleWarning, UnavailableError
from maple_gym.envs.crop.engines import choice, tracer
from maple_gym.envs.crop.engines.plain import PlainRun
from maple_gym.envs.crop.schedule import Schedule
from tests import farms
from tests.farms import ID, experiment, harvest, plain_run, play, rows_of

# Each variable's file, column and factor, and the step of its last printed digit.
PRINTED = {
    "grnwt": ("PlantGro.OUT", "GWAD", 1, 1),
    "topwt": ("PlantGro.OUT", "CWAD", 1, 1),
    "xlai": ("PlantGro.OUT", "LAID", 1, 0.01),
    "vstage": ("PlantGro.OUT", "L#SD", 1, 0.1),
    "swfac": ("PlantGro.OUT", "WSPD", 1, 0.001),
    "nstres": ("PlantGro.OUT", "NSTD", 1, 0.001),
    "dtt": ("PlantGro.OUT", "DTTD", 1, 0.01),
    "rtdep": ("PlantGro.OUT", "RDPD", 100, 1),
    "pcngrn": ("PlantN.OUT", "GN%D", 0.01, 0.0001),
    "wtnup": ("PlantN.OUT", "NUPC", 1, 0.1),
    "cleach": ("SoilNi.OUT", "NLCC", 1, 0.01),
    "cumsumfert": ("SoilNi.OUT", "NAPC", 1, 1),
    "totir": ("SoilWat.OUT", "IRRC", 1, 1),
    "ep": ("ET.OUT", "EPAA", 1, 0.001),
    "rain": ("Weather.OUT", "PRED", 1, 0.1),
    "tmax": ("Weather.OUT", "TMXD", 1, 0.1),
    "srad": ("Weather.OUT", "SRAD", 1, 0.1),
}
ROUNDING = {name: step for name, (*_, step) in PRINTED.items()} | {"trnu": 0.2, "growth": 2}
ROUNDING |= {"sw": 0.001, "tmin": 0.1, "wtdep": 1}


def assert_alike(paused, replayed):
    assert len(paused) == len(replayed)
    for name in paused[0]["state"]:
        one, other = ([info["state"][name] for info in infos] for infos in (paused, replayed))
        np.testing.assert_allclose(one, other, atol=0.501 * ROUNDING.get(name, 1e-9), err_msg=name)
    totals = [sum(info["concepts"] for info in infos[1:]) for infos in (paused, replayed)]
    np.testing.assert_allclose(*totals, atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_both_engines_equal_a_plain_run_of_a_random_schedule(seed, tmp_path):
    rng = np.random.default_rng(seed)
    season, planting = int(rng.integers(1, 100_000)), int(rng.integers(20, 35))
    anfer = dict(
        zip(sorted(rng.choice(130, 4, replace=False)), rng.integers(1, 201, 4), strict=True)
    )
    amir = dict(
        zip(sorted(rng.choice(130, 5, replace=False)), rng.integers(1, 501, 5) / 10, strict=True)
    )
    fertilizer = (
        f" 1 {82030 + d} FE001 AP001    10 {x:5}     0     0     0     0   -99\n"
        for d, x in anfer.items()
    )
    filex = experiment(
        tmp_path,
        (rows_of("FE001"), "".join(fertilizer)),
        (rows_of("IR001"), "".join(f" 1 {82030 + d} IR001 {x:5}\n" for d, x in amir.items())),
        (" 2150", f"{season:5}"),
        (" 1 82057", f" 1 {82030 + planting}"),
        ("MA              A", "MA              R"),
        measured=False,
    )
    columns, runs = plain_run(filex), []
    for engine in ("pause", "replay"):
        env = gym.make(ID, mode="all", choose_planting=True, engine=engine)

        def policy(state, action=env.unwrapped.action):
            day = state["day"]
            return action(anfer.get(day, 0), amir.get(day, 0), day == planting)

        runs.append(infos := play(env, season, policy))
        assert len(infos) - 1 == columns("ET.OUT")["DAS"][-1]
        for name, (file, column, factor, step) in PRINTED.items():
            printed = columns(file)
            ours = [infos[int(day)]["state"][name] for day in printed["DAS"] if day]
            theirs = printed[column][printed["DAS"] > 0] * factor
            np.testing.assert_allclose(ours, theirs, atol=0.501 * step, err_msg=name)
        assert infos[-1]["state"]["dap"] == columns("PlantGro.OUT")["DAP"][-1] + 1
    assert_alike(*runs)


@pytest.mark.parametrize(
    ("season", "options"),
    [
        (farms.NEVER_PLANTED, {}),
        (farms.FROZEN, {}),
        (3, {"mode": "irrigation", "days_per_step": 7}),
    ],
)
def test_the_engines_agree_on_failed_crops_and_on_weekly_steps(season, options):
    paused, replayed = (
        play(gym.make(ID, engine=e, **options), season) for e in ("pause", "replay")
    )
    assert_alike(paused, replayed)
    assert (paused[-1]["indicators"]["grnwt"] > 0) == bool(options)


def test_a_season_in_a_batch_is_untouched_by_those_before_it():
    folders, rng = (
        gym.make(ID, mode="all").unwrapped.simulator.farm.folders,
        np.random.default_rng(0),
    )
    seasons = [1, farms.NEVER_PLANTED, 2, farms.FROZEN, 3, 4]
    jobs = [
        (s, Schedule().adding(int(rng.integers(99)), *rng.choice([0, 50], 2))) for s in seasons * 2
    ]
    assert PlainRun(folders, jobs).result() == [
        PlainRun(folders, [job]).result()[0] for job in jobs
    ]


@farms.needs_published
def test_the_expert_repeats_the_published_experiment(tmp_path):
    shutil.copytree(farms.PUBLISHED, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    tmp_path.chmod(0o755)
    for mode, treatment in (("fertilization", 1), ("all", 3)):
        ours = harvest(experiment=tmp_path / "UFGA8201.MZX", treatment=treatment, mode=mode)
        theirs = plain_run(tmp_path / "UFGA8201.MZX", treatment)("PlantGro.OUT")["GWAD"][-1]
        assert ours["grnwt"] == pytest.approx(theirs, abs=0.5)


@farms.needs_published
def test_the_default_sites_figures_are_the_published_ones():
    files = {"soil": farms.PUBLISHED / "SOIL.SOL", "weather": farms.PUBLISHED / "UFGA.CLI"}
    assert harvest(7) == harvest(7, **files)


def test_a_users_own_executable_is_paused_if_it_can_be_and_else_they_are_told_once(tmp_path):
    own = {"experiment": experiment(tmp_path)}
    env = gym.make(ID, executable=shutil.copy(farms.EXECUTABLE, tmp_path / "mine"), **own)
    assert env.unwrapped.engine == "pause"

    script = tmp_path / "script"
    script.write_text(f'#!/bin/sh\nexec "{farms.EXECUTABLE}" "$@"\n')
    script.chmod(0o755)
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        envs = [gym.make(ID, executable=script, **own) for _ in range(2)]
    assert sum("paused: the executable is not a Linux program" in str(w.message) for w in told) == 1
    assert_alike(play(env), play(envs[0]))
    with pytest.raises(UnavailableError, match="not a Linux program"):
        gym.make(ID, executable=script, engine="pause", **own)


def test_where_ptrace_is_refused_it_replays(monkeypatch):
    monkeypatch.setattr(tracer, "SEIZE", -1)  # a request that the kernel refuses
    monkeypatch.setattr(choice, "_obstacles", {})
    monkeypatch.setattr(choice, "_warned", set())
    with pytest.warns(MapleWarning, match="refuses ptrace"):
        assert gym.make(ID).unwrapped.engine == "replay"


def test_where_no_executable_ships_it_says_how_to_get_one(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(UnavailableError, match=r"ships for Darwin.*dssat-csm-os.*executable"):
        gym.make(ID)
