"""CPU seconds for an update and the next question, child processes included; and for reading."""

import os
import time
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np

from benchmarks.questions import ENVIRONMENTS
from maple_gym import Maple, MapleWarning, SimulatedTeacher, task_of
from maple_gym.preferences.queries.pool import draw_pool

TURNS = 8


def cpu_seconds() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def turns(learner: Maple, teacher: SimulatedTeacher, answers: int) -> list[float]:
    """The last few turns up to so many answers."""
    for query, _ in zip(learner.candidates(), range(answers - 30), strict=False):
        learner.tell(query, teacher(query))
    query, seconds = learner.learn(teacher, 30 - TURNS // 2).ask(), []
    for _ in range(TURNS):
        feedback, began = teacher(query), cpu_seconds()
        learner.tell(query, feedback)
        query = learner.ask()
        seconds.append(cpu_seconds() - began)
    return seconds


def main() -> None:
    warnings.simplefilter("ignore", MapleWarning)
    print("Median and mean. Supplied trajectories all meet each other, as in the paper and APReL.")
    for env_id, options in ENVIRONMENTS.items():
        env, rng = gym.make(env_id, **options), np.random.default_rng(0)
        task = task_of(env)
        real = draw_pool(task, rng).trajectories

        def supplied(count: int, real: list = real) -> list:
            """Each under a start of its own, since so many seasons would take minutes."""
            return [replace(real[k % len(real)], start={"copy": k}) for k in range(count)]

        for title, trajectories, answers in [
            ("its own pool and plans, 30 answers", None, 30),
            ("200 supplied, 30 answers", supplied(200), 30),
            ("2,000 supplied, 30 answers", supplied(2000), 30),
            ("200 supplied, 300 answers", supplied(200), 300),
        ]:
            seconds = []
            for seed, person in enumerate(task.instructions.report[:3]):
                teacher = SimulatedTeacher(person.weights, too_close=0.1, seed=seed)
                seconds += turns(Maple(env, seed=seed, trajectories=trajectories), teacher, answers)
            print(f"{env_id:14} {title:36} {np.median(seconds):.3f} {np.mean(seconds):.3f}")

    env, seconds = gym.make("OSMRouting-v0"), []
    for person in task_of(env).instructions.report[:11]:
        began = time.perf_counter()
        Maple(env, person.natural)
        seconds.append(time.perf_counter() - began)
    print(f"Seconds to read the first instruction {seconds[0]:.0f}, then {np.median(seconds):.1f}")


if __name__ == "__main__":
    main()
