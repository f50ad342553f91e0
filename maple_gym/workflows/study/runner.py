"""Execute one run, from its settings to its outcome, in whichever process it is given to."""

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

from maple_gym.core.errors import InputError, MapleWarning, first_line, printable
from maple_gym.core.system.cache import digest
from maple_gym.core.system.devices import one_thread
from maple_gym.language.hub import running_on
from maple_gym.preferences.storage.schema import SavedTrajectory
from maple_gym.workflows.study import environments
from maple_gym.workflows.study.config import MethodEntry
from maple_gym.workflows.study.environments import StudyEnvironment, data_digest, environment_digest
from maple_gym.workflows.study.evaluation import Evaluator
from maple_gym.workflows.study.inputs import files_read, loaded_versions, recording_reads
from maple_gym.workflows.study.methods.catalogue import home_of, method_named, teacher_named
from maple_gym.workflows.study.methods.language_model import StrictModel
from maple_gym.workflows.study.methods.trial import Estimate, Trial
from maple_gym.workflows.study.runs import Outcome, Run, SavedExchange, Score
from maple_gym.workflows.study.sources import importing_from, source_digest

_one_at_a_time = threading.Lock()  # a Dask worker's threads share environments and random states


def execute(run: Run, device: str = "cpu") -> Outcome:
    """Execute a run with its language models on `device`, and put any failure in the outcome."""
    with _one_at_a_time, importing_from(run.folder), warnings.catch_warnings():
        warnings.simplefilter("ignore", MapleWarning)  # they were shown when the study was read
        began, outcome = time.perf_counter(), Outcome(settings=run.settings)
        try:
            with threadpool_limits(1), one_thread(), running_on(device), recording_reads():
                outcome.scores, outcome.exchanges = _call_method(run)
            outcome.files = _input_files(run)
        except (Exception, SystemExit) as error:
            outcome.error = f"{type(error).__name__}: {first_line(error)}."
            outcome.traceback = printable(traceback.format_exc())
        outcome.seconds, outcome.versions = time.perf_counter() - began, loaded_versions()
        return outcome


def method_digest(method: MethodEntry) -> str:
    """Digest the code of a method and of each `module:name` part that its settings name."""
    return digest(*(source_digest(*one) for one in (home_of(method.use), *method.user_parts)))


def run_digest(method: MethodEntry, env_id: str) -> str:
    return digest(method_digest(method), environment_digest(env_id), source_digest(__name__))


def is_generator(method: Callable[..., Any]) -> bool:
    """Say whether one call of the method yields an estimate for every budget."""
    function = getattr(method, "func", method)
    return any(map(inspect.isgeneratorfunction, (function, type(function).__call__)))


def environment_of(run: Run) -> StudyEnvironment:
    table, same_start = json.dumps(run.settings["environment"]), run.pairs == "same-start"
    version = environment_digest(run.environment.use) + run.data
    return environments.cached_environment(table, run.folder, same_start, version)


def make_trial(run: Run, shared: StudyEnvironment) -> Trial:
    # Small seeds are those of the pool and the test starts, which no method may come upon.
    seed, teacher_seed = (np.random.SeedSequence([run.seed, 7]).generate_state(2) >> 2).tolist()
    settings = ({"explain": 0} if run.words == "none" else {}) | run.teacher.settings
    pool, person = shared.pool, run.person
    teacher = teacher_named(run.teacher.use, settings, shared.task, person, pool, teacher_seed)
    words = "" if run.words == "none" else getattr(person, run.words)
    model = StrictModel(run.model.build(), person)
    return Trial(shared.env, words, model, pool, shared.same_start, seed, run.budgets, teacher)


def _call_method(run: Run) -> tuple[list[Score], list[SavedExchange]]:
    source, shared = run_digest(run.method, run.environment.use), environment_of(run)
    if (source, data_digest(shared.task)) != (run.source, run.data):
        raise InputError(
            "This worker has other code or data than the study began with. Give it the same files, "
            "and restart it if maple-gym has changed"
        )
    method, trial = method_named(run.method.use, run.method.settings), make_trial(run, shared)
    evaluator = Evaluator(shared, trial.true_reward)
    for seed in (random.seed, np.random.seed, torch.manual_seed, shared.env.action_space.seed):
        seed(trial.seed)
    shared.env.reset(seed=trial.seed)

    trial.budget, scores = run.budgets[0], []
    estimates = method(trial) if is_generator(method) else iter([method(trial)])
    for trial.budget in run.budgets:
        if not isinstance(given := next(estimates, None), Estimate):
            raise InputError(f"At {trial.budget} questions it gave {given!r:.60}, not an Estimate")
        scores.append(evaluator.score(given, trial))
    ones = np.ones(len(shared.task.concepts))  # the totals are saved without rescaling
    return scores, [
        SavedExchange(
            kind=kind, trajectories=[SavedTrajectory.of(t, ones) for t in shown], answer=answer
        )
        for kind, shown, answer in trial.exchanges
    ]


def _input_files(run: Run) -> dict[str, str]:
    modules = [module for module, _ in (home_of(run.method.use), *run.method.user_parts)]
    files = files_read(modules, run.method.settings, run.folder)
    modules = [*environments.environment_modules(run.environment.use)]
    return files | files_read(modules, run.environment.settings, run.folder)
