"""The 3×3 cells around the robot, as numbers."""

import numpy as np

from maple_gym.core.arrays import Floats, Records
from maple_gym.core.simulation.compiled import leaf_kernel
from maple_gym.envs.homegrid import missions
from maple_gym.envs.homegrid.concepts import DEADLINE
from maple_gym.envs.homegrid.dynamics import HAND, Home, bin_at, is_shut
from maple_gym.envs.homegrid.house import (
    BINS,
    FIXTURES,
    FLOORING,
    MARKS,
    MOVES,
    OBJECTS,
    OPENERS,
    ROOM,
    ROOMS,
    WIDTH,
)
from maple_gym.envs.homegrid.missions import KINDS, NONE

OFFSETS = np.array([down * WIDTH + right for down in (-1, 0, 1) for right in (-1, 0, 1)])


def _starts(*groups: tuple[str, ...]) -> list[int]:
    """Where each group of flags begins, and where the last ends."""
    return np.cumsum([0, *map(len, groups)]).tolist()


FLOOR, FIXTURE, BIN, SHUT, OBJECT, CELL_SIZE = _starts(
    FLOORING, tuple(FIXTURES), BINS, OPENERS, OBJECTS
)
ROBOT = len(OFFSETS) * CELL_SIZE
FACING, HOLDING, KIND, GOAL_OBJECT, GOAL_BIN, GOAL_ROOM, TIME_LEFT = (
    ROBOT + start for start in _starts(MOVES, OBJECTS, KINDS, OBJECTS, BINS, ROOMS)
)
SIZE = TIME_LEFT + 1
FIXTURE_AT = np.array(["".join(FIXTURES).find(mark) for mark in MARKS.replace(" ", "#")])


@leaf_kernel
def observe(homes: Records, out: Floats) -> None:
    for row in range(len(homes)):
        home, seen = homes[row], out[row]
        seen[:] = 0
        for index in range(len(OFFSETS)):
            _look_at(home, home.cell + OFFSETS[index], seen[index * CELL_SIZE :])
        for item in range(len(OBJECTS)):
            seen[HOLDING + item] = home.where[item] == HAND
        _flag(seen, FACING, home.facing)
        _flag(seen, KIND, missions.KIND[home.mission])
        _flag(seen, GOAL_OBJECT, missions.OBJECT[home.mission])
        _flag(seen, GOAL_BIN, missions.BIN[home.mission])
        _flag(seen, GOAL_ROOM, missions.GOAL_ROOM[home.mission])
        seen[TIME_LEFT] = 1 - home.steps / DEADLINE


@leaf_kernel
def _look_at(home: Home, cell: int, seen: Floats) -> None:
    _flag(seen, FLOOR, ROOM[cell])
    _flag(seen, FIXTURE, FIXTURE_AT[cell])
    _flag(seen, BIN, bin_at(home, cell))
    if is_shut(home, cell):
        _flag(seen, SHUT, home.opener[bin_at(home, cell)])
    else:
        for item in range(len(OBJECTS)):
            seen[OBJECT + item] = home.where[item] == cell


@leaf_kernel
def _flag(seen: Floats, group: int, index: int) -> None:
    if index != NONE:
        seen[group + index] = 1
