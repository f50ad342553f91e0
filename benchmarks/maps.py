"""The maps that the benchmarks use."""

from pathlib import Path

from maple_gym.envs.routing.maps.named import DOWNLOADS, named_map

LOCAL = Path(__file__).parents[2] / "shared" / "maps"


def map_file(name: str) -> Path:
    """A copy beside the checkout if there is one, and otherwise the named map's download."""
    copies = LOCAL.glob(f"{name}.osm.pbf") if name in DOWNLOADS else iter(())
    return next(copies, None) or named_map(name)
