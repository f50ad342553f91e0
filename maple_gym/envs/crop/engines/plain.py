"""Uninterrupted runs of whole schedules."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing

from maple_gym.envs.crop.engines.folders import Folders, Job
from maple_gym.envs.crop.engines.outputs import (
    DAILY,
    SUMMARY_ONLY,
    State,
    Summary,
    daily_states,
    summaries,
)
from maple_gym.envs.crop.engines.process import Process

LONGEST_BATCH = 100  # seasons


class PlainRun:
    """It starts at once, and runs in the background. A batch pays for DSSAT's start only once."""

    def __init__(self, folders: Folders, jobs: Sequence[Job]) -> None:
        self._site, self._jobs = folders.site, jobs
        self._process = Process(folders, jobs, SUMMARY_ONLY)

    def result(self) -> list[Summary]:
        with closing(self._process) as process:
            process.wait()
            found = summaries(process, len(self._jobs))
            for (season, _), summary in zip(self._jobs, found, strict=True):
                self._site.check_weather(season, summary.days)
            process.check_warnings()
        return found

    def close(self) -> None:
        self._process.close()


def run_daily(folders: Folders, job: Job) -> list[State]:
    """The state before the first day, and after each."""
    with closing(Process(folders, [job], DAILY)) as process:
        process.wait()
        states = daily_states(process)
        folders.site.check_weather(job[0], len(states) - 1)
        process.check_warnings()
    return states


def run_all(folders: Folders, jobs: Sequence[Job]) -> list[Summary]:
    """On every core."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    size = min(math.ceil(len(jobs) / cores), LONGEST_BATCH) or 1
    batches = [jobs[first : first + size] for first in range(0, len(jobs), size)]
    found = []
    for first in range(0, len(batches), cores):
        with ExitStack() as stack:
            runs = [
                stack.enter_context(closing(PlainRun(folders, batch)))
                for batch in batches[first : first + cores]
            ]
            found += [summary for run in runs for summary in run.result()]
    return found
