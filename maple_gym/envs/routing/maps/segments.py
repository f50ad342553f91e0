"""Give each piece of road its open directions, and each direction its costs."""

from collections.abc import Iterator

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.envs.routing.concepts import CONCEPTS
from maple_gym.envs.routing.maps.costs import Conditions, costs
from maple_gym.envs.routing.maps.pieces import Pieces
from maple_gym.envs.routing.maps.roadmap import Segments
from maple_gym.envs.routing.maps.rules import Control
from maple_gym.envs.routing.maps.surroundings import Surroundings

FORWARD, BACKWARD = 0, 1
PIECES_AT_ONCE = 30_000  # bounds the formulas' temporary arrays


def directed_segments(
    pieces: Pieces, roads: Records, control: Ints, heights: Floats, surroundings: Surroundings
) -> Segments:
    # These four are (directions, pieces).
    tails = np.array([pieces.first, pieces.second])
    heads = tails[::-1]
    speeds = np.array([roads["forward_kmh"], roads["backward_kmh"]])[:, pieces.way]
    met = _controls_faced(control[heads])

    directions, which = (index.astype(np.int32) for index in np.nonzero(speeds))
    by_tail = np.argsort(tails[directions, which], kind="stable")
    kept = directions[by_tail], which[by_tail]
    segment = np.full(speeds.shape, -1, np.int32)
    segment[kept] = np.arange(len(by_tail))

    distances = _distances(pieces, roads, surroundings)
    bends, crossroads = pieces.bends(), np.bincount(tails.ravel()) > 2
    amounts = np.empty((len(by_tail), len(CONCEPTS)), np.float32)
    for direction, some in _batches(pieces.way, speeds):
        tail, head = tails[direction, some], heads[direction, some]
        conditions = Conditions(
            road=roads[pieces.way[some]],
            way=pieces.way[some],
            metres=pieces.metres[some],
            speed_kmh=speeds[direction, some],
            climb_m=heights[head] - heights[tail],
            bend_radians=bends[some],
            control=met[direction, some],
            crossroads=crossroads[head],
            **{name: metres[some] for name, metres in distances.items()},
        )
        amounts[segment[direction, some]] = costs(conditions)
    return Segments(
        tail=tails[kept],
        head=heads[kept],
        twin=segment[::-1][kept],
        way=pieces.way[kept[1]],
        control=met[kept],
        metres=pieces.metres[kept[1]],
        amounts=amounts,
    )


def _controls_faced(at_heads: Ints) -> Ints:
    """Clear the signals and stop signs that face the other direction."""
    other_way = np.array([[Control.BACKWARD_ONLY], [Control.FORWARD_ONLY]], np.uint8)
    halts = np.uint8(Control.SIGNALS | Control.STOP)
    return np.where(at_heads & other_way, at_heads & ~halts, at_heads)


def _distances(pieces: Pieces, roads: Records, surroundings: Surroundings) -> dict[str, Floats]:
    """Return each piece's distance to each kind of thing on the map, named as in `Conditions`."""
    middles = (pieces.lonlat[pieces.first] + pieces.lonlat[pieces.second]) / 2
    to_scenery = surroundings.to_scenery_m(middles)
    if to_scenery is None and roads["scenic"].any():
        to_scenery = np.full_like(pieces.metres, np.inf)
    found = {
        "to_scenery_m": to_scenery,
        "to_fuel_m": surroundings.to_station_m("fuel", middles),
        "to_charging_m": surroundings.to_station_m("charging_station", middles),
    }
    return {name: metres for name, metres in found.items() if metres is not None}


def _batches(way: Ints, speeds: Floats) -> Iterator[tuple[int, Ints]]:
    """Yield a direction, and the pieces of some whole ways that are open in that direction."""
    cuts = np.searchsorted(way, way[PIECES_AT_ONCE::PIECES_AT_ONCE])
    for batch in np.split(np.arange(len(way)), cuts):
        for direction in (FORWARD, BACKWARD):
            yield direction, batch[speeds[direction, batch] > 0]
