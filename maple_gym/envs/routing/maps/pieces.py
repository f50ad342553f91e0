"""Cut an extract's ways into straight pieces between located nodes."""

from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.envs.routing.maps.extract import Extract
from maple_gym.envs.routing.maps.geometry import distance_m, metres_per_degree

SHORTEST_M = 0.1  # two nodes may share a place, and no piece may be free
STRIP_DEGREES = 0.005


class Pieces(NamedTuple):
    """Undirected pieces of road, in order along each way. Nodes are renumbered from zero."""

    node_ids: Ints  # (nodes,) OpenStreetMap's
    lonlat: Floats  # (nodes, 2)
    first: Ints  # (pieces,)
    second: Ints
    way: Ints
    metres: Floats

    def bends(self) -> Floats:
        """Return how far each piece turns from the one before it in its way, in radians."""
        scale = metres_per_degree(self.lonlat[:, 1].mean())
        east, north = ((self.lonlat[self.second] - self.lonlat[self.first]) * scale).T
        turn = np.abs((np.diff(np.arctan2(north, east)) + np.pi) % (2 * np.pi) - np.pi)
        follows = (self.way[1:] == self.way[:-1]) & (self.first[1:] == self.second[:-1])
        return np.append(0, turn * follows).astype(np.float32)


def cut(extract: Extract) -> Pieces:
    """Cut ways into pieces. A way with missing nodes keeps the stretches between them, unjoined."""
    nodes = np.searchsorted(extract.node_ids, extract.way_nodes)
    counts = np.diff(np.array([0, *extract.way_ends]))
    way = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    box = extract.box
    usable = box.contains(extract.lonlat) if box else ~np.isnan(extract.lonlat[:, 0])
    first, second = nodes[:-1], nodes[1:]
    keep = (way[:-1] == way[1:]) & (first != second) & usable[first] & usable[second]
    first, second = first[keep], second[keep]

    # Numbering nodes in strips across the map puts neighbours together in memory.
    used = np.zeros(len(usable), np.bool_)
    used[first] = used[second] = True
    lon, lat = extract.lonlat[used].T
    order = np.flatnonzero(used)[np.lexsort((lon, lat // STRIP_DEGREES))]
    number = np.empty(len(usable), np.int32)
    number[order] = np.arange(len(order))
    metres = np.maximum(distance_m(extract.lonlat[first], extract.lonlat[second]), SHORTEST_M)
    return Pieces(
        node_ids=extract.node_ids[order],
        lonlat=extract.lonlat[order],
        first=number[first],
        second=number[second],
        way=way[:-1][keep],
        metres=metres.astype(np.float32),
    )
