"""Turn restrictions: from relations to paths of segments, and from those to the turns allowed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from maple_gym.core.arrays import Ints
from maple_gym.envs.routing.maps.extract import Restriction
from maple_gym.envs.routing.maps.roadmap import Segments

NO_ROAD = -1  # the end of an `only_*` whose road is off the map or closed to cars
Path = tuple[int, ...]


def restricted_paths(
    restrictions: Sequence[Restriction], segments: Segments, way_ids: Ints, node_ids: Ints
) -> list[list[int]]:
    """Return the paths for `RoadMap.restrictions`, without any restriction that fits no road."""
    named = [way for r in restrictions for way in (*r.from_ways, *r.via_ways, *r.to_ways)]
    along: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # way: segment, tail, head
    found = np.flatnonzero(np.isin(way_ids, named)[segments.way])
    ends = node_ids[segments.tail[found]], node_ids[segments.head[found]]
    for way, *rest in np.column_stack([way_ids[segments.way[found]], found, *ends]).tolist():
        along[way].append(tuple(rest))

    def leaving(ways: list[int], node: int) -> list[tuple[int, int]]:
        return [(s, head) for way in ways for s, tail, head in along[way] if tail == node]

    def approaches(restriction: Restriction) -> Iterator[tuple[list[int], int]]:
        """Yield each path from a `from` way through all of `via`, with the node where it ends."""
        for segment, _, node in (s for way in restriction.from_ways for s in along[way]):
            if node == restriction.via_node:
                yield [segment], node
            elif restriction.via_ways:
                path = [segment]
                while onward := [
                    (s, head)
                    for s, head in leaving(restriction.via_ways, node)
                    if s not in path and s != segments.twin[path[-1]]
                ]:
                    segment, node = onward[0]
                    path.append(segment)
                    if leaving(restriction.to_ways, node):
                        yield path, node
                        break

    paths = []
    for restriction in restrictions:
        only = restriction.kind.startswith("only_")
        for path, node in approaches(restriction):
            onward = [segment for segment, _ in leaving(restriction.to_ways, node)]
            if restriction.from_ways == restriction.to_ways:  # one way holds both, so ask the kind
                u_turn = restriction.kind.endswith("u_turn")
                onward = [s for s in onward if (s == segments.twin[path[-1]]) == u_turn]
            if only and restriction.to_ways and not onward:
                onward = [NO_ROAD]
            paths += [[int(only), *path, segment] for segment in onward]
    return paths


class TurnRules:
    """Restrictions over edges, asked one turn at a time.

    A restriction through ways depends on more than the last edge, so each of its beginnings is a
    state of its own: a copy of the edge reached, with fewer exits.
    """

    def __init__(self, restrictions: Sequence[Sequence[int]], edge_of: Ints) -> None:
        self.forbidden: dict[Path, set[int]] = defaultdict(set)
        self.required: dict[Path, set[int]] = defaultdict(set)
        for only, *approach, last in restrictions:
            edges = tuple(dict.fromkeys(edge_of[approach].tolist()))
            if min(edges) >= 0:  # or else it runs along an avoided road
                rules = self.required if only else self.forbidden
                rules[edges].add(NO_ROAD if last == NO_ROAD else int(edge_of[last]))
        approaches = [*self.forbidden, *self.required]
        self.beginnings = {path[:n] for path in approaches for n in range(1, len(path) + 1)}

    def allows(self, driven: Path, edge: int) -> bool:
        return not any(
            edge in self.forbidden.get(end, ()) or edge not in self.required.get(end, (edge,))
            for end in _endings(driven)
        )

    def after(self, driven: Path, edge: int) -> Path:
        """Add `edge` to the path, and return as much of the end as any restriction depends on."""
        return next((end for end in _endings((*driven, edge)) if end in self.beginnings), (edge,))


def _endings(path: Path) -> Iterator[Path]:
    return (path[start:] for start in range(len(path)))
