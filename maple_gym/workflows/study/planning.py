"""From a study to its runs. Whatever can be known to be wrong is refused here."""

from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

from maple_gym.core.stack import task_of
from maple_gym.language.hub import identity
from maple_gym.workflows.study.config import Environment, Method, Study
from maple_gym.workflows.study.environments import data_digest, environment_source, make_environment
from maple_gym.workflows.study.inputs import watching
from maple_gym.workflows.study.methods.catalogue import (
    home_of,
    method_named,
    person_for,
    teacher_named,
)
from maple_gym.workflows.study.runner import pauses, run_source
from maple_gym.workflows.study.runs import Run
from maple_gym.workflows.study.sources import searching, source_digest


def runs_of(study: Study, folder: Path) -> list[Run]:
    """In the order of the results. `folder` is the study's own."""
    study.model.made()
    where = str(folder.resolve())
    with searching(where), watching():
        calls = [(method, _calls(study, method)) for method in study.methods]
        return [run for one in study.environments for run in _runs_in(one, study, calls, where)]


def _calls(study: Study, method: Method) -> list[tuple[int, ...]]:
    """The budgets of each."""
    source_digest(*home_of(method.use))  # so that an edited module is read again
    budgets = study.budgets_of(method)
    if pauses(method_named(method.use, method.settings)):
        return [tuple(budgets)]
    return [(budget,) for budget in budgets]


def _runs_in(
    environment: Environment,
    study: Study,
    calls: list[tuple[Method, list[tuple[int, ...]]]],
    folder: str,
) -> Iterator[Run]:
    environment_source(environment.use)
    with closing(make_environment(environment, folder)) as env:
        task = task_of(env)
        people = {seed: person_for(seed, environment, task) for seed in study.seeds}
        for teacher in study.teachers:
            teacher_named(teacher.use, teacher.settings, task, people[study.seeds[0]], None, 0)
        data = data_digest(task)
    model = identity(study.model.use)
    sources = {method.use: run_source(method.use, environment.use) for method in study.methods}
    for teacher, (method, budgets) in product(study.teachers, calls):
        for some, seed in product(budgets, study.seeds):
            yield Run(
                method=method,
                environment=environment,
                teacher=teacher,
                seed=seed,
                person=people[seed],
                budgets=some,
                words=method.words or study.words,
                pairs=study.pairs,
                model=study.model,
                folder=folder,
                source=sources[method.use],
                data=data,
                model_identity=model,
            )
