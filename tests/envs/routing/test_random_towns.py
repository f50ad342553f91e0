"""Grids with random one-way streets and restrictions, against a search over whole paths."""

from itertools import pairwise

import numpy as np
import pytest

from maple_gym import InputError
from maple_gym.workflows.route import route

NODES = [10 * row + column + 1 for row in range(3) for column in range(4)]
STREETS = [(a, b) for a in NODES for b in (a + 1, a + 10) if b in NODES]


def way_of(a, b):
    return 100 * min(a, b) + max(a, b)


def build(town, rng):
    """Returns the legal steps, and the restrictions as (only, nodes)."""
    town.grid(4, 3, step=500).parts["way"].clear()
    steps = set()
    for a, b in STREETS:
        oneway = str(rng.choice(["no", "yes", "-1"], p=[0.7, 0.15, 0.15]))
        town.road(way_of(a, b), [a, b], oneway=oneway)
        steps |= {"no": {(a, b), (b, a)}, "yes": {(a, b)}, "-1": {(b, a)}}[oneway]
    rules = {}
    for _ in range(12):
        path = list(rng.choice(sorted(steps)))
        for _ in range(rng.integers(1, 4)):
            if onward := sorted(b for a, b in steps if a == path[-1] and b not in path):
                path.append(rng.choice(onward))
        if len(path) > 2 and tuple(path[:-1]) not in rules:
            only, ways = rng.random() < 0.3, [way_of(a, b) for a, b in pairwise(path)]
            kind = "only_left_turn" if only else "no_left_turn"
            town.restrict(kind, ways[0], ways[1:-1] or path[1], ways[-1])
            rules[tuple(path[:-1])] = (only, path[-1])
    return steps, rules


def legal(path, steps, rules):
    """Whether the path's last step is allowed."""
    binding = [rules[path[start:-1]] for start in range(len(path)) if path[start:-1] in rules]
    return path[-2:] in steps and all((path[-1] == to) == only for only, to in binding)


def fewest_steps(origin, steps, rules, u_turns):
    found, paths, seen = {}, [(origin,)], set()
    for path in paths:  # grows as it goes: breadth first
        found.setdefault(path[-1], len(path) - 1)
        for longer in ((*path, node) for node in NODES if u_turns or (node,) != path[-2:-1]):
            if legal(longer, steps, rules) and longer[-4:] not in seen:
                seen.add(longer[-4:])
                paths.append(longer)
    return found


@pytest.mark.parametrize("seed", range(15))
def test_routes_are_legal_and_lie_between_the_best_with_every_u_turn_and_with_none(town, seed):
    rng = np.random.default_rng(seed)
    steps, rules = build(town, rng)
    origin, path = int(rng.choice(NODES)), town.save()
    least, most = (fewest_steps(origin, steps, rules, u_turns) for u_turns in (True, False))
    node_at = {place[::-1]: node for node, place in town.places.items()}
    for destination in set(NODES) - {origin}:
        ends = town.places[origin], town.places[destination]
        if destination not in least:
            with pytest.raises(InputError, match="unreachable"):
                route(*ends, map=path)
            continue
        line = route(*ends, map=path)["geometry"]["coordinates"]
        driven = tuple(node_at[tuple(point)] for point in line)
        assert all(legal(driven[:stop], steps, rules) for stop in range(2, len(driven) + 1))
        assert least[destination] <= len(driven) - 1 <= most.get(destination, np.inf)
