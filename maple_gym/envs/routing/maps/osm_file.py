"""Read an OpenStreetMap file in a few streaming passes, in whatever order it lists things."""

import mmap
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import osmium
from osmium.filter import KeyFilter, TagFilter
from osmium.osm import NODE, RELATION, WAY
from tqdm import tqdm

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.errors import InputError, first_line
from maple_gym.envs.routing.maps import rules
from maple_gym.envs.routing.maps.extract import Extract, Feature, Restriction
from maple_gym.envs.routing.maps.geometry import Box

SURROUNDINGS_M = 1000.0  # stations and scenery this far outside a box still count
OPENS_ANY_PATH = os.name != "nt"  # on Windows, osmium takes a path to be in the ANSI code page
_WORLD = Box(-180, -90, 180, 90)
_MISSING = (np.nan, np.nan)


def read_osm(path: Path, osmium_format: str, box: Box | None) -> Extract:
    """Read a file. With a `box`, memory grows with what is in the box and not with the file."""
    try:
        return _Reader(_opened(path, osmium_format), box).read()
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"The map {str(path)!r} is truncated or is not OpenStreetMap data "
            f"({first_line(error)}). Download or export it again."
        ) from error


def _opened(path: Path, osmium_format: str) -> osmium.io.File | osmium.io.FileBuffer:
    if OPENS_ANY_PATH or str(path).isascii():
        return osmium.io.File(path, osmium_format)
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return osmium.io.FileBuffer(content, osmium_format)


class _Reader:
    def __init__(self, file: osmium.io.File | osmium.io.FileBuffer, box: Box | None) -> None:
        self.file = file
        self.extract = Extract(box=box)
        # A whole file's locations stay in osmium's index, several times faster than Python sees
        # nodes. Osmium has no filter for a box, so those go through Python.
        self.in_box = self._scan_locations(box.padded(SURROUNDINGS_M)) if box else None
        self.index = osmium.index.create_map("flex_mem")
        self.indexer = osmium.NodeLocationsForWays(self.index)
        self.indexer.ignore_errors()
        self.multipolygons: list[tuple[str, list[int]]] = []

    def read(self) -> Extract:
        keys = KeyFilter(*rules.CONTROL_KEYS, *rules.STATIONS, "type")
        for thing in self._each(NODE | RELATION, keys):
            if thing.is_relation():
                self._take_relation(thing)
            elif self._matters([thing.id]):
                self._take_node(thing)
        roads = [("highway", name) for name in rules.ROAD_CLASSES]
        for way in self._each(WAY, TagFilter(*roads, *rules.FEATURE_TAGS)):
            self._take_way(way)
        if self.multipolygons:
            self._assemble_multipolygons()
        self.extract.node_ids = self.extract.referenced_nodes()
        self.extract.lonlat = self._locate(self.extract.node_ids)
        return self.extract

    def _each(self, entities: Any, *filters: Any) -> Iterator[Any]:
        processor = osmium.FileProcessor(self.file, entities)
        for step in ([self.indexer] if self.in_box is None else []) + list(filters):
            processor.with_filter(step)
        return iter(processor)

    def _matters(self, nodes: list[int]) -> bool:
        return self.in_box is None or not self.in_box.keys().isdisjoint(nodes)

    def _take_node(self, node: Any) -> None:
        tags = _tags(node)
        if control := rules.control_of(tags):
            self.extract.controls[node.id] = control
        if kind := rules.feature_of(tags):
            self.extract.features.append(Feature(kind, [[node.id]]))

    def _take_way(self, way: Any) -> None:
        nodes = [node.ref for node in way.nodes]
        if not self._matters(nodes):
            return
        tags = _tags(way)
        if road := rules.road_of(tags):
            self.extract.add_road(way.id, tags.get("name") or tags.get("ref", ""), road, nodes)
        elif kind := rules.feature_of(tags):
            self.extract.features.append(Feature(kind, [nodes]))

    def _take_relation(self, relation: Any) -> None:
        tags = _tags(relation)

        def members(kind: str, *roles: str) -> list[int]:
            return [m.ref for m in relation.members if m.type == kind and m.role in roles]

        if turn := rules.restriction_of(tags):
            via = members("n", "via")
            if not via or self._matters(via):
                ways = [members("w", role) for role in ("from", "via", "to")]
                restriction = Restriction(turn, ways[0], via[0] if via else None, *ways[1:])
                self.extract.restrictions.append(restriction)
        elif tags.get("type") == "multipolygon" and (kind := rules.feature_of(tags)):
            self.multipolygons.append((kind, members("w", "outer", "inner", "")))

    def _assemble_multipolygons(self) -> None:
        wanted = {way for _, ways in self.multipolygons for way in ways}
        lines = {}
        for way in self._each(WAY):
            if way.id in wanted and self._matters(nodes := [node.ref for node in way.nodes]):
                lines[way.id] = nodes
        for kind, ways in self.multipolygons:
            if outline := [lines[way] for way in ways if way in lines]:
                self.extract.features.append(Feature(kind, outline))

    def _scan_locations(self, box: Box) -> dict[int, tuple[float, float]]:
        west, south, east, north = (round(degrees * 1e7) for degrees in box)
        found = {}
        nodes: Any = osmium.FileProcessor(self.file, NODE)
        bar = tqdm(nodes, "Cutting the map", unit=" nodes", unit_scale=True, delay=3, disable=None)
        for node in bar:
            place = node.location
            if south <= place.y <= north and west <= place.x <= east:
                found[node.id] = (place.lon, place.lat)
        return found

    def _locate(self, ids: Ints) -> Floats:
        known = self.in_box
        if known is None and (ids < 0).any():  # new nodes from an editor, which the index drops
            known = self._scan_locations(_WORLD)
        locate = self._indexed if known is None else lambda node: known.get(node, _MISSING)
        return np.fromiter(map(locate, ids.tolist()), np.dtype((np.float64, 2)), len(ids))

    def _indexed(self, node: int) -> tuple[float, float]:
        try:
            place = self.index.get(node)
        except KeyError:
            return _MISSING
        return place.lon, place.lat


def _tags(thing: Any) -> dict[str, str]:
    # Stopping one short of the iterator's end spares a C++ exception, which is half the cost.
    return dict(islice(thing.tags, len(thing.tags)))
