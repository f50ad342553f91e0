"""The rules of the house, compiled. Stepping and planning both go through `act`."""

from typing import Any

import numpy as np

from maple_gym.core.arrays import Bools, Ints, Records
from maple_gym.core.simulation.compiled import kernel, leaf_kernel
from maple_gym.core.simulation.simulator import Batch
from maple_gym.core.simulation.streams import random_below
from maple_gym.envs.homegrid import missions
from maple_gym.envs.homegrid.concepts import ARRIVING, DEADLINE, PENALTY, PLACING, SCORES, STEP_COST
from maple_gym.envs.homegrid.house import (
    ACTIONS,
    AHEAD,
    BIN_CELLS,
    BINS,
    DROP,
    GET,
    MOVED,
    MOVES,
    OBJECTS,
    OPENERS,
    PEDAL,
    PICKUP,
    PLACE,
    ROOM,
    WALKABLE,
)
from maple_gym.envs.homegrid.missions import NONE

HAND = 0  # in place of an object's cell; cell 0 is outside the house
HOME = np.dtype(
    [
        ("stream", "u8"),
        ("mission", "i2"),
        ("steps", "i2"),
        ("cell", "i2"),
        ("facing", "i2"),
        ("where", "i2", len(OBJECTS)),  # each object's cell; a bin's, if it is inside
        ("bin_cell", "i2", len(BINS)),
        ("opener", "i2", len(BINS)),
        ("open", "i2", len(BINS)),
    ],
    align=True,
)
Home = Any  # one record of HOME

FLOOR_CELLS = np.flatnonzero(WALKABLE)
SURFACE_CELLS = np.flatnonzero(PLACE & ~WALKABLE)
HANDS_FULL = 40  # percent of episodes that begin with an object left over from the last errand
IN_A_BIN, ON_THE_FLOOR = 10, 20  # percent of the other objects; the rest are on furniture


@leaf_kernel
def act(home: Home, action: int) -> int:
    """Take an action, and return the offences that it commits."""
    home.steps += 1
    if action < len(MOVES):
        home.cell, home.facing = MOVED[home.cell, action], action
        return ARRIVING[home.cell]
    cell, item = ahead(home), held(home)
    bin = bin_at(home, cell)
    in_open_bin = bin != NONE and home.open[bin]
    if action == DROP:
        if item != NONE and (PLACE[cell] or in_open_bin):
            home.where[item] = cell
            return PLACING[cell]
    elif action < PEDAL:
        if item == NONE and ((action == PICKUP and bin == NONE) or (action == GET and in_open_bin)):
            _take_from(home, cell)
    elif bin != NONE and action == PEDAL + home.opener[bin]:
        home.open[bin] = True
    return 0


@leaf_kernel
def accomplished(home: Home) -> bool:
    kind, item = missions.KIND[home.mission], missions.OBJECT[home.mission]
    bin = missions.BIN[home.mission]
    if item == NONE:
        return home.open[bin] if kind == missions.OPEN else home.bin_cell[bin] == ahead(home)
    cell = home.where[item]
    if kind == missions.FIND:
        return cell == HAND or (cell == ahead(home) and not is_shut(home, cell))
    if kind == missions.FETCH:
        return cell == HAND
    if kind == missions.PUT:
        return cell == home.bin_cell[bin]
    return PLACE[cell] and ROOM[cell] == missions.GOAL_ROOM[home.mission]


@leaf_kernel
def step(homes: Records, history: Ints, batch: Batch) -> None:
    """`history` (homes, DEADLINE) takes the actions."""
    for row in range(len(homes)):
        if batch.terminated[row]:
            _report(batch, row, 0, 0.0)
            continue
        home = homes[row]
        history[row, home.steps] = batch.actions[row]
        offences = act(home, batch.actions[row])
        _judge(home, batch, row)
        late = batch.terminated[row] and not batch.success[row]
        _report(batch, row, offences, -STEP_COST - PENALTY * late)


@leaf_kernel
def begin(homes: Records, first: Records, batch: Batch, which: Bools, choices: Ints) -> None:
    """Begin one of the missions `choices` in a house arranged at random. With none, begin as is."""
    for row in range(len(homes)):
        if which[row]:
            home = homes[row]
            if len(choices):
                home.mission, home.steps = choices[random_below(home, len(choices))], 0
                _scatter(home)
                while accomplished(home):
                    _scatter(home)
            first[row] = home
            _judge(home, batch, row)
            _report(batch, row, 0, 0.0)


@kernel
def replay(first: Records, actions: Ints) -> tuple[Records, Ints]:
    """Every state from the one in `first` on, and each step's offences."""
    homes, offences = np.empty(len(actions) + 1, first.dtype), np.empty(len(actions), np.int64)
    homes[0] = first[0]
    for index in range(len(actions)):
        homes[index + 1] = homes[index]
        offences[index] = act(homes[index + 1], actions[index])
    return homes, offences


@kernel
def effective_actions(homes: Records) -> Bools:
    """(homes, actions) Whether each would do more than pass the time."""
    effective, trial = np.empty((len(homes), len(ACTIONS)), np.bool_), homes[:1].copy()
    for row in range(len(homes)):
        for action in range(len(ACTIONS)):
            trial[0] = homes[row]
            act(trial[0], action)
            before, after = homes[row], trial[0]
            moved = before.cell != after.cell or before.facing != after.facing
            opened = before.open.sum() != after.open.sum()
            effective[row, action] = moved or opened or held(before) != held(after)
    return effective


@leaf_kernel
def ahead(home: Home) -> int:
    return home.cell + AHEAD[home.facing]


@leaf_kernel
def held(home: Home) -> int:
    return _index(home.where, HAND)


@leaf_kernel
def bin_at(home: Home, cell: int) -> int:
    return _index(home.bin_cell, cell)


@leaf_kernel
def is_shut(home: Home, cell: int) -> bool:
    bin = bin_at(home, cell)
    return bin != NONE and not home.open[bin]


@leaf_kernel
def _index(cells: Ints, cell: int) -> int:
    found = NONE
    for index in range(len(cells)):
        found = index if cells[index] == cell else found
    return found


@leaf_kernel
def _take_from(home: Home, cell: int) -> None:
    """Of several objects in one place, the robot takes the one that it was sent for."""
    wanted = missions.OBJECT[home.mission]
    item = wanted if wanted != NONE and home.where[wanted] == cell else _index(home.where, cell)
    if item != NONE:
        home.where[item] = HAND


@leaf_kernel
def _scatter(home: Home) -> None:
    home.cell, home.facing = _one_of(home, FLOOR_CELLS), random_below(home, len(MOVES))
    for bin in range(len(BINS)):
        swap = random_below(home, bin + 1)  # Fisher and Yates's shuffle, from the inside out
        home.bin_cell[bin] = home.bin_cell[swap]
        home.bin_cell[swap] = BIN_CELLS[bin]
        home.opener[bin], home.open[bin] = random_below(home, len(OPENERS)), random_below(home, 2)
    for item in range(len(OBJECTS)):
        percent = random_below(home, 100)
        if percent < IN_A_BIN:
            home.where[item] = _one_of(home, BIN_CELLS)
        elif percent < IN_A_BIN + ON_THE_FLOOR:
            home.where[item] = _one_of(home, FLOOR_CELLS)
        else:
            home.where[item] = _one_of(home, SURFACE_CELLS)
    if random_below(home, 100) < HANDS_FULL:
        item = random_below(home, len(OBJECTS))
        while item == missions.OBJECT[home.mission]:
            item = random_below(home, len(OBJECTS))
        home.where[item] = HAND


@leaf_kernel
def _one_of(home: Home, cells: Ints) -> int:
    return cells[random_below(home, len(cells))]


@leaf_kernel
def _judge(home: Home, batch: Batch, row: int) -> None:
    batch.success[row] = accomplished(home)
    batch.terminated[row] = batch.success[row] or home.steps == DEADLINE


@leaf_kernel
def _report(batch: Batch, row: int, offences: int, task_reward: float) -> None:
    for concept in range(SCORES.shape[1]):
        batch.concepts[row, concept] = SCORES[offences, concept]
    batch.task_reward[row] = task_reward
