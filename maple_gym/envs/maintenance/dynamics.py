"""A batch of machines, stepped in place."""

from typing import Any, NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints, Records
from maple_gym.core.simulation.compiled import kernel
from maple_gym.core.simulation.simulator import Batch
from maple_gym.core.simulation.streams import random_below
from maple_gym.envs.maintenance.machine import STEPS

# A machine's stream is its luck. Each step takes one draw, so that a start can be replayed, and two
# policies from one start meet the same luck.
MACHINE = np.dtype([("stream", "u8"), ("state", "i8"), ("steps", "i8")])
FINEST = 2**53  # draws, which is also what JSON's numbers hold exactly


class History(NamedTuple):
    """The states that one machine went through, and the actions between them."""

    first_step: int
    states: Ints  # one more than the actions
    actions: Ints


@kernel
def begin(machines: Records, sources: Records, which: Bools) -> None:
    """Each episode's luck is drawn from the stream of its row's source."""
    for row in np.flatnonzero(which):
        machines[row].stream = random_below(sources[row], FINEST)
        machines[row].state = machines[row].steps = 0


@kernel
def step(machines: Records, history: Ints, chances: Floats, concepts: Floats, batch: Batch) -> None:
    for row in range(len(machines)):
        machine, action = machines[row], batch.actions[row]
        batch.concepts[row] = 0
        if machine.steps < STEPS:
            batch.concepts[row] = concepts[machine.state, action]
            history[row, machine.steps] = action
            _advance(machine, chances[action, machine.state])
        batch.terminated[row] = machine.steps == STEPS


@kernel
def follow(machine: Records, policy: Ints, chances: Floats) -> tuple[Ints, Ints]:
    """The states and actions to the end, for a (steps, states) `policy`. It moves the `machine`."""
    one, left = machine[0], STEPS - machine[0].steps
    states, actions = np.full(left + 1, one.state), np.zeros(left, np.int64)
    for k in range(left):
        actions[k] = policy[one.steps, one.state]
        _advance(one, chances[actions[k], one.state])
        states[k + 1] = one.state
    return states, actions


@kernel
def _advance(machine: Any, chances: Floats) -> None:
    draw = random_below(machine, FINEST) / FINEST
    for state in np.flatnonzero(chances):
        machine.state = state
        if (draw := draw - chances[state]) < 0:
            break
    machine.steps += 1
