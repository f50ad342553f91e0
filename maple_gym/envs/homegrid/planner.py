"""The exact best way to carry out a mission."""

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.core.simulation.compiled import kernel, leaf_kernel
from maple_gym.envs.homegrid import missions
from maple_gym.envs.homegrid.concepts import DEADLINE, SCORES, STEP_COST
from maple_gym.envs.homegrid.dynamics import HAND, Home, accomplished, act, held
from maple_gym.envs.homegrid.house import ACTIONS, BINS, CELLS, GET, MOVES
from maple_gym.envs.homegrid.missions import NONE

HANDS_FULL, HANDS_FREE, CARRYING, STAGES = range(4)
SITUATIONS = STAGES * 2 ** len(BINS) * CELLS * len(MOVES)
ROUNDING = 1e-12
NODE = np.dtype([("cost", "f8"), ("parent", "i4"), ("action", "i4")], align=True)


def best_actions(home: Records, weights: Floats) -> Ints:
    """For the one record in `home`. Of equally good ways, the shortest."""
    if accomplished(home[0]):
        return np.empty(0, np.int64)
    steps_left = DEADLINE - int(home["steps"][0])
    actions = _search(home, STEP_COST - SCORES @ weights, steps_left)
    # The penalty outweighs any errand, so the robot gives up only when time is too short. Then it
    # waits, which offends nobody.
    return actions if len(actions) else np.full(steps_left, GET)


@kernel
def _search(start: Records, prices: Floats, steps_left: int) -> Ints:
    """Bellman and Ford's search, a step a round, so that it can stop at the deadline.

    A node is kept only if it is cheaper than every quicker way to its `_situation`.
    """
    homes, nodes = np.empty(1024, start.dtype), np.zeros(1024, NODE)
    homes[0] = start[0]
    cheapest = np.full(SITUATIONS, NONE, np.int32)  # each one's node
    cheapest[_situation(start[0])] = 0
    best, last, first, count = np.inf, 0, 0, 1
    for _ in range(steps_left):
        stop = count
        if len(nodes) < count + (stop - first) * len(ACTIONS):
            room = 2 * (count + (stop - first) * len(ACTIONS))
            homes, nodes = _grown(homes, room), _grown(nodes, room)
        for parent in range(first, stop):
            if nodes[parent].cost >= best:
                continue
            for action in range(len(ACTIONS)):
                homes[count] = homes[parent]
                home, node = homes[count], nodes[count]
                node.cost = nodes[parent].cost + prices[act(home, action)]
                node.parent, node.action = parent, action
                if node.cost > best - ROUNDING:
                    continue
                if accomplished(home):
                    best, last, count = node.cost, count, count + 1
                elif _stage(home) >= _stage(homes[parent]):
                    count += _keep(nodes, count, stop, cheapest, _situation(home))
        first = stop
        if first == count:
            break
    backwards = []
    while last:
        backwards.append(nodes[last].action)
        last = nodes[last].parent
    return np.array(backwards[::-1], np.int64)


@leaf_kernel
def _keep(nodes: Records, new: int, round_start: int, cheapest: Ints, situation: int) -> bool:
    rival = cheapest[situation]
    if rival != NONE and nodes[new].cost > nodes[rival].cost - ROUNDING:
        return False
    if rival >= round_start:  # no quicker and dearer, so not worth going on from
        nodes[rival].cost = np.inf
    cheapest[situation] = new
    return True


@kernel
def _grown(records: Records, size: int) -> Records:
    larger = np.empty(size, records.dtype)
    for index in range(len(records)):  # a slice takes a second longer to compile
        larger[index] = records[index]
    return larger


@leaf_kernel
def _stage(home: Home) -> int:
    """It never helps to go back a stage: objects block nothing, and bins open with full hands."""
    kind = missions.KIND[home.mission]
    if kind == missions.FIND or kind == missions.OPEN or held(home) == NONE:
        return HANDS_FREE
    return CARRYING if home.where[missions.OBJECT[home.mission]] == HAND else HANDS_FULL


@leaf_kernel
def _situation(home: Home) -> int:
    """All of the state that matters to what is left to do, as an index."""
    index = stage = _stage(home)
    item = missions.OBJECT[home.mission]
    for bin in range(len(BINS)):
        holds_it = item != NONE and home.where[item] == home.bin_cell[bin]
        matters = stage == HANDS_FULL or holds_it or bin == missions.BIN[home.mission]
        index = 2 * index + (matters and home.open[bin])
    return (index * CELLS + home.cell) * len(MOVES) + home.facing
