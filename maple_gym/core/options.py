"""An environment's options: their checks, their form in a file, and who they belong to."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import field, fields
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator

from maple_gym.core.errors import MapleWarning, check_choice

Options = Mapping[str, Any]
SPLITS = ("train", "test")
UNSAVED = "unsaved"  # {UNSAVED: a type's name} stands for a value that JSON cannot hold


def personal(default: Any) -> Any:
    """Declare an option that belongs to the person, and so holds on every map or field."""
    return field(default=default, metadata={"wish": True})


def part_of(option: str) -> Any:
    """Declare an option that qualifies another option, as `bbox` does `map`."""
    return field(default=None, metadata={"part of": option})


def local(default: Any) -> Any:
    """Declare an option of this computer, which is never taken from a file."""
    return field(default=default, metadata={"local": True})


def option_fields(env_id: str) -> dict[str, Any]:
    """Return the fields of the `Options` of one of our environments, and nothing for others."""
    maker = getattr(gym.registry.get(env_id), "entry_point", None)
    if not (isinstance(maker, str) and maker.startswith("maple_gym.")):
        return {}
    options = getattr(load_env_creator(maker), "Options", None)
    return {one.name: one for one in fields(options)} if options else {}


def personal_options(env_id: str, options: Options) -> dict[str, Any]:
    """Return the options that belong to the person, as `personal` declares them."""
    known = option_fields(env_id) if options else {}
    return {k: value for k, value in options.items() if k in known and "wish" in known[k].metadata}


def warn_of_ignored_options(env_id: str, taught: Options, here: Options) -> None:
    """Warn if the options `here` lack a personal option that a preference was `taught` with."""
    for name, value in personal_options(env_id, taught).items():
        if name not in here:
            message = f"The preference has {name}={value!r}, and this environment does not."
            warnings.warn(message, MapleWarning, stacklevel=3)


def check_known(given: Iterable[str], options: Any) -> None:
    for name in given:
        check_choice("option", name, [field.name for field in fields(options)])


def changed_as_json(options: Any) -> dict[str, Any]:
    """Return the fields of the dataclass that differ from their defaults."""
    return {
        field.name: as_json(value)
        for field in fields(options)
        if (value := getattr(options, field.name)) != field.default
    }


def as_json(value: Any) -> Any:
    """Return an option as a file holds it. A path becomes absolute, to hold in any folder."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        items = [as_json(item) for item in value]
        return next(filter(is_unsaved, items), items)
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        parts = {key: as_json(part) for key, part in value.items()}
        return next(filter(is_unsaved, parts.values()), parts)
    if isinstance(value, os.PathLike) or is_path(value):
        return str(Path(value).expanduser().resolve())
    if isinstance(value, int | str | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return {UNSAVED: type(value).__name__}


def is_unsaved(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {UNSAVED}


def is_path(value: Any, folder: Path = Path()) -> bool:
    """Say whether this text names a file or a folder. A bare word, such as "train", never does."""
    if not (isinstance(value, str) and value.strip(".") and {".", "/", os.sep} & set(value)):
        return False
    return os.path.exists(folder / os.path.expanduser(value))  # noqa: PTH110, PTH111 (never raise)


def match_version_1(env_id: str, saved: Options, options: Options) -> bool:
    """Say whether options in a file of format version 1 stand for these.

    Such a file has paths as they were typed, and the text of what JSON cannot hold. For a user's
    environment it has the options of the one inside it, so only those that both have can differ.
    """
    names = (set.union if option_fields(env_id) else set.intersection)(set(saved), options)
    pairs = [(as_json(saved.get(name)), options.get(name)) for name in names]
    return all(old == new or (old and is_unsaved(new)) for old, new in pairs)


def names_in(value: Any, padding: str | None = None) -> list[str]:
    """Return lower-case names from a collection, or from a command line's text with commas."""
    items = value if isinstance(value, list | tuple | set | frozenset) else str(value).split(",")
    return [name for item in items if (name := str(item).strip(padding).lower())]
