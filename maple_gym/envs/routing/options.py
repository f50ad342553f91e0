"""The environment's options, checked."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.core.options import SPLITS, check_known, names_in, part_of, personal
from maple_gym.envs.routing.maps.geometry import Box

AVOIDABLE = ("tolls", "motorways", "unpaved")
Point = tuple[float, float]  # latitude, longitude
Ends = tuple[Point, Point]  # origin, destination


@dataclass(frozen=True)
class Options:
    """The options of OSMRouting-v0, which `OSMRoutingEnv` documents."""

    map: Any = "helsinki"
    bbox: Box | None = part_of("map")
    elevation: str | os.PathLike[str] | None = part_of("map")
    avoid: tuple[str, ...] = personal(())
    origin: Point | None = part_of("map")
    destination: Point | None = part_of("map")
    trip_km: tuple[float, float] | None = part_of("map")
    destinations: int | None = part_of("map")
    split: str = "train"

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        check_known(given, cls)
        values = {name: value for name, value in given.items() if value is not None}
        if "origin" in values or "destination" in values:
            values["origin"], values["destination"] = trip_ends(values)
        for name, parse in (("bbox", _box), ("avoid", _avoided), ("trip_km", _trip_range)):
            if name in values:
                values[name] = parse(values[name])
        options = cls(**values)
        check_choice("split", options.split, SPLITS)
        if options.destinations is not None:
            check_count("destinations", options.destinations, 1)
        if not isinstance(options.elevation, str | os.PathLike | None):
            raise InputError(f"elevation must be a raster's path, not {options.elevation!r}.")
        return options


def trip_ends(given: Mapping[str, Any]) -> Ends:
    if given.get("origin") is None or given.get("destination") is None:
        raise InputError("Give both origin and destination, or neither for random trips.")
    return _point("origin", given["origin"]), _point("destination", given["destination"])


def _numbers(name: str, value: Any, form: str) -> tuple[float, ...]:
    """Read numbers from a sequence, or from text with commas as a command line gives it."""
    try:
        numbers = tuple(map(float, value.split(",") if isinstance(value, str) else value))
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != form.count(",") + 1 or not all(map(math.isfinite, numbers)):
        raise InputError(f"{name} must be the numbers {form}, not {value!r}.")
    return numbers


def _point(name: str, value: Any) -> Point:
    latitude, longitude = _numbers(name, value, "latitude,longitude")
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise InputError(f"The {name} {value!r} is not on Earth; give latitude, then longitude.")
    return latitude, longitude


def _box(value: Any) -> Box:
    box = Box(*_numbers("bbox", value, "west,south,east,north"))
    if not (-180 <= box.west < box.east <= 180 and -90 <= box.south < box.north <= 90):
        raise InputError(f"bbox must be west,south,east,north in degrees, not {value!r}.")
    return box


def _trip_range(value: Any) -> tuple[float, float]:
    shortest, longest = _numbers("trip_km", value, "shortest,longest")
    if not 0 <= shortest < longest:
        raise InputError(f"trip_km must have 0 <= shortest < longest, not {value!r}.")
    return shortest, longest


def _avoided(value: Any) -> tuple[str, ...]:
    kinds = names_in(value)
    for kind in kinds:
        check_choice("kind of road to avoid", kind, AVOIDABLE)
    return tuple(sorted(set(kinds)))
