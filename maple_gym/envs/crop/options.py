"""Check the environment's options. `DSSATCropEnv` says what each means."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.core.options import SPLITS, check_known, local, part_of, personal

MODES = ("fertilization", "irrigation", "all")
ENGINES = ("auto", "pause", "replay")
GENERATED = "generated"


@dataclass(frozen=True)
class Options:
    mode: str = personal("fertilization")
    choose_planting: bool | tuple[int, int] = personal(False)
    days_per_step: int = 1
    split: str = "train"
    experiment: str | None = None
    treatment: int | str | None = part_of("experiment")
    weather: str | tuple[str, ...] | None = part_of("experiment")
    latitude: float | None = part_of("weather")
    soil: str | None = part_of("experiment")
    soil_id: str | None = part_of("soil")
    cultivar: str | None = part_of("experiment")
    cultivar_id: str | None = part_of("cultivar")
    engine: str = local("auto")
    executable: str | None = local(None)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        check_known(given, cls)
        values = {name: value for name, value in given.items() if value is not None}
        for name in values.keys() & {"experiment", "soil", "cultivar", "executable"}:
            values[name] = _path(name, values[name])
        parsers = {"weather": _weather, "choose_planting": _window, "latitude": _latitude}
        for name, parse in (parsers | {"soil_id": str, "cultivar_id": str}).items():
            if name in values:
                values[name] = parse(values[name])
        options = cls(**values)
        check_choice("mode", options.mode, MODES)
        check_choice("engine", options.engine, ENGINES)
        check_choice("split", options.split, SPLITS)
        check_count("days_per_step", options.days_per_step, 1)
        if options.treatment is not None and options.experiment is None:
            raise InputError("treatment chooses among those of a FileX. Name one as experiment.")
        return options


def _path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a file's path, not {value!r}.")
    return str(value)


def _weather(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, list | tuple) and value:
        return tuple(_source_of_weather(item) for item in value)
    return _source_of_weather(value)


def _source_of_weather(value: Any) -> str:
    """Make a folder's path absolute, as a saved preference would take a bare name for a word."""
    name = _path("weather", value)
    return str(Path(name).resolve()) if name.lower() != GENERATED and Path(name).is_dir() else name


def _latitude(value: Any) -> float:
    if not (isinstance(value, Real) and -90 <= float(value) <= 90):
        raise InputError(f"latitude must be degrees north, from -90 to 90, not {value!r}.")
    return float(value)


def _window(value: Any) -> bool | tuple[int, int]:
    """Parse `choose_planting`, which a command line gives as text."""
    words = value if isinstance(value, list | tuple) else str(value).lower().split(",")
    match [str(word).strip() for word in words]:
        case ["true" | "false" as word]:
            return word == "true"
        case [_, _] as days if all(day.isdecimal() and 1 <= int(day) <= 365 for day in days):
            return int(days[0]), int(days[1])
    raise InputError(
        f"choose_planting must be True, False, or the first and last day of the year, such as "
        f"(50, 100); not {value!r}."
    )
