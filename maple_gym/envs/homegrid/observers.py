"""The four observations, behind one interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Records
from maple_gym.core.simulation.compiled import bind
from maple_gym.envs.homegrid import flat, view, words

# A space, and a function that observes all the states as they are now, into a new array.
Observer = tuple[spaces.Space[Any], Callable[[], Any]]


def observer(name: str, states: Records) -> Observer:
    if name == "flat":
        return _array_observer(spaces.Box(-1, 1, (flat.SIZE,), np.float32), flat.observe, states)
    if name == "view":
        return _array_observer(spaces.Box(0, 1, (view.SIZE,), np.float32), view.observe, states)
    if name == "words":
        return spaces.Text(words.LONGEST, charset=words.LETTERS), words.text_observer(states)
    from maple_gym.envs.homegrid import scene  # loads MiniGrid, and draws every tile

    space = spaces.Box(0, 255, scene.VIEW_SHAPE, np.uint8)
    return _array_observer(space, scene.observe, states, scene.palette(scene.VIEW_TILE))


def _array_observer(space: spaces.Box[Any], kernel: Any, states: Records, *more: Any) -> Observer:
    shape, dtype = (len(states), *space.shape), space.dtype
    fill = bind(kernel, states, *more, later=[np.empty(shape, dtype)])

    def observe() -> Any:
        fill(out := np.empty(shape, dtype))
        return out

    return space, observe
