"""Convert between a `Start`, which is plain JSON, and a record of `MACHINE`."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from maple_gym.core.arrays import Records
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.trajectory import Start
from maple_gym.envs.maintenance.dynamics import MACHINE
from maple_gym.envs.maintenance.machine import FAILED, STEPS

FIELDS = {"luck": "stream", "state": "state", "steps": "steps"}
LARGEST = {"luck": 2**64 - 1, "state": FAILED, "steps": STEPS}


def checked(start: Mapping[str, Any]) -> dict[str, int]:
    """Check a start, and return its values under the names of the machine's fields."""
    for key, value in start.items():
        check_choice("reset option", key, FIELDS)
        if not (isinstance(value, Integral) and 0 <= int(value) <= LARGEST[key]):
            raise InputError(
                f"{key} must be a whole number from 0 to {LARGEST[key]}, not {value!r}."
            )
    return {FIELDS[key]: int(value) for key, value in start.items()}


def machine_at(start: Start) -> Records:
    machine = np.zeros(1, MACHINE)
    for field, value in checked(start).items():
        machine[field] = value
    return machine


def start_of(machine: Any) -> Start:
    return {key: int(machine[field]) for key, field in FIELDS.items()}
