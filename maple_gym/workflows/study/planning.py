"""Expand a study into its runs, and refuse whatever is known to be wrong before any begins."""

from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

from maple_gym.core.stack import task_of
from maple_gym.language.hub import model_digest
from maple_gym.workflows.study.config import EnvironmentEntry, MethodEntry, Study
from maple_gym.workflows.study.environments import data_digest, environment_digest, make_environment
from maple_gym.workflows.study.inputs import recording_reads
from maple_gym.workflows.study.methods.catalogue import method_named, person_for, teacher_named
from maple_gym.workflows.study.runner import is_generator, method_digest, run_digest
from maple_gym.workflows.study.runs import Run
from maple_gym.workflows.study.sources import importing_from

Calls = dict[str, list[tuple[int, ...]]]  # by a method's name, the budgets of each call to it


def plan_runs(study: Study, folder: Path) -> list[Run]:
    """List the runs of the study whose file is in `folder`, in the order of the results."""
    study.model.build()
    where = str(folder.resolve())
    with importing_from(where), recording_reads():
        calls = {method.name: _calls(method, study.budgets_of(method)) for method in study.methods}
        return [run for one in study.environments for run in _runs(one, study, calls, where)]


def _calls(method: MethodEntry, budgets: list[int]) -> list[tuple[int, ...]]:
    method_digest(method)  # unloads any edited module before the method is built
    if is_generator(method_named(method.use, method.settings)):
        return [tuple(budgets)]
    return [(budget,) for budget in budgets]


def _runs(environment: EnvironmentEntry, study: Study, calls: Calls, folder: str) -> Iterator[Run]:
    environment_digest(environment.use)  # unloads any edited module before the environment is made
    with closing(make_environment(environment, folder)) as env:
        task = task_of(env)
        people = {seed: person_for(seed, environment, task) for seed in study.seeds}
        for teacher in study.teachers:
            teacher_named(teacher.use, teacher.settings, task, people[study.seeds[0]], None, 0)
        data = data_digest(task)
    model = model_digest(study.model.use)
    sources = {method.name: run_digest(method, environment.use) for method in study.methods}
    for teacher, method in product(study.teachers, study.methods):
        for budgets, seed in product(calls[method.name], study.seeds):
            yield Run(
                method=method,
                environment=environment,
                teacher=teacher,
                seed=seed,
                person=people[seed],
                budgets=budgets,
                words=method.words or study.words,
                pairs=study.pairs,
                model=study.model,
                folder=folder,
                source=sources[method.name],
                data=data,
                model_identity=model,
            )
