"""A map with its avoided roads taken out, and the trips that can be driven on it."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from maple_gym.core.arrays import Bools, Ints
from maple_gym.core.errors import InputError
from maple_gym.envs.routing.maps.cache import load_map
from maple_gym.envs.routing.maps.geometry import Box, distance_m, metres_per_degree
from maple_gym.envs.routing.maps.roadmap import Graph, RoadMap
from maple_gym.envs.routing.maps.rules import Control
from maple_gym.envs.routing.maps.search import default_trips, random_trips
from maple_gym.envs.routing.options import Ends, Options, Point
from maple_gym.envs.routing.trips import Trips

ORIGINS_PER_GOAL = 256
MIN_GOALS, MAX_GOALS = 10, 640  # destinations in the default pool
TABLE_BYTES = 400e6  # between those two, the pool is as large as fits in this
MAX_TABLE_BYTES = 16e9  # for a pool whose size the user chose
HELD_OUT = 5  # one destination in so many
OFF_MAP_M = 500.0
SAME_BLOCK_M = 60.0

_shared: WeakValueDictionary[tuple[RoadMap, Options], "World"] = WeakValueDictionary()


class Snap(NamedTuple):
    """The result of snapping a point to the nearest segment of road."""

    node: int  # the nearer end of the nearest segment
    metres: float  # to that segment


def open_world(options: Options) -> "World":
    """Return a `World`, shared by environments that differ only in their split or given trip."""
    road_map = load_map(options.map, options.bbox, options.elevation)
    common = replace(options, map=None, origin=None, destination=None, split="train")
    world = _shared[road_map, common] = _shared.get((road_map, common)) or World(road_map, common)
    return world


class World:
    def __init__(self, road_map: RoadMap, options: Options) -> None:
        self.map = road_map
        self.options = options
        self._avoiding = f" while avoiding {' and '.join(options.avoid)}" if options.avoid else ""
        self.usable = _usable(road_map, options.avoid)
        if not self.usable.any():
            raise InputError(f"The map has no road left{self._avoiding}.")
        self.graph = road_map.graph if self.usable.all() else self._graph_with()
        self.max_exits = int(np.bincount(road_map.segments.tail).max())
        self._last_given: Trips | None = None

    @cached_property
    def pool(self) -> Trips:
        """The trips of both splits, from which `reset` draws at random."""
        fitting = int(TABLE_BYTES / self.graph.amounts.nbytes)
        size = self.options.destinations or min(max(fitting, MIN_GOALS), MAX_GOALS)
        if size * self.graph.amounts.nbytes > MAX_TABLE_BYTES:
            raise InputError(
                f"{size:,} destinations would take over {MAX_TABLE_BYTES / 1e9:g} GB on this map. "
                "Lower destinations, or cut the map with bbox."
            )
        if km := self.options.trip_km:
            goals = list(random_trips(self.graph, km, size, ORIGINS_PER_GOAL))
            problem = f"The map has no trip of {km[0]:g} to {km[1]:g} km. Change trip_km."
        else:
            goals = default_trips(self.graph, size, ORIGINS_PER_GOAL)
            problem = (
                f"No two junctions of the map can be reached from each other{self._avoiding}, so "
                "it has no random trips. Give an origin and a destination."
            )
        if not goals:
            raise InputError(problem)
        return Trips(self.graph, self.map.scales, goals)

    def goals_of(self, split: str) -> tuple[int, int]:
        """Return a split's range of goals. The pool is shuffled, so its last fifth is held out."""
        count = len(self.pool.goal_start) - 1
        training = count - count // HELD_OUT
        if split == "test" and training == count:
            raise InputError(f"split='test' needs {HELD_OUT} destinations, and there are {count}.")
        return (0, training) if split == "train" else (training, count)

    def given(self, origin: Point, destination: Point) -> Trips:
        """Return the one trip between the road nodes nearest to two points."""
        if self._last_given is None or self._last_given.asked != (origin, destination):
            self._last_given = self._trip_between((origin, destination))
        return self._last_given

    def on_main_network(self, name: str, point: Point) -> Point:
        """Snap a point to the largest strongly connected part of the map, if there is one."""
        snap = self._on_map(name, point)
        main = self._nearest(point, self._core_segments) if self.graph.core.any() else snap
        return self.point(main.node)

    def point(self, node: int) -> Point:
        longitude, latitude = self.map.lonlat[node].tolist()
        return latitude, longitude

    def _trip_between(self, points: Ends) -> Trips:
        names = ("origin", "destination")
        nearest = [self._on_map(name, point) for name, point in zip(names, points, strict=True)]
        if nearest[0].node == nearest[1].node:
            raise InputError(
                f"The origin {points[0]} and the destination {points[1]} are at the same spot of "
                "road. Choose points farther apart."
            )
        if trips := self._drivable(nearest, points):
            return trips
        # The nearest road may be a gated lane or a ramp off the map, beside one that would do.
        # The farther a point is from any road, the less it says about which was meant.
        hint = ""
        if self.graph.core.any():
            main = [self._nearest(point, self._core_segments) for point in points]
            near_enough = [
                other if other.metres <= SAME_BLOCK_M + 3 * snap.metres else snap
                for snap, other in zip(nearest, main, strict=True)
            ]
            if near_enough != nearest and (trips := self._drivable(near_enough, points)):
                return trips
            start, end = (self.point(snap.node) for snap in main)
            hint = f" The nearest points of the main network are {start} and {end}."
        raise InputError(
            f"The destination {points[1]} is unreachable from {points[0]}{self._avoiding}: "
            f"no legal route joins them on this map.{hint}"
        )

    def _drivable(self, ends: list[Snap], asked: Ends) -> Trips | None:
        nodes = [snap.node for snap in ends]
        graph = self.graph if np.isin(nodes, self.graph.node).all() else self._graph_with(*nodes)
        origin, destination = np.searchsorted(graph.node, nodes)
        trips = Trips(graph, self.map.scales, [(int(destination), np.array([origin]))], asked)
        return trips if origin != destination and trips.prepare(0) else None

    def _on_map(self, name: str, point: Point) -> Snap:
        snap = self._nearest(point, np.flatnonzero(self.usable))
        if snap.metres > OFF_MAP_M:
            box = Box.around(self.map.lonlat)
            raise InputError(
                f"The {name} {point} is off the map, {snap.metres / 1000:,.1f} km from a road"
                f"{self._avoiding}. Give latitude ({box.south:.4f} to {box.north:.4f}), then "
                f"longitude ({box.west:.4f} to {box.east:.4f})."
            )
        return snap

    def _nearest(self, point: Point, among: Ints) -> Snap:
        lonlat, segments = np.array(point[::-1]), self.map.segments
        scale = metres_per_degree(point[0])
        east, north = ((self.map.lonlat[:, axis] - lonlat[axis]) * scale[axis] for axis in (0, 1))
        # No segment is nearer than its tail less its length, which rules out nearly all.
        to_tail = np.sqrt(east**2 + north**2)[segments.tail[among]]
        near = among[to_tail - 1.01 * segments.metres[among] <= to_tail.min()]
        ends = np.array([segments.tail[near], segments.head[near]])
        tail, head = np.stack([east[ends], north[ends]], axis=-1)
        along = head - tail
        share = np.clip(-np.vecdot(tail, along) / np.maximum(np.vecdot(along, along), 1e-9), 0, 1)
        foot = tail + share[:, None] * along
        best = np.vecdot(foot, foot).argmin()
        metres = distance_m(lonlat, lonlat + foot[best] / scale)
        return Snap(int(ends[int(share[best] > 0.5), best]), float(metres))

    @cached_property
    def _core_segments(self) -> Ints:
        graph = self.graph
        originals = graph.tail >= 0
        lengths = (graph.path_stop - graph.path_start)[originals]
        return graph.path[np.repeat(graph.core[originals], lengths)]

    def _graph_with(self, *stops: int) -> Graph:
        from maple_gym.envs.routing.maps.graph import build_graph

        roads = self.map
        return build_graph(roads.segments, roads.control, roads.restrictions, self.usable, stops)


def _usable(road_map: RoadMap, avoid: tuple[str, ...]) -> Bools:
    segments, ways = road_map.segments, road_map.ways
    usable = np.ones(len(segments.way), np.bool_)
    for kind in avoid:
        flagged = {"tolls": ways.toll, "motorways": ways.motorway, "unpaved": ways.unpaved}[kind]
        usable &= ~flagged[segments.way]
    if "tolls" in avoid:
        booth = (road_map.control & int(Control.TOLL_BOOTH)) > 0
        usable &= ~(booth[segments.tail] | booth[segments.head])
    return usable
