"""What observations and actions mean, in a person's words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats


@dataclass(frozen=True)
class Variable:
    """One number of the observation, as a rule names it.

    Attributes:
        name: A phrase that "is over 3" can follow. For a flag, a clause that holds when it is set.
        scale: The physical units in one unit of the observation.
        denial: The clause for a flag that is not set. Giving one makes it a flag, set over 0.5.
    """

    index: int
    name: str
    scale: float = 1.0
    unit: str = ""
    denial: str = ""


@dataclass(frozen=True)
class Legend:
    """A task's words for its observations and actions, in which distilled rules are written.

    Attributes:
        variables: The variables that rules may test.
        command: A function from an action to an order, such as "go left".
        plain: A function from an observation and an action to the roundest equivalent action.
        occasion: The phrase that says when a decision is due.
    """

    variables: Sequence[Variable]
    command: Callable[[Any], str]
    plain: Callable[[Any, Any], Any] = lambda seen, action: action
    occasion: str = "At each step"

    def read(self, observations: Floats) -> Floats:
        """Return (steps, variables) values in their physical units, with flags as 0 or 1."""
        indices, scales, flags = self._columns
        values = observations[:, indices] * scales
        return np.where(flags, values > 0.5, values).astype(np.float32)

    @cached_property
    def _columns(self) -> tuple[Any, ...]:
        rows = [(one.index, one.scale, bool(one.denial)) for one in self.variables]
        return tuple(map(np.array, zip(*rows, strict=True)))
