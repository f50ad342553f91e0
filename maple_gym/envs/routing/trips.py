"""A set of trips on one graph, and for each destination what it costs to get there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.envs.routing.concepts import TIME
from maple_gym.envs.routing.maps.roadmap import Graph
from maple_gym.envs.routing.maps.search import NO_ORIGINS, Goal, follow, search
from maple_gym.envs.routing.options import Ends

SEARCH_MARGIN = 1.25  # searches go this far beyond the costliest origin
SPARE_STEPS = 10
DISCOUNT = 0.99  # Stable-Baselines3's default
MAX_PENALTY = 20.0  # times the quickest route's cost

TRIP = np.dtype(
    [
        ("goal", "i4"),  # which row of `Network.to_go`
        ("origin", "i4"),
        ("destination", "i4"),
        ("deadline", "i4"),  # steps; zero until the goal is prepared
        ("penalty", "f4"),
    ]
)


class Network(NamedTuple):
    """The arrays that the compiled step and the planner read. `Graph` explains the first three."""

    exit_start: Ints
    exits: Ints
    head: Ints
    costs: Floats  # (edges, concepts), scaled
    # (goals, edges, concepts) The least cost in each concept alone, from the edge's start. Time is
    # exact, and infinite where the goal cannot be reached. The others level off far from it.
    to_go: Floats


class Trips:
    """Numbered trips. A destination's searches run when one of its trips is first needed.

    For a single trip given by coordinates, `asked` holds those coordinates.
    """

    def __init__(
        self, graph: Graph, scales: Floats, goals: Sequence[Goal], asked: Ends | None = None
    ) -> None:
        self.graph = graph
        self.asked = asked
        self.longest_deadline = 0
        costs: Floats = np.divide(graph.amounts, scales, dtype=np.float32)
        self._cost_columns = costs.T.copy()
        to_go = np.zeros((len(goals), *costs.shape), np.float32)  # takes memory only once written
        self.network = Network(graph.exit_start, graph.exits, graph.head, costs, to_go)
        counts = [len(origins) for _, origins in goals]
        self.goal_start = np.cumsum([0, *counts])
        self.table = np.zeros(sum(counts), TRIP)
        self.table["goal"] = np.repeat(np.arange(len(goals)), counts)
        self.table["destination"] = np.repeat([destination for destination, _ in goals], counts)
        self.table["origin"] = np.concatenate([origins for _, origins in goals])

    def prepare(self, trip: int) -> bool:
        """Search from this trip's destination, once. Return whether the trip can be driven."""
        if self.table["deadline"][trip]:
            return True
        goal, destination = (int(self.table[field][trip]) for field in ("goal", "destination"))
        trips = self.table[self.goal_start[goal] : self.goal_start[goal + 1]]
        origins, costs = trips["origin"].copy(), self.network.costs
        quickest = search(
            self.graph, self._cost_columns[TIME], destination, np.inf, NO_ORIGINS, 1.0
        )
        if (quickest.first[origins] < 0).any():
            return False
        to_go = np.zeros_like(self._cost_columns)
        to_go[TIME] = quickest.to_go
        totals, steps = follow(quickest, costs, origins)
        for concept, cost in enumerate(self._cost_columns):
            if concept != TIME and cost[0] > 0:
                tree = search(self.graph, cost, destination, np.inf, origins, SEARCH_MARGIN)
                np.minimum(tree.to_go, np.float32(tree.radius), out=to_go[concept])
                steps = np.maximum(steps, follow(tree, costs, origins)[1])
        self.network.to_go[goal] = to_go.T

        # For unit weights the quickest route costs at most the length of its totals. Failing must
        # cost more even when discounted until the deadline: penalty = ‖totals‖ × γ^−deadline.
        deadline = 2 * steps + SPARE_STEPS
        factor = np.clip(DISCOUNT**-deadline, 2, MAX_PENALTY)
        trips["penalty"] = factor * np.linalg.norm(totals, axis=1)
        self.longest_deadline = max(self.longest_deadline, int(deadline.max()))
        trips["deadline"] = deadline  # last, because it marks the goal as prepared
        return True
