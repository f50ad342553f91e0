"""Time one planned route on Porto against SciPy's Dijkstra, for random weights.

SciPy gets the smaller problem: the graph of junctions, which knows no turn restriction, already
weighted, and with its search cut off at the cost of our answer.
"""

import time

import gymnasium as gym
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import maple_gym
from benchmarks.maps import map_file
from maple_gym.core.concept import random_weights

TRIPS = 100


def junction_matrix(graph, cost):
    """Return a cost matrix with the cheaper of parallel roads, which SciPy would add up."""
    order = np.argsort(cost)
    order = order[graph.tail[order] >= 0]
    pairs = graph.tail[order].astype(np.int64) * len(graph.node) + graph.head[order]
    kept = order[np.unique(pairs, return_index=True)[1]]
    shape = (len(graph.node),) * 2
    return sparse.csr_array((cost[kept], (graph.tail[kept], graph.head[kept])), shape)


def timed(function, *args, **kwargs):
    began = time.perf_counter()
    result = function(*args, **kwargs)
    return result, 1000 * (time.perf_counter() - began)


def compare(trip_km):
    env = gym.make("OSMRouting-v0", map=map_file("porto"), trip_km=trip_km)
    task, simulator, rng = maple_gym.task_of(env), env.unwrapped.simulator, np.random.default_rng(0)
    times = []
    for seed in range(TRIPS):
        env.reset(seed=seed)
        weights, start, trips = (
            random_weights(task.concepts, rng),
            task.current_start(),
            simulator.trips,
        )
        best, ours = timed(task.plan, weights)
        matrix = junction_matrix(trips.graph, trips.network.costs @ weights + 1e-12)
        origin = trips.table["origin"][start["trip"]]
        _, whole = timed(dijkstra, matrix, indices=origin, return_predecessors=True)
        limit = -best.utility(weights)
        _, cut = timed(dijkstra, matrix, indices=origin, return_predecessors=True, limit=limit)
        _, new_trip = timed(
            env.reset, options={key: start[key] for key in ("origin", "destination")}
        )
        times.append([ours, whole, cut, new_trip])
    ours, whole, cut, new_trip = np.mean(times[1:], axis=0)
    print(
        f"{trip_km[0]} to {trip_km[1]} km: plan {ours:.2f} ms; SciPy {whole:.2f} ms "
        f"({whole / ours:.1f}x), cut off {cut:.2f} ms ({cut / ours:.1f}x); "
        f"reset to a trip given by coordinates {new_trip:.0f} ms"
    )


if __name__ == "__main__":
    for trip_km in ((0.5, 3), (10, 40)):
        compare(trip_km)
