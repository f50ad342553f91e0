"""Work out what a `map=` names, and how to read it."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from maple_gym.core.errors import InputError
from maple_gym.core.files import cache_folder
from maple_gym.envs.routing.maps.extract import Extract
from maple_gym.envs.routing.maps.geometry import Box
from maple_gym.envs.routing.maps.named import NAMES, named_map

# By the end of the file's name; the values are osmium's.
FORMATS = {
    ".pbf": "pbf",
    ".osm": "osm",
    ".xml": "osm",
    ".osm.gz": "osm.gz",
    ".osm.bz2": "osm.bz2",
    ".graphml": "graphml",
}


class Source(NamedTuple):
    name: str
    digest: str  # of its content
    read: Callable[[], Extract]


def find_source(map: Any, box: Box | None) -> Source:
    if hasattr(map, "is_directed"):
        from maple_gym.envs.routing.maps.osmnx_graph import read_graph

        extract = read_graph(map, box)
        content = (extract.way_ids, extract.way_names, extract.roads, extract.controls)
        text = repr((*content, extract.way_nodes, extract.lonlat.tobytes()))
        return Source("an OSMnx graph", hashlib.sha256(text.encode()).hexdigest(), lambda: extract)
    if not isinstance(map, str | os.PathLike) or not str(map).strip():
        raise InputError(
            f"map must be one of {', '.join(NAMES)}, a file, a place name or an OSMnx graph, "
            f"not {map!r}."
        )
    path = _file_of(map)
    return Source(str(map), file_digest(path, "map"), partial(_read, path, box))


def file_digest(path: Path, kind: str) -> str:
    if not path.is_file():
        raise InputError(f"There is no {kind} file at {str(path)!r}.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_of(map: str | os.PathLike[str]) -> Path:
    if isinstance(map, str) and map.lower() in NAMES:
        return named_map(map.lower())
    path = Path(map).expanduser()
    # A mistyped path must not be sent to a geocoder. "St. Louis" has a dot but no suffix.
    has_suffix = path.suffix[1:].isalnum() and path.suffix.islower()
    has_folder = str(map).startswith((".", "~")) or path.is_absolute() or path.parent.name != ""
    if not isinstance(map, str) or _format(path) or has_suffix or has_folder or path.is_file():
        return path
    key = hashlib.sha256(" ".join(map.casefold().split()).encode()).hexdigest()[:24]
    path = cache_folder() / "places" / f"{key}.osm"
    if not path.exists():
        from maple_gym.envs.routing.maps.place import fetch_place

        fetch_place(map, path)
    return path


def _format(path: Path) -> str | None:
    return next((kind for end, kind in FORMATS.items() if path.name.lower().endswith(end)), None)


def _read(path: Path, box: Box | None) -> Extract:
    kind = _format(path)
    if kind is None:
        raise InputError(f"The name of the map {str(path)!r} must end in {', '.join(FORMATS)}.")
    if kind == "graphml":
        from maple_gym.envs.routing.maps.osmnx_graph import read_graphml

        return read_graphml(path, box)
    from maple_gym.envs.routing.maps.osm_file import read_osm

    return read_osm(path, kind, box)
