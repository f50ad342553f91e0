"""A failure is an error, and nothing is left behind."""

import gc
import multiprocessing
import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import DSSATError, InputError
from maple_gym.envs.crop.engines import process
from tests import farms
from tests.farms import ID, children, experiment, play


@pytest.fixture
def crop():
    gc.collect()  # other tests' environments
    with gym.make(ID) as env:
        env.reset(options={"season": 5})
        yield env


def finish(env):
    while "indicators" not in (info := env.step(env.unwrapped.expert_action())[4]):
        pass
    return info["indicators"]


@pytest.mark.parametrize("action", [[np.nan, 0], [1, np.inf], [1, 1.01], [-2, 0], [0], "no", None])
def test_a_bad_action_is_refused_and_leaves_no_process_yet_the_season_can_go_on(crop, action):
    for _ in range(70):
        crop.step(crop.unwrapped.expert_action())
    with pytest.raises(InputError, match="action"):
        crop.step(action)
    assert children() == []
    assert finish(crop) == farms.harvest(5)


def test_a_killed_child_is_an_error_and_never_a_short_season(crop):
    os.kill(*children(), signal.SIGKILL)
    with pytest.raises(DSSATError, match="Killed"):
        finish(crop)
    with pytest.raises(InputError, match="Call reset"):
        finish(crop)
    assert children() == []
    assert play(crop, 5)[-1]["indicators"] == farms.harvest(5)


def test_one_killed_child_of_a_batch_ends_them_all():
    gc.collect()
    envs = gym.make_vec(ID, 3)
    envs.reset(seed=0)
    os.kill(children()[1], signal.SIGTERM)
    with pytest.raises(DSSATError, match="Terminated"):
        envs.step(np.zeros((3, 2)))
    assert children() == []


@pytest.mark.parametrize("sent", [signal.SIGWINCH, signal.SIGSTOP, signal.SIGTSTP, signal.SIGCONT])
def test_a_harmless_signal_changes_nothing(crop, sent):
    os.kill(*children(), sent)
    assert finish(crop) == farms.harvest(5)


def test_a_hang_during_a_season_is_an_error(monkeypatch):
    monkeypatch.setattr(process, "TIMEOUT", 1)
    with gym.make(ID) as env:
        env.reset(seed=0)
        monkeypatch.setattr("maple_gym.envs.crop.engines.tracer.Tracee.resume", lambda self: None)
        with pytest.raises(DSSATError, match="hung"):
            env.step([0, 0])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sleep 60", "hung"),
        ("echo All done", "finished 0 seasons of .*: All done"),
        ("kill -8 $$", "Floating"),
    ],
)
def test_an_executable_that_hangs_does_nothing_or_crashes(body, message, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "TIMEOUT", 1)
    (script := tmp_path / "dssat").write_text(f"#!/bin/sh\n{body}\n")
    script.chmod(0o755)
    gc.collect()
    with pytest.raises(DSSATError, match=message):
        gym.make(ID, executable=script, experiment=experiment(tmp_path))
    assert children() == []


def test_dssats_own_message_reaches_the_user(tmp_path):
    filex = experiment(tmp_path, ("   -99   7.2   7.2", "   -99     0     0"))
    with pytest.raises(DSSATError, match=r"(?i)status 99: .*plant population.*MINE8201\.MZX"):
        gym.make(ID, experiment=filex)


def test_weather_that_dssat_gives_up_on_with_status_0_is_an_error(tmp_path):
    rows = farms.weather()
    rows[90] = (rows[90][0], 10, 0, 0, 0)
    (path := tmp_path / "w.csv").write_text(farms.csv(rows))
    with pytest.raises(DSSATError, match="Tmax and Tmin are both set to 0"):
        gym.make(ID, weather=path)


@pytest.mark.parametrize(("engine", "resets"), [("pause", 150), ("replay", 10)])
def test_resets_leak_nothing_and_close_clears_all(engine, resets, tmp_path, monkeypatch):
    def held():
        return len(list(Path("/proc/self/fd").iterdir())), len(list(tmp_path.iterdir()))

    gc.collect()
    monkeypatch.setattr("maple_gym.envs.crop.engines.folders.scratch_folder", lambda: tmp_path)
    env = gym.make(ID, engine=engine)
    descriptors, _ = held()
    for seed in range(resets):
        env.reset(seed=seed)
        env.step(env.unwrapped.action(anfer=seed % 2))
    assert held() in ((descriptors, 1), (descriptors, 2))  # the season's folder, and its twin's
    env.close()
    assert (held(), children()) == ((descriptors, 0), [])


def test_no_process_outlives_a_killed_parent(tmp_path):
    script = f"import gymnasium as g; e = g.make_vec('maple_gym:{ID}', 2); e.reset(); input('\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as parent:
        parent.stdout.readline()
        ends = [os.pidfd_open(pid) for pid in children(parent.pid)]
        parent.kill()
    assert len(ends) == 2
    for end in ends:
        assert select.select([end], [], [], 10)[0]
        os.close(end)


def test_a_season_goes_on_in_another_thread_and_in_a_fork(crop):
    expected = farms.harvest(5)
    with ThreadPoolExecutor(1) as pool:  # whose child dies with it
        pool.submit(lambda: [crop.step(crop.unwrapped.expert_action()) for _ in range(70)]).result()
    crop.step(crop.unwrapped.expert_action())
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    (fork := context.Process(target=lambda: results.put(finish(crop)))).start()
    fork.join()
    assert fork.exitcode == 0
    assert results.get() == finish(crop) == expected


def test_a_full_disk_is_named_and_no_output_is_believed(monkeypatch):
    env = gym.make(ID, engine="replay")
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(DSSATError, match="no space left"):
        env.reset(seed=0)
