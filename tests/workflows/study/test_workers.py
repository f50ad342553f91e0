import os
import select
import signal
import subprocess
import sys
import time

import pytest
from distributed import LocalCluster

from maple_gym import UnavailableError

pytestmark = pytest.mark.usefixtures("no_figures")
DYING = """
def dies_once(trial):
    try:
        (HERE / "died").touch(exist_ok=False)
    except FileExistsError:
        return called("again", trial)
    os._exit(1)


def dies(trial):
    os._exit(1)
"""
METHODS = '["b-rex", "mine:dies_once", "mine:first"]'


def undisturbed(desk, methods):
    desk.add(DYING)
    (desk.folder / "died").touch()
    desk.write(methods).run("here")
    (desk.folder / "died").unlink()
    return desk.results("here")


def test_processes_give_the_same_results_and_only_a_run_that_kills_them_fails(desk):
    expected = undisturbed(desk, '["b-rex", "mine:first"]')
    desk.write('["b-rex", "mine:first"]').run(jobs=2)
    assert desk.results() == expected
    results = desk.write('["mine:dies", "mine:second"]', seeds=1).run(jobs=2)
    assert [row["status"] for row in results.rows] == ["failed", "ok"]
    assert "Its worker died" in (desk.out / "runs.csv").read_text()


def test_a_dask_cluster_loses_nothing_with_a_worker_and_follows_an_edit(desk):
    expected = undisturbed(desk, METHODS)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster:
        desk.calls()
        desk.run(scheduler=cluster.scheduler_address)
        workers = {line.split()[1] for line in (desk.folder / "calls.log").read_text().splitlines()}
        assert (desk.results(), (desk.folder / "died").exists()) == (expected, True)
        assert str(os.getpid()) not in workers
        desk.calls()
        desk.module.write_text(desk.module.read_text().replace('("first"', '("edited"'))
        desk.run(scheduler=cluster.scheduler_address)
        assert desk.calls() == ["edited"] * 2


def test_a_scheduler_that_does_not_answer_is_named(desk, server, monkeypatch):
    monkeypatch.setattr("maple_gym.workflows.study.workers.CONNECT_TIMEOUT", 0.3)
    with pytest.raises(UnavailableError, match="No Dask scheduler answers at"):
        desk.write().run(scheduler=server.url.replace("http", "tcp"))


def test_a_killed_study_carries_on(desk):
    desk.add("def waits(trial):\n    while (HERE / 'wait').exists(): pass\n    return first(trial)")
    desk.write('["mine:second", "mine:waits"]').run("whole")
    (desk.folder / "wait").touch()
    command = [sys.executable, "-m", "maple_gym", "bench", desk.file, "--out", desk.out, "--jobs=1"]
    with subprocess.Popen(command) as study:
        while len(list(desk.out.glob("runs/*.json"))) < 2 and study.poll() is None:
            time.sleep(0.1)
        study.send_signal(signal.SIGKILL)
    (desk.folder / "wait").unlink()
    assert (desk.run().performed, desk.results()) == (2, desk.results("whole"))


@pytest.mark.skipif(sys.platform != "linux", reason="It waits on a pidfd")
def test_workers_keep_off_the_gpu_and_end_with_a_killed_study(desk):
    desk.add(
        "from maple_gym.language import hub\n"
        "def spins(trial):\n"
        "    called(hub._device.get(), trial)\n"
        "    while HERE.exists(): pass"
    )
    desk.write('["mine:spins"]')
    (log := desk.folder / "calls.log").touch()
    command = [sys.executable, "-m", "maple_gym", "bench", desk.file, "--out", desk.out, "--jobs=2"]
    with subprocess.Popen(command) as study:
        while log.read_text().count("\n") < 2 and study.poll() is None:
            time.sleep(0.1)
        ends = [os.pidfd_open(int(pid)) for pid in log.read_text().split()[1::2]]
        study.kill()
    survivors = [end for end in ends if not select.select([end], [], [], 10)[0]]
    for end in survivors:
        signal.pidfd_send_signal(end, signal.SIGKILL)
    assert (desk.calls(), survivors) == (["cpu", "cpu"], [])
