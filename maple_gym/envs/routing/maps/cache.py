"""Compile each map once, under a name made from its content."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from maple_gym.core.errors import MapleWarning
from maple_gym.core.system.cache import cache_folder, code_digest, digest, entry_lock
from maple_gym.core.system.files import check_file
from maple_gym.envs.routing.maps.geometry import Box
from maple_gym.envs.routing.maps.roadmap import RoadMap
from maple_gym.envs.routing.maps.sources import Source, file_digest, find_source

RASTER_MB = 10_000
COMPILER = ("envs/routing/maps/*.py", "envs/routing/concepts.py", "core/concept.py")

_in_memory: WeakValueDictionary[Path, RoadMap] = WeakValueDictionary()


def load_map(
    map: Any, box: Box | None = None, elevation: str | os.PathLike[str] | None = None
) -> RoadMap:
    """Return the compiled map, of which all environments in one process share one copy."""
    source = find_source(map, box)
    raster = None if elevation is None else Path(elevation).expanduser()
    if raster:
        check_file("elevation raster", raster, RASTER_MB)
    content = digest(source.digest, box, raster and file_digest(raster))
    path = cache_folder() / "maps" / f"{digest(content, code_digest(*COMPILER))}.npz"
    road_map = _in_memory.get(path) or _stored(path) or _compile_once(path, source, raster, content)
    _in_memory[path] = road_map
    for note in road_map.notes:
        warnings.warn(note, MapleWarning, stacklevel=2)
    return road_map


def _stored(path: Path) -> RoadMap | None:
    """Load a cached map, or return None if its file is missing or damaged."""
    try:
        return RoadMap.load(path)
    except (OSError, ValueError, KeyError):
        return None


def _compile_once(path: Path, source: Source, raster: Path | None, content: str) -> RoadMap:
    with entry_lock(path):
        if road_map := _stored(path):
            return road_map
        from maple_gym.envs.routing.maps.compile import compile_map

        road_map = replace(compile_map(source.read(), source.name, raster), source_digest=content)
        try:
            road_map.save(path)
        except OSError as error:
            message = f"The compiled map was not cached ({error}). Set MAPLE_GYM_CACHE to a folder."
            warnings.warn(message, MapleWarning, stacklevel=2)
        return road_map
