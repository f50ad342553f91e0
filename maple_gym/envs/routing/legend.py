"""The words in which a driver's rules are written."""

from collections.abc import Sequence
from typing import Any

from maple_gym.core.concept import Concept
from maple_gym.core.legend import Legend, Variable
from maple_gym.envs.routing.dynamics import (
    DETOUR,
    DETOUR_UNIT,
    EXISTS,
    EXIT_FEATURES,
    STEPS_LEFT,
    TRIP_FEATURES,
)


def legend_for(concepts: Sequence[Concept], exits: int) -> Legend:
    variables = [Variable(STEPS_LEFT, "the time left", 100, "%")]
    for exit in range(exits):
        first = TRIP_FEATURES + exit * EXIT_FEATURES
        there = f"there is an exit {exit}"
        variables.append(Variable(first + EXISTS, there, denial=there.replace("an", "no")))
        variables += [
            Variable(index, f"exit {exit}'s detour for {c.label}", -c.scale * DETOUR_UNIT, c.unit)
            for index, c in enumerate(concepts, start=first + DETOUR)
        ]
    return Legend(variables, _command, _existing, "At each junction")


def _command(exit: Any) -> str:
    return f"take exit {exit}" if exit else "take exit 0, the quickest"


def _existing(seen: Any, exit: Any) -> Any:
    return exit if seen is None or seen[TRIP_FEATURES + exit * EXIT_FEATURES + EXISTS] else 0
