"""A saved preference brings its options and concepts to every command by the same rules."""

import warnings
from collections.abc import Mapping
from typing import Any

from maple_gym.core.concept import Weights
from maple_gym.core.errors import InputError, MapleWarning
from maple_gym.core.options import UNSAVED, as_json, is_unsaved, option_fields
from maple_gym.core.system.files import PathLike
from maple_gym.core.task import Task


def options_for(
    env_id: str, given: Mapping[str, Any] | None, preference: PathLike | None
) -> dict[str, Any]:
    """Return the preference's options, with those `given` in their place.

    Naming another place also leaves behind the options that describe the old one. The person's
    wishes are no part of a place, so they come along.
    """
    given = dict(given or {})
    if preference is None:
        return given
    from maple_gym.preferences.storage.files import read_preference  # loads SciPy

    saved = read_preference(preference).environment
    if saved.id != env_id:
        if saved.options:
            note = f"The preference is from {saved.id}, so {env_id} does not get {saved.options}."
            warnings.warn(note, MapleWarning, stacklevel=2)
        return given
    fields = option_fields(env_id)

    def is_left_behind(name: str) -> bool:
        marks = fields[name].metadata if name in fields else {}
        if (whole := marks.get("part of")) is None:
            return "local" in marks
        taught = saved.options.get(whole, fields[whole].default)
        return (whole in given and as_json(given[whole]) != taught) or is_left_behind(whole)

    options: dict[str, Any] = {k: one for k, one in saved.options.items() if not is_left_behind(k)}
    for name in options.keys() - given.keys():
        if is_unsaved(options[name]):
            raise InputError(
                f"The preference was taught with a {options[name][UNSAVED]} as its {name}, which "
                f"no file can hold. Give the {name} again."
            )
    return options | given


def scorable_part(preference: PathLike, env: Any) -> tuple[Task, dict[str, float], str]:
    """Return the task and the weights of a preference, less any concept that needs a function.

    The last item is a sentence on what was left out, which is also given as a warning.
    """
    from maple_gym.preferences.added import extended, split_added
    from maple_gym.preferences.learner import Maple

    learner = Maple.load(preference, env)
    base, added = split_added(learner.task)
    absent = [one.concept.name for one in added if one.function is not None]
    if note := absent and f"This leaves out {_needing_functions(absent)}":
        warnings.warn(note, MapleWarning, stacklevel=2)
    task = extended(base, *(one for one in added if one.function is None))
    return task, {c.name: learner.weights[c.name] for c in task.concepts}, note or ""


def check_scorable(task: Task) -> None:
    """Refuse a loaded preference that would fail at the first trajectory to be scored."""
    from maple_gym.preferences.added import split_added

    if absent := [one.concept.name for one in split_added(task)[1] if one.function is not None]:
        raise InputError(f"The preference has {_needing_functions(absent)}")


def check_either(weights: Weights | None, preference: object) -> None:
    if weights is not None and preference is not None:
        raise InputError("Give weights or a preference, not both.")


def _needing_functions(names: list[str]) -> str:
    return (
        f"{' and '.join(map(repr, names))}, whose function no file can hold. To weigh that too, "
        "use Maple.load(..., functions=...) in Python."
    )
