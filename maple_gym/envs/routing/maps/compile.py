"""Compile an `Extract` into a `RoadMap`."""

from pathlib import Path
from typing import get_type_hints

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.core.errors import InputError
from maple_gym.envs.routing.maps.extract import Extract
from maple_gym.envs.routing.maps.graph import build_graph
from maple_gym.envs.routing.maps.pieces import Pieces, cut
from maple_gym.envs.routing.maps.restrictions import restricted_paths
from maple_gym.envs.routing.maps.roadmap import RoadMap, Ways
from maple_gym.envs.routing.maps.rules import ROAD_CLASSES, Road
from maple_gym.envs.routing.maps.scales import concept_scales
from maple_gym.envs.routing.maps.segments import directed_segments
from maple_gym.envs.routing.maps.surroundings import Surroundings

_ROAD = np.dtype(
    [(name, "?" if kind is bool else "f4") for name, kind in get_type_hints(Road).items()]
)


def compile_map(extract: Extract, name: str, elevation: Path | None) -> RoadMap:
    pieces = cut(extract)
    if len(pieces.way) == 0:
        box = extract.box
        where = f" inside bbox={tuple(box)} (west, south, east, north)" if box else ""
        raise InputError(f"The map {name!r} has no road that a car may drive on{where}.")
    roads = np.array(extract.roads, _ROAD)
    surroundings = Surroundings(extract)
    control = _controls(extract.controls, pieces.node_ids)
    heights, notes = _heights(pieces, roads, elevation)
    segments = directed_segments(pieces, roads, control, heights, surroundings)

    street_names = list(dict.fromkeys(extract.way_names))
    name_index = {street: index for index, street in enumerate(street_names)}
    ways = Ways(
        osm_id=np.array(extract.way_ids, np.int64),
        name=np.array([name_index[street] for street in extract.way_names], np.int32),
        major=roads["autopilot"] >= ROAD_CLASSES["tertiary"].autopilot,
        motorway=roads["motorway"].copy(),
        toll=roads["toll"].copy(),
        unpaved=roads["unpaved"].copy(),
    )
    restrictions = restricted_paths(extract.restrictions, segments, ways.osm_id, pieces.node_ids)
    graph = build_graph(segments, control, restrictions, np.ones(len(segments.way), np.bool_))
    return RoadMap(
        lonlat=pieces.lonlat,
        heights=heights,
        control=control,
        segments=segments,
        ways=ways,
        street_names=street_names,
        restrictions=restrictions,
        scales=concept_scales(graph),
        graph=graph,
        fuel=surroundings.stations("fuel"),
        charging=surroundings.stations("charging_station"),
        green=surroundings.wkb("green"),
        water=surroundings.wkb("water"),
        notes=extract.notes + notes,
    )


def _controls(controls: dict[int, int], node_ids: Ints) -> Ints:
    control = np.zeros(len(node_ids), np.uint8)
    found = np.flatnonzero(np.isin(node_ids, list(controls)))
    control[found] = [controls[node] for node in node_ids[found].tolist()]
    return control


def _heights(pieces: Pieces, roads: Records, raster: Path | None) -> tuple[Floats, list[str]]:
    if raster is None:
        return np.zeros(len(pieces.lonlat), np.float32), []
    from maple_gym.envs.routing.maps.elevation import road_heights, sample_raster

    terrain = sample_raster(raster, pieces.lonlat)
    heights = road_heights(pieces, terrain, ~(roads["tunnel"] | roads["bridge"])[pieces.way])
    unknown = np.isnan(terrain).mean()
    note = (
        f"The elevation raster has no height for {unknown:.0%} of the road nodes; "
        "slopes there are filled in from the roads around."
    )
    return heights, [note] if unknown > 0.02 else []
