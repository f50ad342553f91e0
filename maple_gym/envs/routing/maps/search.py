"""Dijkstra's search backwards from a destination, and the trips that it finds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.simulation.compiled import kernel
from maple_gym.envs.routing.maps.queue import new_queue, pop, push
from maple_gym.envs.routing.maps.roadmap import Graph

ARRIVED = -1
NO_ORIGINS = np.empty(0, np.int32)
DEFAULT_KM = (0.5, 3.0)
Goal = tuple[int, Ints]  # a destination and its origins, as junctions


class Tree(NamedTuple):
    """The cheapest ways to one destination. Costs are exact below `radius`."""

    to_go: Floats  # (edges,) From the edge's start; infinite where the search did not come.
    onward: Ints  # (edges,) The next edge, or ARRIVED.
    first: Ints  # (junctions,) The first edge of a trip from there, or -1.
    radius: float  # infinite if the search ran out of road


@kernel
def search(
    graph: Graph, cost: Floats, destination: int, radius: float, origins: Ints, margin: float
) -> Tree:
    """Search as far as `radius`, or `margin` times the cost from the last of the `origins`.

    Costs sit on edges, not on turns, so the first exit to be settled is an edge's best and no
    edge enters the queue twice. SciPy's Dijkstra cannot stop once it has met given origins.
    """
    to_go = np.full(len(cost), np.inf, np.float32)
    onward = np.full(len(cost), ARRIVED, np.int32)
    first = np.full(len(graph.node), -1, np.int32)
    awaited = np.zeros(len(graph.node), np.bool_)
    for origin in origins:
        awaited[origin] = True
    remaining = len(origins)
    queue = new_queue(len(cost))
    for edge in range(len(cost)):
        if graph.head[edge] == destination:
            to_go[edge] = cost[edge]
            push(queue, to_go[edge], edge)
    while queue[0]:
        edge = pop(queue)
        total = to_go[edge]
        if total > radius:
            return Tree(to_go, onward, first, radius)
        junction = graph.tail[edge]
        if junction >= 0 and first[junction] < 0:
            first[junction] = edge
            remaining -= awaited[junction]
            if awaited[junction] and remaining == 0:
                radius = min(radius, total * margin)
        for turn in range(graph.entry_start[edge], graph.entry_start[edge + 1]):
            before = graph.entries[turn]
            if to_go[before] == np.inf:
                to_go[before], onward[before] = total + cost[before], edge
                push(queue, to_go[before], before)
    return Tree(to_go, onward, first, np.inf)


@kernel
def follow(tree: Tree, amounts: Floats, origins: Ints) -> tuple[Floats, Ints]:
    """Return the total `amounts`, and the number of edges, of the route from each origin."""
    totals, edges = np.zeros((len(origins), amounts.shape[1])), np.zeros(len(origins), np.int64)
    for trip in range(len(origins)):
        edge = tree.first[origins[trip]]
        while edge != ARRIVED:
            for concept in range(amounts.shape[1]):
                totals[trip, concept] += amounts[edge, concept]
            edges[trip] += 1
            edge = tree.onward[edge]
    return totals, edges


def random_trips(
    graph: Graph, km: tuple[float, float], destinations: int, origins: int
) -> Iterator[Goal]:
    """Yield up to `destinations` junctions, each with up to `origins` others `km` away by road.

    The draw is fixed by the graph, so that every process and every seed knows the same trips.
    """
    rng = np.random.default_rng(0)
    junctions = np.flatnonzero(np.bincount(graph.head[graph.core])).astype(np.int32)
    for destination in rng.permutation(junctions)[: 4 * destinations + 100].tolist():
        tree = search(graph, graph.metres, destination, km[1] * 1000.0, NO_ORIGINS, 1.0)
        reached = junctions[(tree.first[junctions] >= 0) & (junctions != destination)]
        within = reached[tree.to_go[tree.first[reached]] >= km[0] * 1000]
        if len(within):
            yield destination, rng.choice(within, min(origins, len(within)), replace=False)
            destinations -= 1
            if destinations == 0:
                return


def default_trips(graph: Graph, destinations: int, origins: int) -> list[Goal]:
    """Return trips of `DEFAULT_KM`, or of any length on a map too small or sparse to have those."""
    goals = list(random_trips(graph, DEFAULT_KM, destinations, origins))
    return goals or list(random_trips(graph, (0, np.inf), destinations, origins))
