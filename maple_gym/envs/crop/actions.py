"""Convert between a `Box` that agents can explore and physical amounts.

Each input has two numbers from -1 to 1: whether to apply it, and how much. One number for both
would put the largest dose at the bound, where a clipped Gaussian spends a sixth of its days.
"""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs.site import Site
from maple_gym.envs.crop.schedule import MOST_AMIR, MOST_ANFER, Order

THRESHOLD = 0.5  # a "whether" must be above this
# dose = most · ((a + 1) / 2)^power, so a = 0 gives 25 kg or 12.5 mm: (most, unit, decimals, power).
DOSES = {"anfer": (MOST_ANFER, "kg N/ha", 0, 3), "amir": (MOST_AMIR, "mm", 1, 2)}
ROUNDING = 1e-5  # by which an agent that rescales its output may overshoot a bound


class Actions:
    def __init__(self, site: Site) -> None:
        inputs = {"anfer": site.fertilizer, "amir": site.irrigation}
        self._doses = [name for name, table in inputs.items() if table]
        self._plants = site.window is not None
        names = [part for name in self._doses for part in (f"apply_{name}", name)]
        self.names = (*names, *["plant"] * self._plants)
        self.space = spaces.Box(-1, 1, (len(self.names),), np.float32)

    def checked(self, actions: Any, shape: tuple[int, ...]) -> Floats:
        """Return the actions as an array, or refuse them. `shape` is the batch's."""
        try:
            array = np.asarray(actions, np.float32)
        except (TypeError, ValueError):
            array = np.empty(0, np.float32)
        if array.shape != (*shape, len(self.names)):
            raise InputError(
                f"The action must be numbers of shape {(*shape, len(self.names))}, not "
                f"{actions!r:.80}. Make one from amounts with env.unwrapped.action(anfer=27)."
            )
        for value in array.ravel().tolist():
            if not abs(value) <= 1 + ROUNDING:
                raise InputError(f"An action has {value:g}, which is outside {self.space}.")
        return array

    def order(self, action: Sequence[float]) -> Order:
        amounts = {}
        for k, name in enumerate(self._doses):
            if action[2 * k] > THRESHOLD:
                most, _, decimals, power = DOSES[name]
                amounts[name] = round(most * ((action[2 * k + 1] + 1) / 2) ** power, decimals)
        return Order(**amounts, plant=self._plants and action[-1] > THRESHOLD)

    def action(self, order: Order) -> Floats:
        """Return the action that gives this order. Doing nothing is all zeros."""
        numbers: list[float] = []
        for name, (most, unit, decimals, power) in DOSES.items():
            amount = getattr(order, name)
            if not (isinstance(amount, Real) and 0 <= float(amount) <= most):
                raise InputError(f"{name} must be from 0 to {most} {unit}, not {amount!r}.")
            if name in self._doses:
                share = round(float(amount), decimals) / most
                numbers += [1, 2 * math.pow(share, 1 / power) - 1] if share else [0, 0]
            elif amount:
                raise InputError(f"In this mode {name} is not the agent's. Choose the mode 'all'.")
        if order.plant and not self._plants:
            raise InputError("The planting day is not the agent's. Set choose_planting=True.")
        return np.array(numbers + [bool(order.plant)] * self._plants, np.float32)
