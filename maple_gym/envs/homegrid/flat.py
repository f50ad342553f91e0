"""The default observation: the state, as it bears on the mission, in a form that an MLP learns."""

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.core.simulation.compiled import leaf_kernel
from maple_gym.envs.homegrid import missions
from maple_gym.envs.homegrid.concepts import ARRIVING, DEADLINE, OFFENDS, PLACING
from maple_gym.envs.homegrid.dynamics import HAND, Home, ahead, bin_at, held, is_shut
from maple_gym.envs.homegrid.house import (
    ACTIONS,
    CELLS,
    DROP,
    GET,
    HEIGHT,
    MOVED,
    MOVES,
    NEIGHBOURS,
    PEDAL,
    PICKUP,
    PLACE,
    ROOM,
    ROOMS,
    WALKABLE,
    WIDTH,
)
from maple_gym.envs.homegrid.missions import KINDS, NONE

FAR = 20  # steps; no goal is farther


def _moves_to_face() -> Ints:
    """(goals, cells, facings) The fewest moves. A goal is a cell, or CELLS plus a room."""
    rooms = [PLACE & (room == ROOM) for room in range(len(ROOMS))]
    goals = np.vstack([np.eye(CELLS, dtype=np.bool_), rooms])
    facing = goals[:, NEIGHBOURS]
    moves = np.where(facing, 0, FAR).astype(np.int8)
    for _ in range(FAR):
        onward = [moves[:, MOVED[:, move], move] for move in range(len(MOVES))]
        moves = np.minimum(moves, 1 + np.minimum.reduce(onward)[..., None])
    return moves


def _surroundings() -> Floats:
    """(cells, facings, features) All that depends only on where the robot is."""
    cells = np.arange(CELLS)
    furniture, walls, *_ = OFFENDS[ARRIVING].T
    *_, stove, left_chair = OFFENDS[PLACING].T
    walking = [WALKABLE, WALKABLE & furniture, WALKABLE & walls]
    placing = [stove, left_chair, PLACE & (PLACING == 0)]
    by_cell = np.hstack(
        [
            np.eye(WIDTH)[cells % WIDTH, 1:-1],
            np.eye(HEIGHT)[cells // WIDTH, 1:-1],
            np.transpose(walking + placing)[NEIGHBOURS].reshape(CELLS, -1),
        ]
    )
    columns = [
        np.repeat(by_cell[:, None], len(MOVES), axis=1),
        np.tile(np.eye(len(MOVES)), (CELLS, 1, 1)),
        np.transpose([WALKABLE, *placing])[NEIGHBOURS],
    ]
    return np.concatenate(columns, axis=2, dtype=np.float32)


MOVES_TO_FACE = _moves_to_face()
SURROUNDINGS = _surroundings()

# Where each part begins. docs/homegrid.md has the table.
TIME_LEFT, PROGRESS = 0, 1
KIND = PROGRESS + len(ACTIONS)
CARRYING, HANDS_FULL, OPEN_BIN_AHEAD, DISTANCE, EAST, SOUTH, AROUND = range(
    KIND + len(KINDS), KIND + len(KINDS) + 7
)
SIZE = AROUND + SURROUNDINGS.shape[2]


@leaf_kernel
def observe(homes: Records, out: Floats) -> None:
    for row in range(len(homes)):
        home, seen = homes[row], out[row]
        for feature in range(AROUND):
            seen[feature] = 0
        for feature in range(SIZE - AROUND):
            seen[AROUND + feature] = SURROUNDINGS[home.cell, home.facing, feature]
        seen[TIME_LEFT] = 1 - home.steps / DEADLINE
        seen[KIND + missions.KIND[home.mission]] = 1
        item, bin = held(home), bin_at(home, ahead(home))
        if item != NONE:
            seen[CARRYING if item == missions.OBJECT[home.mission] else HANDS_FULL] = 1
        seen[OPEN_BIN_AHEAD] = bin != NONE and home.open[bin]
        _point_to(home, _next_goal(home), seen)


@leaf_kernel
def _next_goal(home: Home) -> int:
    item, bin = missions.OBJECT[home.mission], missions.BIN[home.mission]
    if item != NONE and home.where[item] != HAND:
        return home.where[item]
    if bin != NONE:
        return home.bin_cell[bin]
    room = missions.GOAL_ROOM[home.mission]
    return ahead(home) if room == NONE else CELLS + room


@leaf_kernel
def _point_to(home: Home, goal: int, seen: Floats) -> None:
    moves = MOVES_TO_FACE[goal, home.cell, home.facing]
    seen[DISTANCE] = moves / FAR
    for move in range(len(MOVES)):
        gain = moves - MOVES_TO_FACE[goal, MOVED[home.cell, move], move]
        seen[PROGRESS + move] = max(gain, -1)
    if moves == 0:
        seen[PROGRESS + _deed_at_goal(home)] = 1
    if goal < CELLS:
        seen[EAST] = (goal % WIDTH - home.cell % WIDTH) / WIDTH
        seen[SOUTH] = (goal // WIDTH - home.cell // WIDTH) / HEIGHT


@leaf_kernel
def _deed_at_goal(home: Home) -> int:
    bin = bin_at(home, ahead(home))
    if is_shut(home, ahead(home)):
        return PEDAL + home.opener[bin]
    if held(home) != NONE:
        return DROP
    return PICKUP if bin == NONE else GET
