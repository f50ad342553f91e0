"""Execute runs on this machine's cores or a Dask cluster, and yield outcomes as they finish."""

import asyncio
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import process_executor

from maple_gym.core.errors import UnavailableError, import_extra, root_cause
from maple_gym.workflows.study.runner import execute
from maple_gym.workflows.study.runs import Outcome, Run

Finished = Iterator[tuple[Run, Outcome]]
CONNECT_TIMEOUT = 10  # seconds
WORKER_DIED = "Its worker died each time that it was tried. It may have run out of memory."


def execute_locally(runs: Sequence[Run], jobs: int) -> Finished:
    """Execute runs in `jobs` processes, or with one job in this one, where a debugger works.

    A worker that dies takes the others' current runs with it. Those are then tried one by one, so
    that only a run that kills its worker is failed.
    """
    waiting = dict(enumerate(runs))
    while waiting:
        yield from _until_worker_dies(waiting, list(waiting), jobs)
        for suspect in list(waiting)[:jobs]:
            yield from _until_worker_dies(waiting, [suspect], jobs)
            if run := waiting.pop(suspect, None):
                yield run, Outcome(settings=run.settings, error=WORKER_DIED)


def execute_on_cluster(runs: Sequence[Run], scheduler: str) -> Finished:
    """Execute runs on a Dask cluster, which gives a lost worker's runs to the others."""
    distributed = import_extra("distributed", "dask")
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook has an event loop of its own
            thread.submit(asyncio.run, _check_scheduler(distributed.Client, scheduler)).result()
    except (OSError, ValueError) as error:
        message = f"No Dask scheduler answers at {scheduler!r} ({root_cause(error)})."
        raise UnavailableError(message) from error
    with distributed.Client(scheduler, set_as_default=False) as client:
        waiting = dict(zip(client.map(execute, runs, pure=False), runs, strict=True))
        for future in distributed.as_completed(waiting, loop=client.loop):
            run = waiting.pop(future)
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = Outcome(settings=run.settings, error=WORKER_DIED)
            except Exception as error:
                raise UnavailableError(
                    f"The Dask cluster failed ({root_cause(error)}). Finished runs are kept."
                ) from error
            yield run, outcome


async def _check_scheduler(client: Any, scheduler: str) -> None:
    """Connect once under our timeout, since Dask's waits for ever on another server's port."""
    async with asyncio.timeout(CONNECT_TIMEOUT):
        await (await client(scheduler, asynchronous=True, set_as_default=False)).close()


def _until_worker_dies(waiting: dict[int, Run], numbers: list[int], jobs: int) -> Finished:
    """Execute the runs with these `numbers`, and remove each from `waiting` as it finishes."""
    device = "auto" if jobs == 1 else "cpu"  # each worker would load its own models onto the GPU
    calls = [delayed(_execute_numbered)(k, waiting[k], device) for k in numbers]
    with parallel_config("loky", initializer=_exit_with_parent, initargs=(os.getpid(),)):
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1)
    with suppress(BrokenExecutor):
        for number, outcome in pool(calls):
            yield waiting.pop(number), outcome


def _execute_numbered(number: int, run: Run, device: str) -> tuple[int, Outcome]:
    # joblib restarts a worker that grows by 300 MB, which any does that loads a language model.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    return number, execute(run, device)


def _exit_with_parent(parent: int) -> None:
    """End this worker once its parent has been killed, since nobody would store its run."""

    def watch() -> None:
        if os.name == "nt" and (process := multiprocessing.parent_process()):
            process.join()  # on Windows an orphan keeps its parent's id
        else:
            while os.getppid() == parent:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
