"""One step of every car, compiled."""

from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Bools, Floats, Ints, Records
from maple_gym.core.concept import TYPICAL_DIFFERENCE
from maple_gym.core.simulation.compiled import leaf_kernel
from maple_gym.core.simulation.simulator import Batch
from maple_gym.core.simulation.streams import random_below
from maple_gym.envs.routing.concepts import CONCEPTS, TIME
from maple_gym.envs.routing.trips import Network

CONCEPT_COUNT = len(CONCEPTS)

# The observation: first the trip, then each exit.
STEPS_LEFT, TO_GO, TRIP_FEATURES = 0, 1, 1 + CONCEPT_COUNT
EXISTS, DETOUR, EXIT_FEATURES = 0, 1, 1 + CONCEPT_COUNT
MAX_FEATURE = 10.0
TO_GO_UNIT = 10 * TYPICAL_DIFFERENCE
DETOUR_UNIT = TYPICAL_DIFFERENCE

CAR = np.dtype(
    [
        ("stream", "u8"),
        ("trip", "i4"),
        ("goal", "i4"),
        ("destination", "i4"),
        ("deadline", "i4"),
        ("penalty", "f4"),
        ("state", "i4"),
        ("steps", "i4"),
        ("exit_count", "i4"),  # zero once the trip has ended
    ],
    align=True,
)


class Fleet(NamedTuple):
    cars: Records
    exits: Ints  # (cars, actions) The edge that each action takes.
    driven: Ints  # (cars, the longest deadline) The edges so far.
    observations: Floats


@leaf_kernel
def list_exits(network: Network, goal: int, state: int, exits: Ints) -> int:
    """Fill `exits` with those that can still reach the goal, quickest first, and count them."""
    count = 0
    for turn in range(network.exit_start[state], network.exit_start[state + 1]):
        edge = network.exits[turn]
        time = network.to_go[goal, edge, TIME]
        if time < np.inf:
            place = count
            while place > 0 and network.to_go[goal, exits[place - 1], TIME] > time:
                exits[place] = exits[place - 1]
                place -= 1
            exits[place] = edge
            count += 1
    return count


@leaf_kernel
def step(network: Network, fleet: Fleet, batch: Batch) -> None:
    for row in range(len(fleet.cars)):
        car = fleet.cars[row]
        if car.exit_count == 0:
            _report_nothing(batch, row)
            continue
        action = batch.actions[row]
        edge = fleet.exits[row, action if action < car.exit_count else 0]
        fleet.driven[row, car.steps] = car.state = edge
        car.steps += 1
        for concept in range(CONCEPT_COUNT):
            batch.concepts[row, concept] = 0 - network.costs[edge, concept]
        arrived = network.head[edge] == car.destination
        late = not arrived and car.steps == car.deadline
        batch.success[row], batch.terminated[row] = arrived, arrived or late
        batch.task_reward[row] = -car.penalty if late else 0.0
        _observe(network, fleet, batch, row)


@leaf_kernel
def draw_trips(
    cars: Records, which: Bools, table: Records, goal_start: Ints, first: int, stop: int
) -> int:
    """Pick a goal in `range(first, stop)`, then a trip to it. Return the least deadline drawn."""
    least = np.iinfo(np.int32).max
    for row in range(len(cars)):
        if which[row]:
            car = cars[row]
            goal = first + random_below(car, stop - first)
            car.trip = goal_start[goal] + random_below(car, goal_start[goal + 1] - goal_start[goal])
            least = min(least, table[car.trip].deadline)
    return least


@leaf_kernel
def begin(network: Network, fleet: Fleet, batch: Batch, which: Bools, table: Records) -> None:
    """Put cars at the origins of their trips."""
    for row in range(len(fleet.cars)):
        if which[row]:
            car = fleet.cars[row]
            trip = table[car.trip]
            car.goal, car.destination = trip.goal, trip.destination
            car.deadline, car.penalty = trip.deadline, trip.penalty
            car.state, car.steps = len(network.head) + trip.origin, 0
            batch.success[row] = batch.terminated[row] = False
            _report_nothing(batch, row)
            _observe(network, fleet, batch, row)


@leaf_kernel
def _observe(network: Network, fleet: Fleet, batch: Batch, row: int) -> None:
    car, exits, obs = fleet.cars[row], fleet.exits[row], fleet.observations[row]
    for feature in range(len(obs)):
        obs[feature] = 0
    obs[STEPS_LEFT] = 1 - car.steps / car.deadline
    if batch.terminated[row]:
        car.exit_count = 0
        return
    car.exit_count = list_exits(network, car.goal, car.state, exits)
    to_go = network.to_go[car.goal]
    for concept in range(CONCEPT_COUNT):
        best = to_go[exits[0], concept]
        for action in range(1, car.exit_count):
            best = min(best, to_go[exits[action], concept])
        obs[TO_GO + concept] = _feature(best, TO_GO_UNIT)
        for action in range(car.exit_count):
            detour = _feature(to_go[exits[action], concept] - best, DETOUR_UNIT)
            obs[TRIP_FEATURES + action * EXIT_FEATURES + DETOUR + concept] = detour
    for action in range(car.exit_count):
        features = obs[TRIP_FEATURES + action * EXIT_FEATURES :]
        features[EXISTS] = 1
        # Single concepts' detours can lure a policy round a block for ever. Every loop has an exit
        # other than the quickest, so showing such an exit at its worst the second time ends it.
        if action > 0 and _contains(fleet.driven[row, : car.steps], exits[action]):
            for concept in range(CONCEPT_COUNT):
                features[DETOUR + concept] = MAX_FEATURE * (obs[TO_GO + concept] > 0)


@leaf_kernel
def _contains(edges: Ints, edge: int) -> bool:
    found = False
    for index in range(len(edges)):  # with no early exit, this compiles to vector instructions
        found |= edges[index] == edge
    return found


@leaf_kernel
def _feature(cost: np.float32, unit: float) -> np.float32:
    return min(cost * np.float32(1 / unit), np.float32(MAX_FEATURE))


@leaf_kernel
def _report_nothing(batch: Batch, row: int) -> None:
    for concept in range(CONCEPT_COUNT):
        batch.concepts[row, concept] = 0
    batch.task_reward[row] = 0
