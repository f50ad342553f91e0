"""What observations and actions mean, in a person's words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats


@dataclass(frozen=True)
class Variable:
    """One number of the observation.

    Attributes:
        name: What "is over 3" can follow. For a flag, a clause that holds when it is set.
        scale: Units to one of the observation's.
        denial: Makes it a flag, set when over 0.5, and is the clause for when it is not.
    """

    index: int
    name: str
    scale: float = 1.0
    unit: str = ""
    denial: str = ""


@dataclass(frozen=True)
class Legend:
    """A task's own words.

    Attributes:
        variables: Those that rules may speak of.
        command: An action as an order, such as "go left".
        plain: From an observation and an action to the roundest action that does about the same.
        occasion: When a decision is due.
    """

    variables: Sequence[Variable]
    command: Callable[[Any], str]
    plain: Callable[[Any, Any], Any] = lambda seen, action: action
    occasion: str = "At each step"

    def read(self, observations: Floats) -> Floats:
        """(steps, variables) In their units, with flags as 0 or 1."""
        indices, scales, flags = self._columns
        values = observations[:, indices] * scales
        return np.where(flags, values > 0.5, values).astype(np.float32)

    @cached_property
    def _columns(self) -> tuple[Any, ...]:
        rows = [(one.index, one.scale, bool(one.denial)) for one in self.variables]
        return tuple(map(np.array, zip(*rows, strict=True)))
