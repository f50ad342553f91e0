"""How much each concept differs between sensible routes of one trip, on one map."""

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import TYPICAL_DIFFERENCE, spread_within
from maple_gym.envs.routing.maps.roadmap import Graph
from maple_gym.envs.routing.maps.search import DEFAULT_KM, default_trips, follow, search

DESTINATIONS, ORIGINS = 24, 16
MIN_SPREAD = 0.05  # of a usual trip's cost, for maps that offer little choice


def concept_scales(graph: Graph) -> Floats:
    """Return each concept's physical cost per scaled unit, from routes best for one concept."""
    per_km = graph.amounts.sum(axis=0, dtype=np.float64) / graph.metres.sum() * 1000
    typical_km = min(np.mean(DEFAULT_KM), graph.metres.sum() / 2000)
    trips = default_trips(graph, DESTINATIONS, ORIGINS)
    spread = np.zeros_like(per_km)
    if trips:
        routes = []  # (concept optimized, trip, concept)
        for concept in np.flatnonzero(per_km):
            cost = graph.amounts[:, concept].copy()
            trees = (search(graph, cost, end, np.inf, origins, 1.0) for end, origins in trips)
            pairs = zip(trees, trips, strict=True)
            routes.append(np.vstack([follow(tree, graph.amounts, t[1])[0] for tree, t in pairs]))
        spread = spread_within(np.swapaxes(routes, 0, 1))
    # A concept that the map lacks gets the scale that it would have with no good road anywhere.
    least = MIN_SPREAD * typical_km * np.where(per_km > 0, per_km, 1)
    return np.maximum(spread, least) / TYPICAL_DIFFERENCE
