"""Work out what a `map=` names, and how to read it."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from maple_gym.core.errors import InputError
from maple_gym.core.system import cache
from maple_gym.core.system.files import check_file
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
# A PBF file of roads alone takes up to 40 times its size in memory. With a box, only time grows.
COMPRESSED_MB, MAX_MB, WITH_A_BOX = 300, {"osm": 3000, "graphml": 1000}, 20


class Source(NamedTuple):
    name: str
    digest: str  # of its content
    read: Callable[[], Extract]


def find_source(map: Any, box: Box | None) -> Source:
    if hasattr(map, "is_directed"):
        from maple_gym.envs.routing.maps.osmnx_graph import read_graph

        extract = read_graph(map, box)
        content = (extract.way_ids, extract.way_names, extract.roads, extract.controls)
        places = extract.way_nodes, extract.lonlat.tobytes()
        return Source("an OSMnx graph", cache.digest(*content, *places), lambda: extract)
    if not isinstance(map, str | os.PathLike) or not str(map).strip():
        raise InputError(
            f"map must be one of {', '.join(NAMES)}, a file, a place name or an OSMnx graph, "
            f"not {map!r}."
        )
    path = _file_of(map)
    kind = _format(path)
    if not kind and path.is_file():
        raise InputError(f"The name of the map {str(path)!r} must end in {', '.join(FORMATS)}.")
    megabytes, remedy = MAX_MB.get(kind, COMPRESSED_MB), "Take a smaller extract."
    if kind != "graphml" and box:
        megabytes *= WITH_A_BOX
    elif kind != "graphml":
        remedy = "Cut a town from it with bbox."
    check_file("map", path, megabytes, remedy)
    return Source(str(map), file_digest(path), partial(_read, path, kind, box))


def file_digest(path: Path) -> str:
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
    path = cache.cache_folder() / "places" / f"{cache.digest(map.casefold().split())}.osm.gz"
    if not cache.read_checked(path):
        from maple_gym.envs.routing.maps.place import fetch_place

        with cache.entry_lock(path):
            if not cache.read_checked(path):
                cache.write_checked(path, fetch_place(map))
    return path


def _format(path: Path) -> str:
    return next((kind for end, kind in FORMATS.items() if path.name.lower().endswith(end)), "")


def _read(path: Path, kind: str, box: Box | None) -> Extract:
    if kind == "graphml":
        from maple_gym.envs.routing.maps.osmnx_graph import read_graphml

        return read_graphml(path, box)
    from maple_gym.envs.routing.maps.osm_file import read_osm

    return read_osm(path, kind, box)
