"""The part of a map's source that routing keeps, whichever format it came in."""

from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.envs.routing.maps.geometry import Box
from maple_gym.envs.routing.maps.rules import Road


class Restriction(NamedTuple):
    """A turn restriction, in OpenStreetMap ids. It runs through a node or through ways."""

    kind: str
    from_ways: list[int]
    via_node: int | None
    via_ways: list[int]
    to_ways: list[int]


class Feature(NamedTuple):
    """A station, a wood or a lake: its kind, and the node ids of each line of its outline."""

    kind: str
    lines: list[list[int]]


@dataclass
class Extract:
    """Roads and their surroundings, as lists of node ids.

    Way `i` has the nodes `way_nodes[way_ends[i - 1]:way_ends[i]]`. Some may have no location,
    because an extract's edge cuts through ways.
    """

    way_ids: list[int] = field(default_factory=list)
    way_names: list[str] = field(default_factory=list)
    roads: list[Road] = field(default_factory=list)
    way_nodes: "array[int]" = field(default_factory=lambda: array("q"))
    way_ends: list[int] = field(default_factory=list)
    controls: dict[int, int] = field(default_factory=dict)
    restrictions: list[Restriction] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    node_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # sorted
    lonlat: Floats = field(default_factory=lambda: np.empty((0, 2)))  # NaN where missing
    box: Box | None = None  # roads outside it are dropped
    notes: list[str] = field(default_factory=list)  # what the source lacks

    def add_road(self, way_id: int, name: str, road: Road, nodes: list[int]) -> None:
        self.way_ids.append(way_id)
        self.way_names.append(name)
        self.roads.append(road)
        self.way_nodes.extend(nodes)
        self.way_ends.append(len(self.way_nodes))

    def referenced_nodes(self) -> Ints:
        outlines = [node for feature in self.features for line in feature.lines for node in line]
        return np.unique(np.concatenate([self.way_nodes, np.array(outlines, np.int64)]))
