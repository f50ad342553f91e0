"""The exact best way to carry out a mission."""

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.core.simulation.compiled import kernel, leaf_kernel
from maple_gym.envs.homegrid import missions
from maple_gym.envs.homegrid.concepts import DEADLINE, SCORES, STEP_COST
from maple_gym.envs.homegrid.dynamics import HAND, State, accomplished, act, held
from maple_gym.envs.homegrid.house import ACTIONS, BINS, CELLS, GET, MOVES
from maple_gym.envs.homegrid.missions import NONE

HANDS_FULL, HANDS_FREE, CARRYING, STAGES = range(4)
STATE_KEYS = STAGES * 2 ** len(BINS) * CELLS * len(MOVES)
ROUNDING = 1e-12
NODE = np.dtype([("cost", "f8"), ("parent", "i4"), ("action", "i4")], align=True)


def best_actions(state: Records, weights: Floats) -> Ints:
    """Return the best actions from the one record in `state`. Of equal plans, take the shortest."""
    if accomplished(state[0]):
        return np.empty(0, np.int64)
    steps_left = DEADLINE - int(state["steps"][0])
    actions = _search(state, STEP_COST - SCORES @ weights, steps_left)
    # The penalty outweighs any errand, so the robot gives up only when time is too short. Then it
    # waits, which violates no concept.
    return actions if len(actions) else np.full(steps_left, GET)


@kernel
def _search(start: Records, costs: Floats, steps_left: int) -> Ints:
    """Search by Bellman and Ford's method, a step a round, so as to stop at the deadline.

    A node is kept only if it is cheaper than every quicker way to its `_state_key`.
    """
    states, nodes = np.empty(1024, start.dtype), np.zeros(1024, NODE)
    states[0] = start[0]
    cheapest = np.full(STATE_KEYS, NONE, np.int32)  # the best node for each key
    cheapest[_state_key(start[0])] = 0
    best, last, first, count = np.inf, 0, 0, 1
    for _ in range(steps_left):
        stop = count
        if len(nodes) < count + (stop - first) * len(ACTIONS):
            room = 2 * (count + (stop - first) * len(ACTIONS))
            states, nodes = _grown(states, room), _grown(nodes, room)
        for parent in range(first, stop):
            if nodes[parent].cost >= best:
                continue
            for action in range(len(ACTIONS)):
                states[count] = states[parent]
                state, node = states[count], nodes[count]
                node.cost = nodes[parent].cost + costs[act(state, action)]
                node.parent, node.action = parent, action
                if node.cost > best - ROUNDING:
                    continue
                if accomplished(state):
                    best, last, count = node.cost, count, count + 1
                elif _stage(state) >= _stage(states[parent]):
                    count += _keep(nodes, count, stop, cheapest, _state_key(state))
        first = stop
        if first == count:
            break
    backwards = []
    while last:
        backwards.append(nodes[last].action)
        last = nodes[last].parent
    return np.array(backwards[::-1], np.int64)


@leaf_kernel
def _keep(nodes: Records, new: int, round_start: int, cheapest: Ints, key: int) -> bool:
    incumbent = cheapest[key]
    if incumbent != NONE and nodes[new].cost > nodes[incumbent].cost - ROUNDING:
        return False
    if incumbent >= round_start:  # no quicker and dearer, so not worth going on from
        nodes[incumbent].cost = np.inf
    cheapest[key] = new
    return True


@kernel
def _grown(records: Records, size: int) -> Records:
    larger = np.empty(size, records.dtype)
    for index in range(len(records)):  # a slice takes a second longer to compile
        larger[index] = records[index]
    return larger


@leaf_kernel
def _stage(state: State) -> int:
    """Rank progress. Going back never helps: objects block nothing, and full hands open bins."""
    kind = missions.KIND[state.mission]
    if kind == missions.FIND or kind == missions.OPEN or held(state) == NONE:
        return HANDS_FREE
    return CARRYING if state.where[missions.OBJECT[state.mission]] == HAND else HANDS_FULL


@leaf_kernel
def _state_key(state: State) -> int:
    """Pack all of the state that matters to the rest of the mission into an index."""
    index = stage = _stage(state)
    item = missions.OBJECT[state.mission]
    for bin in range(len(BINS)):
        holds_it = item != NONE and state.where[item] == state.bin_cell[bin]
        matters = stage == HANDS_FULL or holds_it or bin == missions.BIN[state.mission]
        index = 2 * index + (matters and state.open[bin])
    return (index * CELLS + state.cell) * len(MOVES) + state.facing
