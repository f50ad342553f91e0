"""One run, from its settings to its outcome, in whichever process it is given to."""

import inspect
import json
import random
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from maple_gym.agents.devices import one_thread
from maple_gym.core.errors import InputError, MapleWarning, first_line, printable
from maple_gym.core.system.cache import digest
from maple_gym.language.hub import running_on
from maple_gym.preferences.storage.schema import SavedTrajectory
from maple_gym.workflows.study.environments import (
    Place,
    data_digest,
    environment_modules,
    environment_source,
    place_for,
)
from maple_gym.workflows.study.inputs import files_read, loaded_versions, watching
from maple_gym.workflows.study.methods.catalogue import home_of, method_named, teacher_named
from maple_gym.workflows.study.methods.language_model import StrictModel
from maple_gym.workflows.study.methods.trial import Estimate, Trial
from maple_gym.workflows.study.runs import Outcome, Run, SavedExchange, Score
from maple_gym.workflows.study.scoring import Examiner
from maple_gym.workflows.study.sources import searching, source_digest, users_modules

_turn = threading.Lock()  # a Dask worker's threads would share environments and random states


def perform(run: Run, device: str = "cpu") -> Outcome:
    """Whatever goes wrong is in the outcome. The `device` is that of the language models."""
    with _turn, searching(run.folder), warnings.catch_warnings():
        warnings.simplefilter("ignore", MapleWarning)  # they were shown when the study was read
        began, outcome = time.perf_counter(), Outcome(settings=run.settings)
        try:
            with threadpool_limits(1), one_thread(), running_on(device), watching():
                outcome.scores, outcome.exchanges = _conduct(run)
            outcome.files = _files_of(run)
        except (Exception, SystemExit) as error:
            outcome.error = f"{type(error).__name__}: {first_line(error)}."
            outcome.traceback = printable(traceback.format_exc())
        outcome.seconds, outcome.versions = time.perf_counter() - began, loaded_versions()
        return outcome


def run_source(method: str, env_id: str) -> str:
    return digest(
        source_digest(*home_of(method)), environment_source(env_id), source_digest(__name__)
    )


def pauses(method: Callable[..., Any]) -> bool:
    """Whether one call gives an estimate at every budget."""
    function = getattr(method, "func", method)
    return any(map(inspect.isgeneratorfunction, (function, type(function).__call__)))


def place_of(run: Run) -> Place:
    table, source = json.dumps(run.settings["environment"]), environment_source(run.environment.use)
    return place_for(table, run.folder, run.pairs == "same-start", source + run.data)


def trial_of(run: Run, place: Place) -> Trial:
    # Small seeds are those of the pool and the test starts, which no method may come upon.
    ours, theirs = (np.random.SeedSequence([run.seed, 7]).generate_state(2) >> 2).tolist()
    habits = ({"explain": 0} if run.words == "none" else {}) | run.teacher.settings
    teacher = teacher_named(run.teacher.use, habits, place.task, run.person, place.pool, theirs)
    instruction = "" if run.words == "none" else getattr(run.person, run.words)
    model = StrictModel(run.model.made(), run.person)
    return Trial(
        place.env, instruction, model, place.pool, place.same_start, ours, run.budgets, teacher
    )


def _conduct(run: Run) -> tuple[list[Score], list[SavedExchange]]:
    source, place = run_source(run.method.use, run.environment.use), place_of(run)
    if (source, data_digest(place.task)) != (run.source, run.data):
        raise InputError(
            "This worker has other code or data than the study began with. Give it the same files, "
            "and restart it if maple-gym has changed"
        )
    method, trial = method_named(run.method.use, run.method.settings), trial_of(run, place)
    examiner = Examiner(place.yardstick, place.unseen, trial.true_reward)
    for seed in (random.seed, np.random.seed, torch.manual_seed, place.env.action_space.seed):
        seed(trial.seed)
    place.env.reset(seed=trial.seed)

    trial.budget, scores = run.budgets[0], []
    estimates = method(trial) if pauses(method) else iter([method(trial)])
    for trial.budget in run.budgets:
        if not isinstance(estimate := next(estimates, None), Estimate):
            raise InputError(
                f"At {trial.budget} questions it gave {estimate!r:.60}, not an Estimate"
            )
        scores.append(examiner.score(estimate, trial))
    same = np.ones(len(place.task.concepts))
    return scores, [
        SavedExchange(
            kind=kind, trajectories=[SavedTrajectory.of(t, same) for t in shown], answer=said
        )
        for kind, shown, said in trial.exchanges
    ]


def _files_of(run: Run) -> dict[str, str]:
    method = users_modules(home_of(run.method.use)[0])
    environment = users_modules(*environment_modules(run.environment.use))
    files = files_read(method, run.method.settings, run.folder)
    return files | files_read(environment, run.environment.settings, run.folder)
