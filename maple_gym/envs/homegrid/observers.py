"""The four observations, behind one interface."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Records
from maple_gym.core.simulation.compiled import bind
from maple_gym.envs.homegrid import flat, view, words


class Observer(NamedTuple):
    space: spaces.Space[Any]
    observe: Callable[[], Any]  # of all the homes as they are now, in new memory


def observer(name: str, homes: Records) -> Observer:
    if name == "flat":
        return _filling(spaces.Box(-1, 1, (flat.SIZE,), np.float32), flat.observe, homes)
    if name == "view":
        return _filling(spaces.Box(0, 1, (view.SIZE,), np.float32), view.observe, homes)
    if name == "words":
        return Observer(spaces.Text(words.LONGEST, charset=words.LETTERS), words.narrator(homes))
    from maple_gym.envs.homegrid import scene  # loads MiniGrid, and draws every tile

    space = spaces.Box(0, 255, scene.VIEW_SHAPE, np.uint8)
    return _filling(space, scene.observe, homes, scene.palette(scene.VIEW_TILE))


def _filling(space: spaces.Box[Any], kernel: Any, homes: Records, *more: Any) -> Observer:
    shape, dtype = (len(homes), *space.shape), space.dtype
    fill = bind(kernel, homes, *more, later=[np.empty(shape, dtype)])

    def observe() -> Any:
        fill(out := np.empty(shape, dtype))
        return out

    return Observer(space, observe)
