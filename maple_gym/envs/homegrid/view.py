"""The 3×3 cells around the robot, as numbers."""

import numpy as np

from maple_gym.core.arrays import Floats, Records
from maple_gym.core.simulation.compiled import leaf_kernel
from maple_gym.envs.homegrid import house, missions
from maple_gym.envs.homegrid.concepts import DEADLINE
from maple_gym.envs.homegrid.dynamics import HAND, State, bin_at, is_shut
from maple_gym.envs.homegrid.house import BINS, MOVES, OBJECTS, OPENERS, WIDTH
from maple_gym.envs.homegrid.missions import KINDS, NONE

OFFSETS = np.array([down * WIDTH + right for down in (-1, 0, 1) for right in (-1, 0, 1)])


def _starts(*groups: tuple[str, ...]) -> list[int]:
    """Return where each group of flags begins, and where the last ends."""
    return np.cumsum([0, *map(len, groups)]).tolist()


FLOOR, FIXTURE, BIN, SHUT, OBJECT, CELL_SIZE = _starts(
    house.FLOORING, tuple(house.FIXTURES), BINS, OPENERS, OBJECTS
)
ROBOT = len(OFFSETS) * CELL_SIZE
FACING, HOLDING, KIND, GOAL_OBJECT, GOAL_BIN, GOAL_ROOM, TIME_LEFT = (
    ROBOT + start for start in _starts(MOVES, OBJECTS, KINDS, OBJECTS, BINS, house.ROOMS)
)
SIZE = TIME_LEFT + 1
FIXTURE_AT = np.char.find("".join(house.FIXTURES), list(house.MARKS.replace(" ", "#")))


@leaf_kernel
def observe(states: Records, out: Floats) -> None:
    for row in range(len(states)):
        state, obs = states[row], out[row]
        obs[:] = 0
        for index in range(len(OFFSETS)):
            _look_at(state, state.cell + OFFSETS[index], obs[index * CELL_SIZE :])
        for item in range(len(OBJECTS)):
            obs[HOLDING + item] = state.where[item] == HAND
        _flag(obs, FACING, state.facing)
        _flag(obs, KIND, missions.KIND[state.mission])
        _flag(obs, GOAL_OBJECT, missions.OBJECT[state.mission])
        _flag(obs, GOAL_BIN, missions.BIN[state.mission])
        _flag(obs, GOAL_ROOM, missions.GOAL_ROOM[state.mission])
        obs[TIME_LEFT] = 1 - state.steps / DEADLINE


@leaf_kernel
def _look_at(state: State, cell: int, obs: Floats) -> None:
    _flag(obs, FLOOR, house.ROOM[cell])
    _flag(obs, FIXTURE, FIXTURE_AT[cell])
    _flag(obs, BIN, bin_at(state, cell))
    if is_shut(state, cell):
        _flag(obs, SHUT, state.opener[bin_at(state, cell)])
    else:
        for item in range(len(OBJECTS)):
            obs[OBJECT + item] = state.where[item] == cell


@leaf_kernel
def _flag(obs: Floats, group: int, index: int) -> None:
    if index != NONE:
        obs[group + index] = 1
