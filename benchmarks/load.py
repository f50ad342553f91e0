"""Measure the time and peak memory to load Porto, against OSMnx and, if installed, pyrosm.

Each load is a fresh process. Its time leaves out the library's top-level import, though ours then
still imports Numba; its memory is the whole process's. This needs Linux.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import osmium

from benchmarks.maps import map_file

MEASURED = """
import json, re, time
{setup}
began = time.perf_counter()
{load}
seconds = time.perf_counter() - began
peak_kb = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([seconds, int(peak_kb) / 1000]))
"""
OURS = "import gymnasium as gym, maple_gym"


def measure(setup: str, load: str, cache: Path) -> list[float]:
    code = MEASURED.format(setup=setup, load=load)
    environment = os.environ | {"MAPLE_GYM_CACHE": str(cache)}
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))


def write_xml(source: Path, target: Path) -> None:
    """Write the XML that OSMnx reads, without the missing nodes on which it would raise."""
    with osmium.SimpleWriter(osmium.io.File(target, "osm,add_metadata=false")) as writer:
        for thing in osmium.FileProcessor(source).with_locations():
            if thing.is_node():
                writer.add(thing)
            elif thing.is_way():
                nodes = [node.ref for node in thing.nodes if node.location.valid()]
                writer.add_way(thing.replace(nodes=nodes))


def main() -> None:
    pbf = map_file("porto")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_xml(pbf, xml := folder / "porto.osm")
        make = f"env = gym.make('OSMRouting-v0', map={str(pbf)!r})"
        loads = {
            "OSMnx, from XML": ("import osmnx", f"osmnx.graph_from_xml({str(xml)!r})"),
            "ours, first load": (OURS, make),
            "ours, cached": (OURS, make),
            "ours, cached, imports aside": (OURS + ".envs.routing.env", make),
            "ours, cached, and a reset": (OURS, make + "; env.reset(seed=0)"),
            "ours, from XML": (OURS, make.replace(repr(str(pbf)), repr(str(xml)))),
        }
        if importlib.util.find_spec("pyrosm"):
            network = (
                f"osm = pyrosm.OSM({str(pbf)!r}); parts = osm.get_network('driving', nodes=True)"
            )
            graph = "; osm.to_graph(*parts, graph_type='networkx')"
            loads["pyrosm, as tables"] = ("import pyrosm", network)
            loads["pyrosm, as a graph"] = ("import pyrosm", network + graph)
        measure(OURS, "gym.make('OSMRouting-v0').reset()", folder)  # Numba compiles once an install
        rounds = [[measure(*load, folder / str(n)) for load in loads.values()] for n in range(3)]
    results = np.median(rounds, axis=0)
    for title, (seconds, mb) in zip(loads, results, strict=True):
        faster, smaller = results[0] / (seconds, mb)
        print(f"{title:29}{seconds:7.2f} s {faster:6.1f}x {mb:7.0f} MB {smaller:5.1f}x")


if __name__ == "__main__":
    main()
