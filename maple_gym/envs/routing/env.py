"""The two entry points of OSMRouting-v0."""

from typing import Any

from maple_gym.core.simulation.single import DiscreteEnv
from maple_gym.core.simulation.vector import DiscreteBatchEnv
from maple_gym.envs.routing.options import Options
from maple_gym.envs.routing.simulator import RoutingSimulator
from maple_gym.envs.routing.task import RoutingTask


class OSMRoutingEnv(DiscreteEnv):
    """Drive from an origin to a destination on a real map, one junction a step.

    **Action.** `Discrete(6)`: which exit to take. Exits are sorted by the time to the destination,
    so always choosing 0 drives the quickest route. One that the junction lacks is taken as 0.

    **Observation.** 77 floats. For the trip: the share of its steps that is left, and the least
    cost still to come in each concept. For each exit: whether it exists, and the detour that it
    means in each concept.

    **Reward.** Always 0. `info["concepts"]` holds the step's ten concepts, and
    `info["task_reward"]` a penalty when the steps run out.

    **End.** The episode terminates on arrival (`info["is_success"]`) or when the steps run out.

    Args:
        map: A named map, a `.osm`, `.osm.gz`, `.osm.bz2`, `.pbf` or `.graphml` file, a place name
            or an OSMnx graph. The default is central Helsinki.
        bbox: (west, south, east, north) Keep only the roads inside.
        elevation: A GeoTIFF or SRTM raster. Without one the map is flat.
        avoid: Any of "tolls", "motorways" and "unpaved".
        origin, destination: (latitude, longitude) Always drive this trip. `reset` takes them as
            options too.
        trip_km: (shortest, longest) The length of random trips by the shortest road; 0.5 to 3.
        destinations: How many destinations random trips have between them.
        split: "train", or "test" for the fifth of them that is held out.
        render_mode: "rgb_array" for a map of the trip so far.
    """

    Options = Options

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(RoutingTask(RoutingSimulator(1, Options.parse(options))), render_mode)


class OSMRoutingVectorEnv(DiscreteBatchEnv):
    """A batch of `num_envs` cars on one map, with the options of `OSMRoutingEnv`."""

    def _make_task(self, size: int, options: dict[str, Any]) -> RoutingTask:
        return RoutingTask(RoutingSimulator(size, Options.parse(options)))
