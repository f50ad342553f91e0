"""Performing runs on this machine's cores, or on a Dask cluster. Outcomes come as they finish."""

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
from maple_gym.workflows.study.runner import perform
from maple_gym.workflows.study.runs import Outcome, Run

Finished = Iterator[tuple[Run, Outcome]]
CONNECTING = 10  # seconds


def on_this_machine(runs: Sequence[Run], jobs: int) -> Finished:
    """With one job they run in this process, where a debugger can reach them.

    A worker that dies takes the others' current runs with it. Those are then tried one by one, so
    that only a run that kills its worker is failed.
    """
    waiting = dict(enumerate(runs))
    while waiting:
        yield from _until_a_death(waiting, list(waiting), jobs)
        for suspect in list(waiting)[:jobs]:
            yield from _until_a_death(waiting, [suspect], jobs)
            if run := waiting.pop(suspect, None):
                yield run, Outcome.of_lost(run)


def on_a_cluster(runs: Sequence[Run], scheduler: str) -> Finished:
    """Dask gives a lost worker's runs to the others. Only this process writes to the store."""
    distributed = import_extra("distributed", "dask")
    try:
        with ThreadPoolExecutor(1) as aside:  # a notebook has an event loop of its own
            aside.submit(asyncio.run, _greet(distributed.Client, scheduler)).result()
    except (OSError, ValueError) as error:
        message = f"No Dask scheduler answers at {scheduler!r} ({root_cause(error)})."
        raise UnavailableError(message) from error
    with distributed.Client(scheduler, set_as_default=False) as client:
        waiting = dict(zip(client.map(perform, runs, pure=False), runs, strict=True))
        for future in distributed.as_completed(waiting, loop=client.loop):
            run = waiting.pop(future)
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = Outcome.of_lost(run)
            except Exception as error:
                raise UnavailableError(
                    f"The Dask cluster failed ({root_cause(error)}). Finished runs are kept."
                ) from error
            yield run, outcome


async def _greet(client: Any, scheduler: str) -> None:
    """Dask's own timeout leaves a client waiting for ever on some other server's port."""
    async with asyncio.timeout(CONNECTING):
        await (await client(scheduler, asynchronous=True, set_as_default=False)).close()


def _until_a_death(waiting: dict[int, Run], numbers: list[int], jobs: int) -> Finished:
    """Those that finish are taken out of `waiting`."""
    device = "auto" if jobs == 1 else "cpu"  # each worker would load its own models onto the GPU
    calls = [delayed(_numbered)(k, waiting[k], device) for k in numbers]
    with parallel_config("loky", initializer=_end_with, initargs=(os.getpid(),)):
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1)
    with suppress(BrokenExecutor):
        for number, outcome in pool(calls):
            yield waiting.pop(number), outcome


def _numbered(number: int, run: Run, device: str) -> tuple[int, Outcome]:
    # joblib restarts a worker that grows by 300 MB, which any does that loads a language model.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    return number, perform(run, device)


def _end_with(parent: int) -> None:
    """End this worker once its parent has been killed, since nobody would store its run."""

    def watch() -> None:
        if os.name == "nt" and (process := multiprocessing.parent_process()):
            process.join()  # on Windows an orphan keeps its parent's id
        else:
            while os.getppid() == parent:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
