"""Run a study, and write its tables and figures."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from joblib import cpu_count

from maple_gym.core.errors import InputError, check_count, import_extra
from maple_gym.core.system.cache import entry_lock
from maple_gym.workflows.progress import ProgressDisplay
from maple_gym.workflows.study.config import Study
from maple_gym.workflows.study.inputs import changed_file, changed_library, installed_version
from maple_gym.workflows.study.output.export import export, import_minari
from maple_gym.workflows.study.output.report import write_csv, write_report
from maple_gym.workflows.study.output.summary import Row, Section, rows_of, sections_of
from maple_gym.workflows.study.planning import plan_runs
from maple_gym.workflows.study.runs import Outcome, Run
from maple_gym.workflows.study.store import Store
from maple_gym.workflows.study.workers import Finished, execute_locally, execute_on_cluster


@dataclass(frozen=True)
class Results:
    """The results of a study, with no rows or sections while runs are `left` to other shards.

    Attributes:
        performed: How many runs this call did.
        failed: How many of this shard's runs failed, or of all the runs once none is left.
        rows: The rows of results.csv.
        sections: The rows' interquartile means, for each environment and teacher.
        datasets: The ids of the datasets that were exported to Minari.
    """

    study: Study
    performed: int
    failed: int
    left: int
    rows: Sequence[Row] = field(default=(), repr=False)
    sections: Sequence[Section] = field(default=(), repr=False)
    datasets: Sequence[str] = ()


def bench(
    study_file: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] = (1, 1),
    minari: bool = False,
    quiet: bool = False,
) -> Results:
    """Do the runs that the folder `out` lacks or that failed, and report once all are there.

    Args:
        jobs: How many processes to use. By default one for each core.
        scheduler: The address of a Dask scheduler, whose workers do the runs.
        shard: (i, n) to do only every nth run. The n shards may be numbered from 0 or from 1.
        minari: Whether to export the trajectories and answers too.
    """
    index, count = shard
    if not (count >= 1 and 0 <= index <= count):
        raise InputError(f"There is no shard {index} of {count}.")
    if jobs is not None:
        check_count("jobs", jobs, 1)
        if scheduler is not None:
            raise InputError("A Dask cluster has its own workers. Drop jobs.")
    if scheduler is not None:
        import_extra("distributed", "dask")
    if minari:
        import_minari()
    path, store, display = Path(study_file), Store(Path(out)), ProgressDisplay(quiet)
    study = Study.read(path)
    runs = plan_runs(study, path.parent)

    with store.lock(path.name, f"shard-{index % count}-of-{count}" if count > 1 else ""):
        share = list({run.key: run for run in runs}.values())[index % count :: count]
        stored, reasons = _reusable(share, store)
        due = [run for run in share if run.key not in stored or stored[run.key].error]
        display.say(f"{len(share) - len(due)} of {len(share)} runs are stored.")
        for reason, number in reasons.items():
            display.say(f"{number} must be done again, because {reason}.")
        jobs = min(jobs or cpu_count(), max(len(due), 2))
        finished = execute_on_cluster(due, scheduler) if scheduler else execute_locally(due, jobs)
        fresh = _collect(finished, len(due), store, display) if due else {}
        stored |= fresh
        stored |= _reusable([run for run in runs if run.key not in stored], store)[0]

        done = [(run, stored[run.key]) for run in runs if run.key in stored]
        if len(done) < len(runs):
            failed = sum(bool(outcome.error) for outcome in fresh.values())
            return Results(study, len(due), failed, left=len(runs) - len(done))
        rows = [row for run, outcome in done for row in rows_of(run, outcome)]
        sections, failures = sections_of(rows), [pair for pair in done if pair[1].error]
        with entry_lock(store.path / ".report"):  # two shards may finish together
            write_csv(store.path / "results.csv", rows)
            write_csv(store.path / "runs.csv", [store.log_row(*pair) for pair in done])
            write_report(store.path, path.stem, study, sections, failures)
            datasets = export(store, runs) if minari else ()
    return Results(study, len(due), len(failures), 0, rows, sections, datasets)


def _reusable(runs: Sequence[Run], store: Store) -> tuple[dict[str, Outcome], Counter[str]]:
    """Return the stored outcomes that still hold, by key, and count why the others do not."""
    outcomes, reasons, installed = {}, Counter[str](), cache(installed_version)
    for run in runs:
        if (outcome := store.get(run)) is None:
            if store.file_of(run).exists():
                reasons["a stored file is damaged"] += 1
        elif file := changed_file(outcome.files, run.folder):
            reasons[f"{file!r} has changed"] += 1
        elif library := changed_library(outcome.versions, installed):
            reasons[f"{library} is now at version {installed(library)}"] += 1
        else:
            outcomes[run.key] = outcome
    return outcomes, reasons


def _collect(
    finished: Finished, count: int, store: Store, display: ProgressDisplay
) -> dict[str, Outcome]:
    """Store each outcome as it arrives, and return them all by key, without their exchanges."""
    outcomes = {}
    with display.bar(f"{count} to do", count) as advance:
        for run, outcome in finished:
            store.put(run, outcome)
            outcomes[run.key] = outcome.model_copy(update={"exchanges": []})
            advance(1)
            if outcome.error:
                display.say(f"Failed: {run.label}: {outcome.error}")
    return outcomes
