"""A batch of machines, stepped in place."""

from typing import Any, NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints, Records
from maple_gym.core.simulation.compiled import kernel
from maple_gym.core.simulation.simulator import Batch
from maple_gym.core.simulation.streams import random_below
from maple_gym.envs.maintenance.machine import STEPS

# A start's "luck" is the machine's stream. Each step takes one draw, so that a start can be
# replayed, and two policies from one start have common random numbers.
MACHINE = np.dtype([("stream", "u8"), ("state", "i8"), ("steps", "i8")])
RESOLUTION = 2**53  # the number of distinct draws, all of which JSON holds exactly


class History(NamedTuple):
    """The states that one machine went through, and the actions between them."""

    first_step: int
    states: Ints  # one more than the actions
    actions: Ints


@kernel
def begin(machines: Records, sources: Records, which: Bools) -> None:
    """Begin new episodes in these rows, each with a stream seeded from its row's source."""
    for row in np.flatnonzero(which):
        machines[row].stream = random_below(sources[row], RESOLUTION)
        machines[row].state = machines[row].steps = 0


@kernel
def step(
    machines: Records, history: Ints, transitions: Floats, concepts: Floats, batch: Batch
) -> None:
    for row in range(len(machines)):
        machine, action = machines[row], batch.actions[row]
        batch.concepts[row] = 0
        if machine.steps < STEPS:
            batch.concepts[row] = concepts[machine.state, action]
            history[row, machine.steps] = action
            _advance(machine, transitions[action, machine.state])
        batch.terminated[row] = machine.steps == STEPS


@kernel
def follow(machine: Records, policy: Ints, transitions: Floats) -> tuple[Ints, Ints]:
    """Step `machine` to the end by a (steps, states) `policy`. Return its states and actions."""
    one, left = machine[0], STEPS - machine[0].steps
    states, actions = np.full(left + 1, one.state), np.zeros(left, np.int64)
    for k in range(left):
        actions[k] = policy[one.steps, one.state]
        _advance(one, transitions[actions[k], one.state])
        states[k + 1] = one.state
    return states, actions


@kernel
def _advance(machine: Any, transitions: Floats) -> None:
    draw = random_below(machine, RESOLUTION) / RESOLUTION
    for state in np.flatnonzero(transitions):
        machine.state = state
        if (draw := draw - transitions[state]) < 0:
            break
    machine.steps += 1
