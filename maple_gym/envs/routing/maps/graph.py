"""Join segments into edges between junctions, and edges by the turns that a car may make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from maple_gym.core.arrays import Bools, Ints
from maple_gym.core.simulation.compiled import kernel
from maple_gym.envs.routing.maps.restrictions import TurnRules
from maple_gym.envs.routing.maps.roadmap import Graph, Segments
from maple_gym.envs.routing.maps.rules import Control


class Turns(NamedTuple):
    before: Ints
    after: Ints
    u_turn: Bools


def build_graph(
    segments: Segments,
    control: Ints,
    restrictions: Sequence[Sequence[int]],
    usable: Bools,
    stops: Sequence[int] = (),
) -> Graph:
    """Build the graph of the `usable` segments. The nodes in `stops` become junctions too."""
    barrier = (control & int(Control.BARRIER)) > 0
    junction = barrier | ~_passed_through(segments, usable, len(control))
    junction[list(stops)] = True
    junction[segments.head[[s for path in restrictions for s in (path[1], path[-2])]]] = True
    onward = _onward(segments.tail, segments.head, segments.twin, usable, len(control))
    path, path_start, edge_of = _follow(segments.tail, segments.head, onward, usable, junction)
    if len(path) < usable.sum():  # a ring that meets no other road
        junction[segments.tail[usable & (edge_of < 0)]] = True
        path, path_start, edge_of = _follow(segments.tail, segments.head, onward, usable, junction)

    first, last = path[path_start[:-1]], path[path_start[1:] - 1]
    node, ends = np.unique([segments.tail[first], segments.head[last]], return_inverse=True)
    tail, head = ends.reshape(2, -1).astype(np.int32)
    twin = np.where(segments.twin[last] >= 0, edge_of[segments.twin[last]], -1)
    leaving_start = _starts(tail, len(node))

    turns = _all_turns(head, twin, leaving_start, barrier[node])
    turns, original = _restricted(turns, TurnRules(restrictions, edge_of), len(head))
    before, after = _fewest_u_turns(turns, len(original))
    by_after = np.argsort(after, kind="stable")
    exit_start = _starts(before, len(original))
    # (edges, segments) A product with this sums over each edge's segments.
    along = sparse.csr_array((np.ones(len(path), "f4"), path, path_start), (len(tail), len(usable)))
    return Graph(
        node=node,
        tail=np.append(tail, np.full(len(original) - len(tail), -1, np.int32)),
        head=head[original],
        metres=(along @ segments.metres)[original],
        amounts=(along @ segments.amounts)[original],
        core=_largest_component(before, after, len(original)),
        exit_start=np.append(exit_start, exit_start[-1] + leaving_start[1:]),
        exits=np.append(after, np.arange(len(tail), dtype=np.int32)),
        entry_start=_starts(after, len(original)),
        entries=before[by_after],
        path_start=path_start[original],
        path_stop=path_start[original + 1],
        path=path,
    )


def _passed_through(segments: Segments, usable: Bools, nodes: int) -> Bools:
    """Return whether each node has just one road through it, one-way or two-way."""
    paired = segments.twin >= 0

    def count(which: Bools) -> Ints:
        return np.array([np.bincount(end[usable & which], minlength=nodes) for end in segments[:2]])

    one_way, two_way = count(~paired), count(paired)
    through: Bools = ((one_way == 1) & (two_way == 0)).all(axis=0)
    return through | ((one_way == 0) & (two_way == 2)).all(axis=0)


@kernel
def _onward(tail: Ints, head: Ints, twin: Ints, usable: Bools, nodes: int) -> Ints:
    """Return the segment that continues each one, which holds only at nodes passed through."""
    leaving = np.full((nodes, 2), -1, np.int32)
    for segment in range(len(tail)):
        if usable[segment]:
            leaving[tail[segment], int(leaving[tail[segment], 0] >= 0)] = segment
    onward = np.empty_like(tail)
    for segment in range(len(tail)):
        onward[segment] = leaving[head[segment], int(leaving[head[segment], 0] == twin[segment])]
    return onward


@kernel
def _follow(
    tail: Ints, head: Ints, onward: Ints, usable: Bools, junction: Bools
) -> tuple[Ints, Ints, Ints]:
    """Follow segments between junctions. Return the paths, their starts and each segment's edge."""
    path, path_start = np.empty_like(tail), np.zeros(len(tail) + 1, np.int32)
    edge_of = np.full(len(tail), -1, np.int32)
    edges = length = 0
    for first in range(len(tail)):
        if usable[first] and junction[tail[first]]:
            segment = first
            while True:
                path[length], edge_of[segment] = segment, edges
                length += 1
                if junction[head[segment]]:
                    break
                segment = onward[segment]
            edges += 1
            path_start[edges] = length
    return path[:length], path_start[: edges + 1], edge_of


def _all_turns(head: Ints, twin: Ints, leaving_start: Ints, barrier: Bools) -> Turns:
    """List the turns from each edge to all that leave its head. A barrier allows only a U-turn."""
    counts = np.diff(leaving_start)[head]
    before = np.repeat(np.arange(len(head), dtype=np.int32), counts)
    offset = leaving_start[head] - (np.cumsum(counts) - counts)
    after = (np.arange(len(before)) + offset[before]).astype(np.int32)
    u_turn = after == twin[before]
    keep = u_turn | ~barrier[head[before]]
    return Turns(before[keep], after[keep], u_turn[keep])


def _restricted(turns: Turns, rules: TurnRules, edges: int) -> tuple[Turns, Ints]:
    """Return the turns that the rules allow, and the original of each edge or copy of an edge."""
    copies = sorted(path for path in rules.beginnings if len(path) > 1)
    state = {path: edges + index for index, path in enumerate(copies)}
    start = _starts(turns.before, edges)
    ruled = [
        (state.get(path, path[0]), state.get(rules.after(path, edge), edge), turns.u_turn[turn])
        for path in sorted(rules.beginnings)
        for turn in range(start[path[-1]], start[path[-1] + 1])
        if rules.allows(path, edge := int(turns.after[turn]))
    ]
    free = ~np.isin(turns.before, [path[0] for path in rules.beginnings])
    columns = np.array(ruled, np.int32).reshape(-1, 3).T
    merged = [
        np.append(old[free], new.astype(old.dtype)) for old, new in zip(turns, columns, strict=True)
    ]
    order = np.argsort(merged[0], kind="stable")
    original = np.append(np.arange(edges), np.array([path[-1] for path in copies], np.int64))
    return Turns._make(column[order] for column in merged), original


def _fewest_u_turns(turns: Turns, edges: int) -> tuple[Ints, Ints]:
    """Keep a U-turn only at a dead end, or where no way round the block would bring a car back."""
    before, after, u_turn = turns
    keep = ~u_turn | (np.bincount(before, minlength=edges)[before] == 1)
    part = _strong_components(before[keep], after[keep], edges)
    keep |= part[before] != part[after]
    return before[keep], after[keep]


def _largest_component(before: Ints, after: Ints, edges: int) -> Bools:
    part = _strong_components(before, after, edges)
    sizes = np.bincount(part, minlength=1)
    return (part == sizes.argmax()) & (sizes.max() > 1)


def _strong_components(before: Ints, after: Ints, edges: int) -> Ints:
    turns = sparse.csr_array((np.ones(len(after)), after, _starts(before, edges)), (edges, edges))
    return connected_components(turns, connection="strong")[1]


def _starts(keys: Ints, count: int) -> Ints:
    """Return where each key's run begins in sorted order, and where the last ends, as CSR does."""
    return np.append(0, np.cumsum(np.bincount(keys, minlength=count))).astype(np.int32)
