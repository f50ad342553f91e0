"""The numbers of the 3×3 view, as words."""

import string
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import compress

import numpy as np

from maple_gym.core.arrays import Records
from maple_gym.core.simulation.compiled import bind
from maple_gym.envs.homegrid import view
from maple_gym.envs.homegrid.concepts import DEADLINE
from maple_gym.envs.homegrid.house import BINS, FIXTURES, FLOORING, MOVES, OBJECTS, OPENERS
from maple_gym.envs.homegrid.missions import SENTENCES

LONGEST, LETTERS = 1000, string.ascii_letters + string.digits + " .,:\n"
BEARINGS = (
    *("Up left", "Up", "Up right"),
    *("Left", "Here", "Right"),
    *("Down left", "Down", "Down right"),
)


def text_observer(states: Records) -> Callable[[], tuple[str, ...]]:
    """Return a function that describes what each robot sees now."""
    flags = np.empty((len(states), view.SIZE), np.bool_)
    look, missions, steps = bind(view.observe, states, flags), states["mission"], states["steps"]
    starts = range(0, flags.size, view.SIZE)

    def observe() -> tuple[str, ...]:
        look()
        obs, texts = flags.tobytes(), []
        for row, at in enumerate(starts):
            heading = _heading(missions.item(row), steps.item(row))
            texts.append(heading + _scene(obs[at : at + view.KIND]))
        return tuple(texts)

    return observe


@cache
def _heading(mission: int, steps: int) -> str:
    return f"Mission: {SENTENCES[mission]}. Steps left: {DEADLINE - steps}.\n"


@lru_cache(maxsize=2**14)
def _scene(flags: bytes) -> str:
    facing, holding = _named(MOVES, flags, view.FACING), _named(OBJECTS, flags, view.HOLDING)
    cells = (flags[at : at + view.CELL_SIZE] for at in range(0, view.ROBOT, view.CELL_SIZE))
    lines = "".join(map(_line, BEARINGS, cells))
    return f"Facing: {facing}. Holding: {holding or 'nothing'}.{lines}"


@cache
def _line(bearing: str, flags: bytes) -> str:
    flooring, objects = _named(FLOORING, flags, view.FLOOR), _named(OBJECTS, flags, view.OBJECT)
    bin, opener = _named(BINS, flags, view.BIN), _named(OPENERS, flags, view.SHUT)
    if opener:
        words = f"closed {bin} on {flooring}, {opener} to open"
    elif bin:
        words = f"{objects}{' in ' * bool(objects)}open {bin} on {flooring}"
    else:
        fixture = _named(tuple(FIXTURES.values()), flags, view.FIXTURE)
        words = " on ".join(filter(None, [objects, fixture, flooring]))
    return f"\n{bearing}: {words}."


def _named(names: tuple[str, ...], flags: bytes, first: int) -> str:
    return " and ".join(compress(names, flags[first:]))
