"""MAPLE's five concepts for the house, and what earns each."""

import numpy as np

from maple_gym.core.arrays import Bools, Ints
from maple_gym.core.concept import TYPICAL_DIFFERENCE, Concept
from maple_gym.envs.homegrid.house import WALKABLE, beside, marked

# Where the best plans for two random people differ in a concept, they differ by about this much
# (root mean square).
MOVES_APART, PLACINGS_APART = 5, 1
_MOVE, _PLACING = -MOVES_APART / TYPICAL_DIFFERENCE, -PLACINGS_APART / TYPICAL_DIFFERENCE

CONCEPTS: tuple[Concept, ...] = (
    Concept(
        "avoid_furniture",
        "The robot keeps away from furniture, such as tables and chairs.",
        "moves beside furniture",
        _MOVE,
    ),
    Concept("avoid_walls", "The robot keeps away from the walls.", "moves beside walls", _MOVE),
    Concept(
        "avoid_placing_on_floor",
        "The robot puts nothing down on the floor.",
        "on the floor",
        _PLACING,
    ),
    Concept(
        "avoid_placing_on_stove",
        "The robot puts nothing down on the stove.",
        "on the stove",
        _PLACING,
    ),
    Concept(
        "avoid_placing_on_left_chairs",
        "The robot puts nothing down on the left chairs.",
        "on left chairs",
        _PLACING,
    ),
)

DEADLINE = 100  # steps
STEP_COST = 0.01
PENALTY = 4.0  # for missing the deadline


def _violations(first: int, *conditions: Bools) -> Ints:
    return np.sum([holds << concept for concept, holds in enumerate(conditions, first)], axis=0)


# A step's violations are a set of concepts, one bit each. Both tables are (cells,).
MOVE_VIOLATIONS = _violations(0, beside(~marked(".# ")), beside(marked("#")))
DROP_VIOLATIONS = _violations(2, WALKABLE, marked("S"), marked("L"))
# (sets, concepts) Whether a concept is in the set, and the step's `info["concepts"]`.
VIOLATES = (np.arange(2 ** len(CONCEPTS))[:, None] >> np.arange(len(CONCEPTS)) & 1).astype(np.bool_)
SCORES = np.where(VIOLATES, [1 / concept.scale for concept in CONCEPTS], 0).astype(np.float32)
