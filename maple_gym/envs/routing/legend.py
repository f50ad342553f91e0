"""The words in which a driver's rules are written."""

from collections.abc import Sequence
from typing import Any

from maple_gym.core.concept import Concept
from maple_gym.core.legend import Legend, Variable
from maple_gym.envs.routing import dynamics
from maple_gym.envs.routing.dynamics import EXISTS, EXIT_FEATURES, TRIP_FEATURES


def legend_for(concepts: Sequence[Concept], exits: int) -> Legend:
    variables = [Variable(dynamics.STEPS_LEFT, "the time left", 100, "%")]
    for exit in range(exits):
        first = TRIP_FEATURES + exit * EXIT_FEATURES
        there = f"there is an exit {exit}"
        variables.append(Variable(first + EXISTS, there, denial=there.replace("an", "no")))
        for index, c in enumerate(concepts, start=first + dynamics.DETOUR):
            name = f"exit {exit}'s detour for {c.label}"
            variables.append(Variable(index, name, -c.scale * dynamics.DETOUR_UNIT, c.unit))
    return Legend(variables, _command, _existing, "At each junction")


def _command(exit: Any) -> str:
    return f"take exit {exit}" if exit else "take exit 0, the quickest"


def _existing(obs: Any, exit: Any) -> Any:
    return exit if obs is None or obs[TRIP_FEATURES + exit * EXIT_FEATURES + EXISTS] else 0
