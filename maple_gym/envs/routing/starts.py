"""Convert between a `Start`, which is plain JSON, and the trip and actions that it stands for.

A start has an `origin` and a `destination`. One from the pool also has its number, `trip`, and
one that is under way has the actions taken so far, `after`.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.trajectory import Start
from maple_gym.envs.routing.options import Options, Point, trip_ends
from maple_gym.envs.routing.trips import Trips
from maple_gym.envs.routing.world import World


class StartDistribution(NamedTuple):
    """How episodes begin: on the one `trip`, or on a random trip to any of the `goals`."""

    trips: Trips
    goals: tuple[int, int] = (0, 1)  # the first, and one past the last
    trip: int | None = None
    after: tuple[int, ...] = ()


def start_distribution(
    world: World, options: Options, start: Mapping[str, Any]
) -> StartDistribution:
    for key in start:
        check_choice("reset option", key, ("origin", "destination", "trip", "after"))
    if not start:
        if options.origin and options.destination:
            return StartDistribution(world.given(options.origin, options.destination), trip=0)
        return StartDistribution(world.pool, world.goals_of(options.split))
    ends, trip, after = trip_ends(start), start.get("trip"), start.get("after", ())
    if not isinstance(after, Sequence) or not all(isinstance(a, Integral) for a in after):
        raise InputError(f"after must be a list of actions, not {after!r}.")
    after = tuple(max(int(action), 0) for action in after)
    if trip is None:
        return StartDistribution(world.given(*ends), trip=0, after=after)
    if trip not in range(len(world.pool.table)) or _ends(world, world.pool, int(trip)) != ends:
        raise InputError(
            f"The trip from {ends[0]} to {ends[1]} was drawn on another map or with other options."
        )
    return StartDistribution(world.pool, trip=int(trip), after=after)


def start_of(world: World, trips: Trips, trip: int) -> Start:
    origin, destination = trips.asked or _ends(world, trips, trip)
    start: Start = {"origin": list(origin), "destination": list(destination)}
    return start if trips.asked else start | {"trip": trip}


def _ends(world: World, trips: Trips, trip: int) -> tuple[Point, ...]:
    junctions = (trips.table[end][trip] for end in ("origin", "destination"))
    return tuple(world.point(trips.graph.node[junction]) for junction in junctions)
