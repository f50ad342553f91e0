"""Run whole schedules in DSSAT without interruption."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing

from maple_gym.envs.crop.engines import outputs
from maple_gym.envs.crop.engines.folders import FolderPool, Job
from maple_gym.envs.crop.engines.outputs import DAILY, SUMMARY_ONLY, State, Summary
from maple_gym.envs.crop.engines.process import Process

LONGEST_BATCH = 100  # seasons


class PlainRun:
    """A plain run starts at once, in the background, and starts DSSAT only once for its jobs."""

    def __init__(self, folders: FolderPool, jobs: Sequence[Job]) -> None:
        self._site, self._jobs = folders.site, jobs
        self._process = Process(folders, jobs, SUMMARY_ONLY)

    def result(self) -> list[Summary]:
        with closing(self._process) as process:
            process.wait()
            found = outputs.summaries(process, len(self._jobs))
            for (season, _), summary in zip(self._jobs, found, strict=True):
                self._site.check_weather(season, summary.days)
            process.check_warnings()
        return found

    def close(self) -> None:
        self._process.close()


def run_daily(folders: FolderPool, job: Job) -> list[State]:
    """Run one season, and return the state before the first day and after each."""
    with closing(Process(folders, [job], DAILY)) as process:
        process.wait()
        states = outputs.daily_states(process)
        folders.site.check_weather(job[0], len(states) - 1)
        process.check_warnings()
    return states


def run_all(folders: FolderPool, jobs: Sequence[Job]) -> list[Summary]:
    """Run the jobs in batches, on every core that this process may use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    size = min(math.ceil(len(jobs) / cores), LONGEST_BATCH) or 1
    batches = [jobs[first : first + size] for first in range(0, len(jobs), size)]
    found = []
    for first in range(0, len(batches), cores):
        with ExitStack() as stack:
            started = (PlainRun(folders, batch) for batch in batches[first : first + cores])
            runs = [stack.enter_context(closing(run)) for run in started]
            found += [summary for run in runs for summary in run.result()]
    return found
