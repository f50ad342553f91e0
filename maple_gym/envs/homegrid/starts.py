"""Convert between a `Start`, which is plain JSON, and a record of `STATE`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from maple_gym.core.arrays import Bools, Records
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.trajectory import Start
from maple_gym.envs.homegrid import house
from maple_gym.envs.homegrid.concepts import DEADLINE
from maple_gym.envs.homegrid.dynamics import HAND, STATE, State
from maple_gym.envs.homegrid.house import BINS, HEIGHT, MOVES, OBJECTS, OPENERS, WIDTH, position
from maple_gym.envs.homegrid.missions import SENTENCES

KEYS = ("mission", "robot", "facing", "objects", "bins", "steps")
_BIN_SPOTS = house.marked("B")


def start_of(state: State) -> Start:
    bins = zip(BINS, state["bin_cell"], state["opener"], state["open"], strict=True)
    return {
        "mission": SENTENCES[state["mission"]],
        "robot": list(position(state["cell"])),
        "facing": MOVES[state["facing"]],
        "objects": {
            name: "hand" if cell == HAND else list(position(cell))
            for name, cell in zip(OBJECTS, state["where"], strict=True)
        },
        "bins": {
            name: {"at": list(position(cell)), "opener": OPENERS[opener], "open": bool(is_open)}
            for name, cell, opener, is_open in bins
        },
        "steps": int(state["steps"]),
    }


def state_at(start: Mapping[str, Any]) -> Records:
    """Check a start, and return it as an array of one record. Only `steps` may be left out."""
    mission, robot, facing, objects, bins, steps = _values("start", {"steps": 0, **start}, KEYS)
    if not isinstance(steps, Integral) or not 0 <= int(steps) <= DEADLINE:
        raise InputError(f"steps must be a whole number from 0 to {DEADLINE}, not {steps!r}.")
    states = np.zeros(1, STATE)
    state = states[0]
    state["mission"], state["steps"] = _choice("mission", mission, SENTENCES), steps
    state["cell"] = _cell("robot", robot, house.WALKABLE)
    state["facing"] = _choice("facing", facing, MOVES)
    state["where"] = [
        HAND if isinstance(at, str) and at == "hand" else _cell(name, at, house.PLACE | _BIN_SPOTS)
        for name, at in zip(OBJECTS, _values("objects", objects, OBJECTS), strict=True)
    ]
    for index, (name, bin) in enumerate(zip(BINS, _values("bins", bins, BINS), strict=True)):
        at, opener, is_open = _values(name, bin, ("at", "opener", "open"))
        if is_open not in (True, False):
            raise InputError(f"The {name}'s 'open' must be True or False, not {is_open!r}.")
        state["bin_cell"][index], state["open"][index] = _cell(name, at, _BIN_SPOTS), is_open
        state["opener"][index] = _choice("opener", opener, OPENERS)
    if state["where"].tolist().count(HAND) > 1:
        raise InputError("The robot has one hand, and the start puts several objects in it.")
    if len(set(state["bin_cell"].tolist())) < len(BINS):
        raise InputError("The start puts two bins on one cell.")
    return states


def _values(name: str, given: Any, keys: Sequence[str]) -> list[Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"The {name} must be a mapping of {', '.join(keys)}, not {given!r}.")
    for key in given:
        check_choice(f"key of the {name}", key, keys)
    if missing := [key for key in keys if key not in given]:
        raise InputError(f"Missing from the {name}: {', '.join(missing)}.")
    return [given[key] for key in keys]


def _choice(kind: str, value: Any, known: tuple[str, ...]) -> int:
    check_choice(kind, value, known)
    return known.index(value)


def _cell(name: str, at: Any, allowed: Bools) -> int:
    match at:
        case [x, y] if x in range(WIDTH) and y in range(HEIGHT) and allowed[int(y * WIDTH + x)]:
            return int(y * WIDTH + x)
    example = list(position(int(allowed.argmax())))
    raise InputError(f"The {name} cannot be at {at!r}. Give a cell for it, such as {example}.")
