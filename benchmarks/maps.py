"""The maps that the benchmarks use."""

from pathlib import Path

from maple_gym.envs.routing.maps.named import named_map

LOCAL = Path(__file__).parents[2] / "shared" / "maps"


def map_file(name: str) -> Path:
    """Return a copy beside the checkout if there is one, and otherwise download the named map."""
    copy = LOCAL / f"{name}.osm.pbf"
    return copy if copy.exists() else named_map(name)
