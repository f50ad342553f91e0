"""Time each command and call that a user waits for, in a new process with empty caches and again.

Then time jobs at the usual size and at ten times that, with their peak memory. This needs Linux,
and the language models already downloaded.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

COMMAND = [sys.executable, "-m", "maple_gym"]
CALLS = """
import sys, time, warnings
warnings.simplefilter("ignore")
def took(name, call):
    began = time.perf_counter()
    result = call()
    print(f"{name} {time.perf_counter() - began:.3f}", end="; ")
    return result
maple_gym = took("import", lambda: __import__("maple_gym"))
import gymnasium as gym
env = took("make", lambda: gym.make(sys.argv[1], render_mode="rgb_array"))
took("reset", lambda: env.reset(seed=0))
took("step", lambda: env.step(env.action_space.sample()))
task = maple_gym.task_of(env)
took("plan", lambda: task.plan([1] * len(task.concepts)))
took("render", env.render)
took("render again", env.render)
learner = took("Maple", lambda: maple_gym.Maple(env, seed=0))
query = took("ask", learner.ask)
took("tell and ask", lambda: (learner.tell(query, maple_gym.Feedback("first")), learner.ask()))
took("save", lambda: learner.save("mine.json"))
took("load", lambda: maple_gym.Maple.load("mine.json", env))
"""
MAKE = "import gymnasium as gym, maple_gym as m; env = gym.make({})"
ROUTING = MAKE.format("'OSMRouting-v0'")
TRIP = ["route", "--from", "60.1676,24.9510", "--to", "60.1785,24.9500"]

Job = list[str]


def python(code: str, *arguments: str) -> Job:
    return [sys.executable, "-c", code, *arguments]


def measure(job: Job, folder: Path, cache: str = "warm") -> str:
    caches = dict.fromkeys(("MAPLE_GYM_CACHE", "NUMBA_CACHE_DIR"), str(folder / cache))
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    with tempfile.TemporaryFile("w+") as out:
        child = subprocess.Popen(job, cwd=folder, env=os.environ | caches, stdout=out, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise RuntimeError(f"{job} failed.")
        out.seek(0)
        calls = f"  ({out.read()})" if CALLS in job else ""
    return f"{time.perf_counter() - began:6.2f} s {usage.ru_maxrss / 1000:5.0f} MB{calls}"


def starts() -> Iterator[tuple[str, Callable[[int], Job]]]:
    """Yield each title, with a function that makes the job for the first run (0) or the second."""
    yield "--help", lambda _: [*COMMAND, "--help"]
    yield "route", lambda _: [*COMMAND, *TRIP]
    for name in ("OSMRouting-v0", "HomeGrid-v0", "DSSATCrop-v0"):
        yield name, lambda _, name=name: python(CALLS, name)
    wishes = ["Keep it safe, with a view.", "Be quick, and spare the battery."]
    yield "a new sentence", lambda turn: python(f"{ROUTING}; m.Maple(env, {wishes[turn]!r})")
    yield "advise", lambda _: [*COMMAND, "advise", "--weights", "grain_yield=4,low_fertilizer=1"]


def sized(folder: Path, times: int) -> Iterator[tuple[str, Job]]:
    rng = np.random.default_rng(0)
    steps = rng.integers([5, 2], size=(100_000 * times, 2)).tolist()
    rows = (f"{k // 1000},{state},{'NM'[action]}\n" for k, (state, action) in enumerate(steps))
    (folder / "fleet.csv").write_text("trajectory,state,action\n" + "".join(rows))
    yield f"hint, {len(steps):,} steps", [*COMMAND, "hint", "fleet.csv"]

    days = np.arange("1701", str(1701 + 30 * times), dtype="datetime64[D]")
    rows = (
        f"{day},18,28,15,{rain}\n"
        for day, rain in zip(days, rng.poisson(3, len(days)), strict=True)
    )
    (folder / "weather.csv").write_text("date,srad,tmax,tmin,rain\n" + "".join(rows))
    yield (
        f"{30 * times} years of weather",
        python(MAKE.format("'DSSATCrop-v0', weather='weather.csv'")),
    )

    learn = f".learn(m.SimulatedTeacher({{'safety': 1}}), {30 * times}, save_to='mine.json')"
    yield f"{30 * times} answers, each saved", python(f"{ROUTING}; m.Maple(env, seed=0){learn}")

    train = ["train", "OSMRouting-v0", "--simulate", "safety=1", "--steps", str(10**6 * times)]
    yield f"train, {times} million steps", [*COMMAND, *train, "--out", f"run-{times}"]

    study = f'environments = "HomeGrid-v0"\nmethods = "b-rex"\nwords = "none"\nseeds = {30 * times}'
    (folder / "study.toml").write_text(f'{study}\nteachers = "oracle"\nquestions = [0, 10]')
    for title in (f"bench, {30 * times} runs", "the same, all stored"):
        yield title, [*COMMAND, "bench", "study.toml", "--out", f"study-{times}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, (title, job) in enumerate(starts()):
            for turn, state in enumerate(("first", "again")):
                print(f"{title:26}{state:6}", measure(job(turn), folder, str(number)), flush=True)
        for warming in ("OSMRouting-v0", "HomeGrid-v0"):
            measure(python(CALLS, warming), folder)
        for times in (1, 10):
            for title, job in sized(folder, times):
                print(f"{title:32}", measure(job, folder), flush=True)


if __name__ == "__main__":
    main()
