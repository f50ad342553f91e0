"""The rules of the house, compiled. Stepping and planning both go through `act`."""

from typing import Any

import numpy as np

from maple_gym.core.arrays import Bools, Ints, Records
from maple_gym.core.simulation.compiled import kernel, leaf_kernel
from maple_gym.core.simulation.simulator import Batch
from maple_gym.core.simulation.streams import random_below
from maple_gym.envs.homegrid import house, missions
from maple_gym.envs.homegrid.concepts import (
    DEADLINE,
    DROP_VIOLATIONS,
    MOVE_VIOLATIONS,
    PENALTY,
    SCORES,
    STEP_COST,
)
from maple_gym.envs.homegrid.house import ACTIONS, BINS, MOVES, OBJECTS, OPENERS
from maple_gym.envs.homegrid.missions import NONE

HAND = 0  # in place of an object's cell; cell 0 is outside the house
STATE = np.dtype(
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
State = Any  # one record of STATE

FLOOR_CELLS = np.flatnonzero(house.WALKABLE)
SURFACE_CELLS = np.flatnonzero(house.PLACE & ~house.WALKABLE)
HANDS_FULL = 40  # percent of episodes that begin with an object left over from the last errand
IN_A_BIN, ON_THE_FLOOR = 10, 20  # percent of the other objects; the rest are on furniture


@leaf_kernel
def act(state: State, action: int) -> int:
    """Take an action, and return the concepts that it violates, one bit each."""
    state.steps += 1
    if action < len(MOVES):
        state.cell, state.facing = house.MOVED[state.cell, action], action
        return MOVE_VIOLATIONS[state.cell]
    cell, item = ahead(state), held(state)
    bin = bin_at(state, cell)
    in_open_bin = bin != NONE and state.open[bin]
    if action == house.DROP:
        if item != NONE and (house.PLACE[cell] or in_open_bin):
            state.where[item] = cell
            return DROP_VIOLATIONS[cell]
    elif action < house.PEDAL:
        can_take = bin == NONE if action == house.PICKUP else in_open_bin
        if item == NONE and can_take:
            _take_from(state, cell)
    elif bin != NONE and action == house.PEDAL + state.opener[bin]:
        state.open[bin] = True
    return 0


@leaf_kernel
def accomplished(state: State) -> bool:
    kind, item = missions.KIND[state.mission], missions.OBJECT[state.mission]
    bin = missions.BIN[state.mission]
    if item == NONE:
        return state.open[bin] if kind == missions.OPEN else state.bin_cell[bin] == ahead(state)
    cell = state.where[item]
    if kind == missions.FIND:
        return cell == HAND or (cell == ahead(state) and not is_shut(state, cell))
    if kind == missions.FETCH:
        return cell == HAND
    if kind == missions.PUT:
        return cell == state.bin_cell[bin]
    return house.PLACE[cell] and house.ROOM[cell] == missions.GOAL_ROOM[state.mission]


@leaf_kernel
def step(states: Records, history: Ints, batch: Batch) -> None:
    """Step every episode, and record its action in `history`, which is (episodes, DEADLINE)."""
    for row in range(len(states)):
        if batch.terminated[row]:
            _report(batch, row, 0, 0.0)
            continue
        state = states[row]
        history[row, state.steps] = batch.actions[row]
        violations = act(state, batch.actions[row])
        _check_end(state, batch, row)
        late = batch.terminated[row] and not batch.success[row]
        _report(batch, row, violations, -STEP_COST - PENALTY * late)


@leaf_kernel
def begin(states: Records, first: Records, batch: Batch, which: Bools, choices: Ints) -> None:
    """Begin one of the missions `choices` in a random state, or with none, in the current one."""
    for row in range(len(states)):
        if which[row]:
            state = states[row]
            if len(choices):
                state.mission, state.steps = choices[random_below(state, len(choices))], 0
                _randomize(state)
                while accomplished(state):
                    _randomize(state)
            first[row] = state
            _check_end(state, batch, row)
            _report(batch, row, 0, 0.0)


@kernel
def replay(first: Records, actions: Ints) -> tuple[Records, Ints]:
    """Return every state from the one in `first` on, and each step's violations."""
    states, violations = np.empty(len(actions) + 1, first.dtype), np.empty(len(actions), np.int64)
    states[0] = first[0]
    for index in range(len(actions)):
        states[index + 1] = states[index]
        violations[index] = act(states[index + 1], actions[index])
    return states, violations


@kernel
def effective_actions(states: Records) -> Bools:
    """Return whether each action would do more than pass the time, as (episodes, actions)."""
    effective, trial = np.empty((len(states), len(ACTIONS)), np.bool_), states[:1].copy()
    for row in range(len(states)):
        for action in range(len(ACTIONS)):
            trial[0] = states[row]
            act(trial[0], action)
            before, after = states[row], trial[0]
            moved = before.cell != after.cell or before.facing != after.facing
            opened = before.open.sum() != after.open.sum()
            effective[row, action] = moved or opened or held(before) != held(after)
    return effective


@leaf_kernel
def ahead(state: State) -> int:
    return state.cell + house.AHEAD[state.facing]


@leaf_kernel
def held(state: State) -> int:
    return _index(state.where, HAND)


@leaf_kernel
def bin_at(state: State, cell: int) -> int:
    return _index(state.bin_cell, cell)


@leaf_kernel
def is_shut(state: State, cell: int) -> bool:
    bin = bin_at(state, cell)
    return bin != NONE and not state.open[bin]


@leaf_kernel
def _index(cells: Ints, cell: int) -> int:
    found = NONE
    for index in range(len(cells)):
        found = index if cells[index] == cell else found
    return found


@leaf_kernel
def _take_from(state: State, cell: int) -> None:
    """Take an object from the cell. Of several, take the one that the mission names."""
    wanted = missions.OBJECT[state.mission]
    item = wanted if wanted != NONE and state.where[wanted] == cell else _index(state.where, cell)
    if item != NONE:
        state.where[item] = HAND


@leaf_kernel
def _randomize(state: State) -> None:
    state.cell, state.facing = _one_of(state, FLOOR_CELLS), random_below(state, len(MOVES))
    for bin in range(len(BINS)):
        swap = random_below(state, bin + 1)  # Fisher and Yates's shuffle, from the inside out
        state.bin_cell[bin] = state.bin_cell[swap]
        state.bin_cell[swap] = house.BIN_CELLS[bin]
        state.opener[bin], state.open[bin] = (
            random_below(state, len(OPENERS)),
            random_below(state, 2),
        )
    for item in range(len(OBJECTS)):
        percent = random_below(state, 100)
        if percent < IN_A_BIN:
            state.where[item] = _one_of(state, house.BIN_CELLS)
        elif percent < IN_A_BIN + ON_THE_FLOOR:
            state.where[item] = _one_of(state, FLOOR_CELLS)
        else:
            state.where[item] = _one_of(state, SURFACE_CELLS)
    if random_below(state, 100) < HANDS_FULL:
        item = random_below(state, len(OBJECTS))
        while item == missions.OBJECT[state.mission]:
            item = random_below(state, len(OBJECTS))
        state.where[item] = HAND


@leaf_kernel
def _one_of(state: State, cells: Ints) -> int:
    return cells[random_below(state, len(cells))]


@leaf_kernel
def _check_end(state: State, batch: Batch, row: int) -> None:
    batch.success[row] = accomplished(state)
    batch.terminated[row] = batch.success[row] or state.steps == DEADLINE


@leaf_kernel
def _report(batch: Batch, row: int, violations: int, task_reward: float) -> None:
    for concept in range(SCORES.shape[1]):
        batch.concepts[row, concept] = SCORES[violations, concept]
    batch.task_reward[row] = task_reward
