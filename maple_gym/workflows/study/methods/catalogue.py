"""From the names in a study to its methods, teachers and people."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache, partial
from importlib import import_module
from typing import Any, get_type_hints

import numpy as np
from pydantic import ValidationError, create_model

from maple_gym.core.capabilities import instructions_of
from maple_gym.core.concept import named, random_weights, weight_vector
from maple_gym.core.errors import InputError, check_choice, first_line, match_choice
from maple_gym.core.instructions import Person
from maple_gym.core.task import Task
from maple_gym.preferences.queries.pool import Pool
from maple_gym.preferences.teachers.simulated import SimulatedTeacher
from maple_gym.workflows.study.config import EnvironmentEntry, describe_fault

# They are named and not imported here, so that each one's source is its own.
FAMILIES = [f"{__package__}.{name}" for name in ("bayesian", "deep", "ceiling")]
# B-Pref's six, with its rates of 0.1 and its γ of 0.9. Each departs from one who never errs.
TEACHERS: dict[str, dict[str, Any]] = {
    "paper": {},
    "oracle": {},
    "stochastic": {"error_rate": 0.1},
    "mistaken": {"mistakes": 0.1},
    "skipping": {"skips": 0.1},
    "tying": {"ties": 0.1},
    "myopic": {"memory": 0.9},
    "hidden-taste": {"hidden": 1.0},
}
HABITS = ("error_rate", "mistakes", "skips", "ties", "memory", "hidden", "explain", "too_close")


def home_of(method: str) -> tuple[str, str]:
    """Return the module and the name of one of our methods, or of a user's `module:name`."""
    module, _, name = method.rpartition(":")
    if module:
        return module, name
    name = match_choice("method", name, _families())
    return _families()[name], name


def method_named(method: str, settings: Mapping[str, Any]) -> Callable[..., Any]:
    """Return a method, with the `settings` in a dataclass's fields or a function's parameters."""
    module, name = home_of(method)
    try:
        members = vars(import_module(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise InputError(f"The method {method!r} cannot be loaded ({cause}).") from error
    members = members["METHODS"] if module in FAMILIES else members
    check_choice(f"method in {module}", name, [k for k, one in members.items() if callable(one)])
    found = members[name]
    if inspect.isclass(found):
        raise InputError(f"{method!r} is a class. Name a function from a Trial to an Estimate.")
    try:
        return _configured(found, method, settings)
    except ValidationError as error:
        raise InputError(f"In the settings of {method!r}: {describe_fault(error)}") from error


def teacher_named(
    name: str, settings: Mapping[str, Any], task: Task, person: Person, pool: Pool | None, seed: int
) -> SimulatedTeacher:
    name = match_choice("teacher", name, TEACHERS)
    for habit in settings:
        check_choice("setting of a teacher", habit, HABITS)
    teacher = SimulatedTeacher(person.weights, error_rate=0, seed=seed)
    if name == "paper":
        teacher = SimulatedTeacher.as_in_paper(task, person, seed)
    return replace(teacher, pool=pool, **(TEACHERS[name] | dict(settings)))


def person_for(seed: int, environment: EnvironmentEntry, task: Task) -> Person:
    """Return the seed's person. Where there are none, draw weights for one who says nothing."""
    known = instructions_of(task)
    if isinstance(environment.people, str):
        groups = {"report": known.report, "tune": known.tune, "all": known.report + known.tune}
        people = groups[environment.people]
    else:
        people = tuple(Person(p.weights, p.instruction, p.instruction) for p in environment.people)
    if not people:
        weights = random_weights(task.concepts, np.random.default_rng(seed))
        return Person(named(weights, task.concepts), "", "")
    weight_vector(people[seed % len(people)].weights, task.concepts)
    return people[seed % len(people)]


def _configured(method: Any, name: str, settings: Mapping[str, Any]) -> Callable[..., Any]:
    has_fields: bool = is_dataclass(method)
    if has_fields:
        known = [field.name for field in fields(method)]
    else:
        known = list(inspect.signature(method).parameters)[1:]
    for key in settings:
        check_choice(f"setting of {name!r}", key, [*known, "name", "questions", "words"])
    if has_fields:
        return replace(method, **settings)
    hints = get_type_hints(method, include_extras=True) if settings else {}
    types: dict[str, Any] = {key: (hints.get(key, Any), ...) for key in settings}
    return partial(method, **dict(create_model("Settings", **types)(**settings)))


@cache
def _families() -> dict[str, str]:
    return {name: family for family in FAMILIES for name in import_module(family).METHODS}
