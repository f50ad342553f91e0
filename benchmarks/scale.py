"""Measure time and memory for Porto and for ten Portos side by side, whole and cut with a box."""

import tempfile
from pathlib import Path

import osmium

from benchmarks.load import OURS, measure
from benchmarks.maps import map_file

CENTRE = (-8.63, 41.14, -8.59, 41.17)


def write_copies(source: Path, target: Path, copies: int) -> None:
    shifts = [(copy * 10**10, copy / 2) for copy in range(copies)]  # of ids, and of longitudes
    with osmium.SimpleWriter(target) as writer:
        for ids, east in shifts:
            for node in osmium.FileProcessor(source, osmium.osm.NODE):
                writer.add_node(
                    node.replace(id=node.id + ids, location=(node.lon + east, node.lat))
                )
        for ids, _ in shifts:
            for way in osmium.FileProcessor(source, osmium.osm.WAY):
                writer.add_way(way.replace(id=way.id + ids, nodes=[n.ref + ids for n in way.nodes]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder, porto = Path(name), map_file("porto")
        write_copies(porto, ten := folder / "ten-portos.osm.pbf", 10)
        measure(OURS, "gym.make('OSMRouting-v0')", folder)  # Numba compiles once an install
        for path in (porto, ten):
            for box in (None, CENTRE):
                make = f"gym.make('OSMRouting-v0', map={str(path)!r}, bbox={box})"
                seconds, mb = measure(OURS, make, folder)
                print(f"{path.name:20}{'cut' if box else 'whole':6}{seconds:6.1f} s {mb:6.0f} MB")
