"""The paper's ten concepts, as positive costs of each directed segment of road.

A condition counts as 1 where it holds. Constants with no source named are modelling choices.
"""

from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints, Records
from maple_gym.envs.routing.concepts import CONCEPTS
from maple_gym.envs.routing.maps.rules import TOP_SPEED_KMH, Control

# The car of BRouter's car-vario profile.
MASS_KG = 1640.0
ROLLING_N = 232.0
DRAG_N_PER_SPEED_SQUARED = 0.4  # N / (m/s)²
RECUPERATION = 0.7
STANDBY_W = 250.0

GRAVITY_M_S2 = 9.81
JOULES_PER_KWH = 3.6e6
FLOOR = 0.05  # what the best road still costs, so that no loop is free
SCENERY_M = 60.0  # closeness falls by a factor of e over these distances
STATION_M = 500.0
FULL_REGEN_J_PER_M = 180.0  # 50 Wh/km


class Halt(NamedTuple):
    seconds: float
    full_stops: float  # the share of the car's kinetic energy that it brakes away, on average


HALTS = {
    Control.SIGNALS: Halt(12.0, 0.5),
    Control.STOP: Halt(4.0, 1.0),
    Control.CROSSING: Halt(1.0, 0.1),
    Control.CALMING: Halt(2.0, 0.3),
    Control.TOLL_BOOTH: Halt(15.0, 1.0),
}


class Conditions(NamedTuple):
    """What a car meets along whole ways, driven in one direction: one row a segment.

    A distance is None where the map has no such thing.
    """

    road: Records  # the fields of `Road`
    way: Ints
    metres: Floats
    speed_kmh: Floats
    climb_m: Floats
    bend_radians: Floats
    control: Ints  # at the far end
    crossroads: Bools  # whether three or more roads meet at the far end
    to_scenery_m: Floats | None = None
    to_fuel_m: Floats | None = None
    to_charging_m: Floats | None = None


def costs(at: Conditions) -> Floats:
    """Return each concept's cost in its physical unit, as (segments, concepts)."""
    seconds, stops = _halts(at)
    seconds += at.metres / (at.speed_kmh / 3.6)
    lost, recovered = _energy_joules(at, seconds, stops)
    by_name = {
        "time": seconds / 60,
        "speed": _km_without(at, at.speed_kmh / TOP_SPEED_KMH),
        "safety": _risk_km(at),
        "scenic": _km_without(at, _view(at)),
        "battery_friendly": lost / JOULES_PER_KWH,
        "gas_station_nearby": _km_without(at, _closeness(at.to_fuel_m, STATION_M)),
        "charging_station_nearby": _km_without(at, _closeness(at.to_charging_m, STATION_M)),
        "human_driving_friendly": _effort_km(at, stops),
        "regen_friendly": _km_without(at, _regen(at, recovered)),
        "autopilot_friendly": _hands_on_km(at),
    }
    return np.column_stack([by_name[concept.name] for concept in CONCEPTS])


def stored_kwh(climb_m: float) -> float:
    """Return 0.7 m g Δh, which a climb takes from the battery beyond `battery_friendly`'s cost."""
    return RECUPERATION * MASS_KG * GRAVITY_M_S2 * climb_m / JOULES_PER_KWH


def _km_without(at: Conditions, goodness: Floats | None) -> Floats:
    """Return km × (1 − goodness + FLOOR), or zero where the map cannot tell the goodness."""
    if goodness is None:
        return np.zeros_like(at.metres)
    return at.metres / 1000 * (1 - goodness + FLOOR)


def _closeness(metres: Floats | None, reach_m: float) -> Floats | None:
    return None if metres is None else np.exp(-metres / reach_m)


def _meets(at: Conditions, control: Control) -> Bools:
    return (at.control & int(control)) > 0


def _halts(at: Conditions) -> tuple[Floats, Floats]:
    seconds, stops = np.zeros_like(at.metres), np.zeros_like(at.metres)
    for control, halt in HALTS.items():
        met = _meets(at, control)
        seconds[met] += halt.seconds
        stops[met] += halt.full_stops
    return seconds, stops


def _risk_km(at: Conditions) -> Floats:
    """Return risk × v ÷ 30 × (km × poor + conflicts), in km of lit, paved street at 30 km/h."""
    severity = at.speed_kmh / 30
    poor = 1 + 0.5 * at.road["unlit"] + 0.5 * at.road["unpaved"]
    conflicts = 0.02 * at.crossroads + 0.01 * _meets(at, Control.CROSSING)
    return at.road["traffic_risk"] * severity * (at.metres / 1000 * poor + conflicts)


def _view(at: Conditions) -> Floats | None:
    closeness = _closeness(at.to_scenery_m, SCENERY_M)
    if closeness is None:
        return None
    view = np.where(at.road["scenic"], 1, closeness)
    return view * ~at.road["tunnel"] * (1 - 0.5 * at.road["motorway"])


def _energy_joules(at: Conditions, seconds: Floats, stops: Floats) -> tuple[Floats, Floats]:
    """Return the energy that is lost for good, and the energy that braking recovers.

    At u m/s, traction is T = (232 + 0.4 u²) × metres + m g Δh, and stopping K = stops × m u² ÷ 2.
    Height counts as stored energy, at the rate at which braking would recover it. That keeps a
    descent's cost positive, and changes every route of one trip by the same amount.
    """
    speed_squared = (at.speed_kmh / 3.6) ** 2
    lifting = MASS_KG * GRAVITY_M_S2 * at.climb_m
    traction = (ROLLING_N + DRAG_N_PER_SPEED_SQUARED * speed_squared) * at.metres + lifting
    stopping = stops * MASS_KG * speed_squared / 2
    drawn = np.maximum(traction, 0) + stopping + STANDBY_W * seconds
    recovered = RECUPERATION * (np.maximum(-traction, 0) + stopping)
    return drawn - recovered - RECUPERATION * lifting, recovered


def _regen(at: Conditions, recovered: Floats) -> Floats:
    # Over a whole way, or the result would depend on where mappers happened to put nodes.
    rate = np.bincount(at.way, recovered)[at.way] / np.bincount(at.way, at.metres)[at.way]
    return np.minimum(rate / FULL_REGEN_J_PER_M, 1)


def _effort_km(at: Conditions, stops: Floats) -> Floats:
    road, lanes = at.road, at.road["lanes_each_way"]
    narrow = np.where(lanes > 0, lanes < 1, road["autopilot"] < 0.3)
    rough = road["cobbled"] | road["unpaved"]
    per_km = 0.2 + 0.5 * narrow + 1.0 * rough + 0.3 * road["unlit"] + 0.3 * (lanes > 2)
    events = 0.1 * stops + 0.02 * at.crossroads + 0.05 * at.bend_radians
    return at.metres / 1000 * per_km + events


def _hands_on_km(at: Conditions) -> Floats:
    road = at.road
    marked = np.minimum(road["autopilot"] + 0.2 * (road["lanes_each_way"] >= 1), 1)
    usable = ~(road["cobbled"] | road["unpaved"] | road["roundabout"])
    takeovers = 0.01 * at.crossroads + 0.01 * _meets(at, Control.CROSSING)
    return _km_without(at, marked * usable * (1 - 0.3 * road["unlit"])) + takeovers
