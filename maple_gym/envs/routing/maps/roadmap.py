"""A compiled map, and its form on disk."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints
from maple_gym.core.system.files import atomic_write, read_arrays


class Segments(NamedTuple):
    """Straight pieces of road between two nodes, one for each open direction, sorted by tail."""

    tail: Ints
    head: Ints
    twin: Ints  # the same piece the other way, or -1
    way: Ints
    control: Ints  # what a car meets at the head
    metres: Floats
    amounts: Floats  # (segments, concepts) Costs in physical units.


class Ways(NamedTuple):
    osm_id: Ints
    name: Ints  # into `RoadMap.street_names`
    major: Bools
    motorway: Bools
    toll: Bools
    unpaved: Bools


class Graph(NamedTuple):
    """Edges run from junction to junction, and turns lead from edge to edge.

    Turn restrictions make a car's *state* the edge that it came by. A car that has not yet moved
    from junction `j` is in state `edges + j`. The turns are stored from both sides:
    `exits[exit_start[state]:exit_start[state + 1]]`, and `entries` likewise for each edge.
    """

    node: Ints  # (junctions,)
    tail: Ints  # (edges,) The junction from which a trip may start on it, or -1.
    head: Ints
    metres: Floats
    amounts: Floats  # (edges, concepts)
    core: Bools  # (edges,) In the largest part in which every edge can be reached from every other.
    exit_start: Ints
    exits: Ints
    entry_start: Ints
    entries: Ints
    path_start: Ints  # (edges,) Its segments are `path[path_start[edge]:path_stop[edge]]`.
    path_stop: Ints
    path: Ints


@dataclass(frozen=True, eq=False)
class RoadMap:
    """Everything that routing needs of one map."""

    lonlat: Floats  # (nodes, 2)
    heights: Floats  # (nodes,) In metres; all zero without a raster.
    control: Ints  # (nodes,) `Control` flags.
    segments: Segments
    ways: Ways
    street_names: list[str]
    # Each is [only, segment, segment, ...]: a path that is forbidden or, if `only` is 1, whose
    # last segment is the only way on from those before it.
    restrictions: list[list[int]]
    scales: Floats  # (concepts,) The physical cost of one scaled unit.
    graph: Graph  # with no road avoided
    fuel: Floats  # (stations, 2)
    charging: Floats
    green: Ints  # outlines and areas as Shapely's WKB, for pictures
    water: Ints
    notes: list[str]  # what the user should know that the source lacks
    source_digest: str = ""  # of the files that the map was compiled from

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Segments | Ways | Graph):
                arrays |= {f"{field.name}.{key}": part for key, part in value._asdict().items()}
            elif isinstance(value, list | str):
                arrays[field.name] = np.bytes_(json.dumps(value))
            else:
                arrays[field.name] = value
        with atomic_write(path) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "RoadMap":
        arrays, values = read_arrays(path), {}
        for field in fields(cls):
            kind: Any = field.type
            if kind in (Segments, Ways, Graph):
                values[field.name] = kind(*(arrays[f"{field.name}.{k}"] for k in kind._fields))
            else:
                value = arrays[field.name]
                values[field.name] = json.loads(value.item()) if value.ndim == 0 else value
        return cls(**values)
