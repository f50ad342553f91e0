"""Read an OSMnx graph, which holds roads and nothing around them."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from maple_gym.core.errors import InputError, first_line, import_extra
from maple_gym.envs.routing.maps import rules
from maple_gym.envs.routing.maps.extract import Extract
from maple_gym.envs.routing.maps.geometry import Box

LIMITATIONS = (
    "An OSMnx graph has no stations, land use, water or turn restrictions, so routes on it may "
    "make forbidden turns. For those, pass the place's name or a .osm.pbf file instead."
)


def read_graphml(path: Path, box: Box | None) -> Extract:
    osmnx, networkx = import_extra("osmnx", "osmnx"), import_extra("networkx", "osmnx")
    try:
        graph = osmnx.load_graphml(path)
    except (ParseError, ValueError, KeyError, networkx.NetworkXError) as error:
        raise InputError(
            f"The map {str(path)!r} is truncated or is not OSMnx's GraphML ({first_line(error)})."
        ) from error
    return read_graph(graph, box)


def read_graph(graph: Any, box: Box | None) -> Extract:
    """Read a graph. Its edges decide the directions: two opposite ones are a two-way road."""
    osmnx = import_extra("osmnx", "osmnx")
    if "crs" not in graph.graph or not graph.is_directed():
        raise InputError("The map's graph must be directed and have a 'crs', as OSMnx's do.")
    if osmnx.projection.is_projected(graph.graph["crs"]):
        graph = osmnx.project_graph(graph, to_latlong=True)
    extract = Extract(box=box, notes=[LIMITATIONS])
    index = {node: number for number, node in enumerate(graph)}
    lonlat = [(data["x"], data["y"]) for _, data in graph.nodes(data=True)]
    for node, data in graph.nodes(data=True):
        if control := rules.control_of(_tags(data)):
            extract.controls[index[node]] = control

    edges = [(index[u], index[v], _bends(data), data) for u, v, data in graph.edges(data=True)]
    unpaired = Counter(edge[:3] for edge in edges)
    for tail, head, bends, data in edges:
        if unpaired[tail, head, bends] == 0:
            continue
        unpaired[tail, head, bends] -= 1
        two_way = unpaired[head, tail, bends[::-1]] > 0
        unpaired[head, tail, bends[::-1]] -= two_way
        tags = _tags(data) | {"oneway": "no" if two_way else "yes"}
        if road := rules.road_of(tags):
            nodes = [tail, *range(len(lonlat), len(lonlat) + len(bends)), head]
            lonlat += bends
            extract.add_road(int(tags.get("osmid", 0)), tags.get("name", ""), road, nodes)
    extract.node_ids = np.arange(len(lonlat))
    extract.lonlat = np.reshape(lonlat, (-1, 2))
    return extract


def _bends(data: Mapping[str, Any]) -> tuple[tuple[float, float], ...]:
    return tuple(data["geometry"].coords)[1:-1] if "geometry" in data else ()


def _tags(data: Mapping[str, Any]) -> dict[str, str]:
    """Return the tags as text. Of the unordered lists on a merged edge, take each one's least."""
    return {
        key: min(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in data.items()
        if key != "geometry" and value == value  # a missing value is NaN
    }
