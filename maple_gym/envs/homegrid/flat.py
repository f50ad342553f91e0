"""The default observation: the state, as it bears on the mission, in a form that an MLP learns."""

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.core.simulation.compiled import leaf_kernel
from maple_gym.envs.homegrid import house, missions
from maple_gym.envs.homegrid.concepts import DEADLINE, DROP_VIOLATIONS, MOVE_VIOLATIONS, VIOLATES
from maple_gym.envs.homegrid.dynamics import HAND, State, ahead, bin_at, held, is_shut
from maple_gym.envs.homegrid.house import ACTIONS, CELLS, HEIGHT, MOVES, WIDTH
from maple_gym.envs.homegrid.missions import KINDS, NONE

FAR = 20  # steps; no goal is farther


def _moves_to_face() -> Ints:
    """Return the fewest moves, as (goals, cells, facings). A goal is a cell, or CELLS + a room."""
    rooms = [house.PLACE & (room == house.ROOM) for room in range(len(house.ROOMS))]
    goals = np.vstack([np.eye(CELLS, dtype=np.bool_), rooms])
    facing = goals[:, house.NEIGHBOURS]
    moves = np.where(facing, 0, FAR).astype(np.int8)
    for _ in range(FAR):
        onward = [moves[:, house.MOVED[:, move], move] for move in range(len(MOVES))]
        moves = np.minimum(moves, 1 + np.minimum.reduce(onward)[..., None])
    return moves


def _surroundings() -> Floats:
    """Return the features that depend only on the robot's pose, as (cells, facings, features)."""
    cells = np.arange(CELLS)
    furniture, walls, *_ = VIOLATES[MOVE_VIOLATIONS].T
    *_, stove, left_chair = VIOLATES[DROP_VIOLATIONS].T
    walking = [house.WALKABLE, house.WALKABLE & furniture, house.WALKABLE & walls]
    placing = [stove, left_chair, house.PLACE & (DROP_VIOLATIONS == 0)]
    by_cell = np.hstack(
        [
            np.eye(WIDTH)[cells % WIDTH, 1:-1],
            np.eye(HEIGHT)[cells // WIDTH, 1:-1],
            np.transpose(walking + placing)[house.NEIGHBOURS].reshape(CELLS, -1),
        ]
    )
    columns = [
        np.repeat(by_cell[:, None], len(MOVES), axis=1),
        np.tile(np.eye(len(MOVES)), (CELLS, 1, 1)),
        np.transpose([house.WALKABLE, *placing])[house.NEIGHBOURS],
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
def observe(states: Records, out: Floats) -> None:
    for row in range(len(states)):
        state, obs = states[row], out[row]
        for feature in range(AROUND):
            obs[feature] = 0
        for feature in range(SIZE - AROUND):
            obs[AROUND + feature] = SURROUNDINGS[state.cell, state.facing, feature]
        obs[TIME_LEFT] = 1 - state.steps / DEADLINE
        obs[KIND + missions.KIND[state.mission]] = 1
        item, bin = held(state), bin_at(state, ahead(state))
        if item != NONE:
            obs[CARRYING if item == missions.OBJECT[state.mission] else HANDS_FULL] = 1
        obs[OPEN_BIN_AHEAD] = bin != NONE and state.open[bin]
        _point_to(state, _next_goal(state), obs)


@leaf_kernel
def _next_goal(state: State) -> int:
    item, bin = missions.OBJECT[state.mission], missions.BIN[state.mission]
    if item != NONE and state.where[item] != HAND:
        return state.where[item]
    if bin != NONE:
        return state.bin_cell[bin]
    room = missions.GOAL_ROOM[state.mission]
    return ahead(state) if room == NONE else CELLS + room


@leaf_kernel
def _point_to(state: State, goal: int, obs: Floats) -> None:
    moves = MOVES_TO_FACE[goal, state.cell, state.facing]
    obs[DISTANCE] = moves / FAR
    for move in range(len(MOVES)):
        gain = moves - MOVES_TO_FACE[goal, house.MOVED[state.cell, move], move]
        obs[PROGRESS + move] = max(gain, -1)
    if moves == 0:
        obs[PROGRESS + _action_at_goal(state)] = 1
    if goal < CELLS:
        obs[EAST] = (goal % WIDTH - state.cell % WIDTH) / WIDTH
        obs[SOUTH] = (goal // WIDTH - state.cell // WIDTH) / HEIGHT


@leaf_kernel
def _action_at_goal(state: State) -> int:
    bin = bin_at(state, ahead(state))
    if is_shut(state, ahead(state)):
        return house.PEDAL + state.opener[bin]
    if held(state) != NONE:
        return house.DROP
    return house.PICKUP if bin == NONE else house.GET
