"""What OpenStreetMap's tags mean for a private car."""

import re
from collections.abc import Mapping
from enum import IntFlag
from functools import lru_cache
from typing import NamedTuple

Tags = Mapping[str, str]


class RoadClass(NamedTuple):
    """The figures that are assumed for a `highway` class."""

    speed_kmh: float  # where no limit is tagged; GraphHopper's defaults
    traffic_risk: float  # exposure to other traffic; a residential street is 1
    autopilot: float  # how well lanes are usually marked and separated, from 0 to 1


ROAD_CLASSES = {
    "motorway": RoadClass(100, 0.8, 1.0),
    "motorway_link": RoadClass(70, 1.5, 0.8),
    "trunk": RoadClass(70, 2.0, 0.9),
    "trunk_link": RoadClass(65, 2.5, 0.7),
    "primary": RoadClass(65, 3.0, 0.8),
    "primary_link": RoadClass(60, 3.0, 0.6),
    "secondary": RoadClass(60, 2.5, 0.7),
    "secondary_link": RoadClass(50, 2.5, 0.5),
    "tertiary": RoadClass(50, 1.8, 0.5),
    "tertiary_link": RoadClass(40, 1.8, 0.4),
    "unclassified": RoadClass(30, 1.2, 0.2),
    "residential": RoadClass(30, 1.0, 0.1),
    "road": RoadClass(20, 1.2, 0.1),
    "living_street": RoadClass(6, 1.0, 0.0),
}
MOTORWAYS = ("motorway", "motorway_link")

KMH_PER_UNIT = {"": 1.0, "km/h": 1.0, "kmh": 1.0, "kph": 1.0, "mph": 1.609344, "knots": 1.852}
TOP_SPEED_KMH = 130.0
BAD_SURFACE_KMH = 30.0
# `DE:urban`, `walk` and the like. Countries differ; these are the commonest values.
NAMED_SPEEDS_KMH = {
    "none": TOP_SPEED_KMH,
    "motorway": 120.0,
    "rural": 90.0,
    "urban": 50.0,
    "living_street": 6.0,
    "walk": 6.0,
}

COBBLED = {"cobblestone", "unhewn_cobblestone", "sett"}
UNPAVED = {"unpaved", "compacted", "gravel", "fine_gravel", "pebblestone", "rock", "ground"}
UNPAVED |= {"dirt", "earth", "grass", "mud", "sand", "woodchips", "ice", "snow"}

CAR_CLASSES = ("motorcar", "motor_vehicle", "vehicle")  # the most specific first
OPEN_TO_CARS = {"yes", "permissive", "designated", "destination", "official", "public", "unknown"}
PASSABLE_BARRIERS = {"gate", "lift_gate", "swing_gate", "sliding_gate", "toll_booth", "entrance"}
PASSABLE_BARRIERS |= {"border_control", "cattle_grid", "height_restrictor", "sally_port", "no"}
PASSABLE_BARRIERS |= {"arch", "kerb"}

GREEN = {
    "landuse": ("forest", "meadow", "orchard", "vineyard", "farmland", "village_green"),
    "leisure": ("park", "garden", "nature_reserve", "golf_course"),
    "natural": ("wood", "heath", "grassland", "wetland", "beach"),
}
WATER = {
    "natural": ("water", "bay", "coastline"),
    "waterway": ("river", "riverbank", "canal", "stream"),
    "landuse": ("reservoir",),
}
STATIONS = {"amenity": ("fuel", "charging_station")}
FEATURE_TAGS = [
    (key, value) for kind in (GREEN, WATER, STATIONS) for key in kind for value in kind[key]
]

_ROAD_KEYS = {"highway", "area", "access", *CAR_CLASSES, "junction", "lanes", "lit", "surface"}
_ROAD_KEYS |= {"oneway", "maxspeed", "maxspeed:forward", "maxspeed:backward", "toll"}
_ROAD_KEYS |= {"toll:motorcar", "tunnel", "bridge", "scenic"}
_ROAD_KEYS |= {f"oneway:{vehicle}" for vehicle in CAR_CLASSES}


class Road(NamedTuple):
    """A way, as far as a car is concerned. A speed of zero closes that direction."""

    forward_kmh: float
    backward_kmh: float
    traffic_risk: float
    autopilot: float
    lanes_each_way: float  # 0 where untagged
    motorway: bool
    toll: bool
    unpaved: bool
    cobbled: bool
    unlit: bool
    roundabout: bool
    tunnel: bool
    bridge: bool
    scenic: bool


class Control(IntFlag):
    """Flags for the traffic controls and barriers at a node."""

    SIGNALS = 1
    STOP = 2
    CROSSING = 4
    CALMING = 8
    TOLL_BOOTH = 16
    BARRIER = 32
    FORWARD_ONLY = 64  # the signals or the stop sign face one direction of the way
    BACKWARD_ONLY = 128


CONTROL_KEYS = ("highway", "barrier", "traffic_calming", "railway")


def road_of(tags: Tags) -> Road | None:
    """Read a way's tags, or return None if a car may not drive on it."""
    return _road_of(tuple(item for item in tags.items() if item[0] in _ROAD_KEYS))


@lru_cache(maxsize=8192)  # a city's ways share a few thousand sets of these tags
def _road_of(items: tuple[tuple[str, str], ...]) -> Road | None:
    tags = {key: value.strip().lower() for key, value in items}
    road_class = ROAD_CLASSES.get(tags.get("highway", ""))
    forward, backward = directions(tags)
    if not road_class or tags.get("area") == "yes" or car_access(tags) is False:
        return None
    if not (forward or backward):
        return None
    surface = tags.get("surface", "").partition(":")[0]
    ceiling = BAD_SURFACE_KMH if surface in COBBLED | UNPAVED else TOP_SPEED_KMH
    limit = speed_limit(tags.get("maxspeed", "")) or road_class.speed_kmh
    lanes = min((int(count) for count in re.findall(r"\d{1,2}", tags.get("lanes", ""))), default=0)
    limits = [speed_limit(tags.get(f"maxspeed:{way}", "")) for way in ("forward", "backward")]
    return Road(
        forward_kmh=forward * min(limits[0] or limit, ceiling),
        backward_kmh=backward * min(limits[1] or limit, ceiling),
        traffic_risk=road_class.traffic_risk,
        autopilot=road_class.autopilot,
        lanes_each_way=lanes / (forward + backward),
        motorway=tags["highway"] in MOTORWAYS,
        toll=tags.get("toll:motorcar", tags.get("toll", "no")) != "no",
        unpaved=surface in UNPAVED,
        cobbled=surface in COBBLED,
        unlit=tags.get("lit") == "no",
        roundabout=_is_roundabout(tags),
        tunnel=tags.get("tunnel", "no") != "no",
        bridge=tags.get("bridge", "no") != "no",
        scenic=tags.get("scenic") == "yes",
    )


def directions(tags: Tags) -> tuple[bool, bool]:
    """Return whether a car may drive along the way's nodes, and whether against them."""
    oneway = _most_specific(tags, [f"oneway:{vehicle}" for vehicle in CAR_CLASSES] + ["oneway"])
    if oneway in ("yes", "true", "1"):
        return True, False
    if oneway in ("-1", "reverse"):
        return False, True
    if oneway == "reversible":  # the direction depends on the time of day, which a trip lacks
        return False, False
    if oneway in ("no", "false", "0", "alternating"):
        return True, True
    return True, not (_is_roundabout(tags) or tags.get("highway") in MOTORWAYS)


def car_access(tags: Tags) -> bool | None:
    """Return whether the most specific access tag admits a car, or None if there is none."""
    value = _most_specific(tags, [*CAR_CLASSES, "access"])
    return None if value is None else not OPEN_TO_CARS.isdisjoint(_listed(value))


def speed_limit(value: str) -> float | None:
    """Return a `maxspeed` in km/h, the lowest of a list, or None if it has no figure."""
    speeds = []
    for part in _listed(value):
        part = part.rpartition(":")[2].removeprefix("zone")
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *(.*)", part)
        if match and match[2] in KMH_PER_UNIT:
            speeds.append(float(match[1]) * KMH_PER_UNIT[match[2]])
        else:
            speeds.append(NAMED_SPEEDS_KMH.get(part, 0.0))
    return min((speed for speed in speeds if speed >= 1), default=None)


def control_of(tags: Tags) -> Control:
    highway, barrier = tags.get("highway"), tags.get("barrier")
    access = car_access(tags)
    passable = barrier in PASSABLE_BARRIERS if access is None else access
    facing = tags.get("traffic_signals:direction", tags.get("direction"))
    found = {
        Control.SIGNALS: highway == "traffic_signals",
        Control.STOP: highway == "stop",
        Control.CROSSING: highway == "crossing" or tags.get("railway") == "level_crossing",
        Control.CALMING: tags.get("traffic_calming", "no") != "no",
        Control.TOLL_BOOTH: barrier == "toll_booth",
        Control.BARRIER: barrier is not None and not passable,
        Control.FORWARD_ONLY: facing == "forward",
        Control.BACKWARD_ONLY: facing == "backward",
    }
    return Control(sum(control for control, present in found.items() if present))


def restriction_of(tags: Tags) -> str | None:
    """Return a relation's `no_*` or `only_*` value, if it binds a car at all hours."""
    if not set(CAR_CLASSES).isdisjoint(_listed(tags.get("except", ""))):
        return None
    value = _most_specific(tags, [f"restriction:{vehicle}" for vehicle in CAR_CLASSES])
    if value is None and tags.get("type") in ("restriction", "restriction:motorcar"):
        value = tags.get("restriction")
    if value and value.startswith(("no_", "only_")) and not value.endswith("_on_red"):
        return value
    return None


def feature_of(tags: Tags) -> str | None:
    """Classify a thing beside the road as "fuel", "charging_station", "water" or "green"."""
    if tags.get("amenity") in STATIONS["amenity"]:
        return None if tags.get("motorcar") == "no" else tags["amenity"]
    for kind, values in (("water", WATER), ("green", GREEN)):
        if any(tags.get(key) in values[key] for key in values):
            return kind if tags.get("tunnel", "no") == "no" else None
    return None


def _is_roundabout(tags: Tags) -> bool:
    return tags.get("junction") in ("roundabout", "circular")


def _most_specific(tags: Tags, keys: list[str]) -> str | None:
    return next((tags[key] for key in keys if key in tags), None)


def _listed(value: str) -> list[str]:
    return [part.strip() for part in re.split(r"[;|,]", value)]
