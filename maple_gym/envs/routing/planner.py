"""Plan the exact best route for given weights. benchmarks/plan.py compares this with SciPy."""

from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.simulation.compiled import kernel, leaf_kernel
from maple_gym.envs.routing.concepts import TIME
from maple_gym.envs.routing.dynamics import CONCEPT_COUNT, list_exits
from maple_gym.envs.routing.maps.queue import new_queue, pop, push
from maple_gym.envs.routing.trips import Network


class Position(NamedTuple):
    """A car part of the way through a trip."""

    goal: int
    destination: int
    state: int
    steps_left: int
    penalty: float


def best_route(network: Network, position: Position, weights: Floats) -> Ints:
    """Return the edges that maximize the undiscounted objective, deadline and penalty included."""
    if position.steps_left == 0:
        return np.empty(0, np.int32)
    if not (network.costs[0] @ weights) > 0:  # nothing that the person cares about is on this map
        weights = np.eye(CONCEPT_COUNT)[TIME] * 1e-6
    edges = _a_star(network, position, weights)
    in_time = len(edges) <= position.steps_left
    if in_time and network.costs[edges].sum(axis=0) @ weights <= position.penalty:
        return edges
    return _best_by_deadline(network, position, weights)


@kernel
def actions_for(network: Network, position: Position, edges: Ints) -> Ints:
    """Return the actions that take a car along these edges."""
    actions = np.zeros(len(edges), np.int64)
    state = position.state
    for step in range(len(edges)):
        exits = np.empty(network.exit_start[state + 1] - network.exit_start[state], np.int32)
        list_exits(network, position.goal, state, exits)
        while exits[actions[step]] != edges[step]:
            actions[step] += 1
        state = edges[step]
    return actions


@kernel
def _a_star(network: Network, position: Position, weights: Floats) -> Ints:
    """Search by A*, with h = Σ weight × the concept's own least cost to go, a lower bound."""
    to_go = network.to_go[position.goal]
    spent = np.full(len(network.head), np.inf)  # before the edge; minus infinity once settled
    before = np.empty(len(network.head), np.int32)
    queue = new_queue(len(network.exits))
    state, total = position.state, 0.0
    while True:
        for turn in range(network.exit_start[state], network.exit_start[state + 1]):
            edge = network.exits[turn]
            if total < spent[edge] and to_go[edge, TIME] < np.inf:
                spent[edge], before[edge] = total, state
                push(queue, total + _weighted(to_go, edge, weights), edge)
        state = pop(queue)
        while spent[state] == -np.inf:
            state = pop(queue)
        total, spent[state] = spent[state] + _weighted(network.costs, state, weights), -np.inf
        if network.head[state] == position.destination:
            break
    backwards = [state]
    while before[backwards[-1]] != position.state:
        backwards.append(before[backwards[-1]])
    return np.array(backwards[::-1], np.int32)


@leaf_kernel
def _weighted(costs: Floats, edge: int, weights: Floats) -> float:
    total = 0.0
    for concept in range(CONCEPT_COUNT):
        total += weights[concept] * costs[edge, concept]
    return total


def _best_by_deadline(network: Network, position: Position, weights: Floats) -> Ints:
    """Plan by dynamic programming over steps, for a car too late to go the cheapest way."""
    states, totals = np.array([position.state]), np.zeros(1)
    layers, endings = [], []
    for step in range(position.steps_left):
        first = network.exit_start[states]
        counts = network.exit_start[states + 1] - first
        source = np.repeat(np.arange(len(states)), counts)
        edges = network.exits[np.arange(len(source)) + (first - np.cumsum(counts) + counts)[source]]
        spent = totals[source] + network.costs[edges] @ weights
        order = np.argsort(spent)
        order = order[network.to_go[position.goal, edges[order], TIME] < np.inf]
        best = order[np.unique(edges[order], return_index=True)[1]]
        arrived = network.head[edges[best]] == position.destination
        best = np.append(best[~arrived], best[arrived])  # so that indices hold in the next layer
        layers.append((edges[best], source[best]))
        going = np.count_nonzero(~arrived)
        states, totals = edges[best[:going]], spent[best[:going]]
        endings += [(spent[best[index]], step, index) for index in range(going, len(best))]
    if len(states):
        endings.append((totals.min() + position.penalty, len(layers) - 1, int(totals.argmin())))
    _, last, index = min(endings)
    backwards = []
    for edges, source in reversed(layers[: last + 1]):
        backwards.append(edges[index])
        index = source[index]
    return np.array(backwards[::-1], np.int32)
