"""A state of the house as pixels, for pictures and for the pixel observation alike."""

from functools import cache
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Picture, Records
from maple_gym.core.simulation.compiled import kernel, leaf_kernel
from maple_gym.envs.homegrid import house, missions
from maple_gym.envs.homegrid.art import tile
from maple_gym.envs.homegrid.concepts import DEADLINE
from maple_gym.envs.homegrid.dynamics import HAND, State, is_shut
from maple_gym.envs.homegrid.house import BINS, CELLS, HEIGHT, MOVES, OBJECTS, OPENERS, WIDTH
from maple_gym.envs.homegrid.missions import KINDS, NONE

VIEW, VIEW_TILE = 3, 32  # cells across; pixels a cell
VIEW_SHAPE = ((VIEW + 1) * VIEW_TILE, VIEW * VIEW_TILE, 3)  # the last row of tiles is the mission
LOOKS = (*OPENERS, "open")  # of a bin


class Palette(NamedTuple):
    """The empty house as RGB, and sets of sprites that are each (tiles, size, size, 4)."""

    house: Picture
    bins: Picture
    robots: Picture
    objects: Picture  # of half the size, so that a cell has room for all four
    kinds: Picture
    floors: Picture


@cache
def palette(size: int) -> Palette:
    image = np.full((HEIGHT * size, WIDTH * size, 3), 255, np.uint8)
    for cell in range(CELLS):
        x, y = house.position(cell)
        flooring = house.FLOORING[house.ROOM[cell]] if house.ROOM[cell] != NONE else None
        for name in filter(None, [flooring, house.FIXTURES.get(house.MARKS[cell])]):
            stamp(image, tile(name, size), x * size, y * size)
    return Palette(
        image,
        bins=np.array([tile(f"{name}, {look}", size) for name in BINS for look in LOOKS]),
        robots=np.array([tile(f"robot, {move}", size) for move in MOVES]),
        objects=np.array([tile(name, size // 2) for name in OBJECTS]),
        kinds=np.array([tile(kind, size) for kind in KINDS]),
        floors=np.array([tile(flooring, size) for flooring in house.FLOORING]),
    )


@leaf_kernel
def paint(state: State, tiles: Palette, canvas: Picture, left: int, top: int) -> None:
    """Add all that can move to a canvas whose first cell is (left, top)."""
    size = tiles.bins.shape[1]
    for bin in range(len(BINS)):
        look = len(OPENERS) if state.open[bin] else state.opener[bin]
        x, y = _corner(state.bin_cell[bin], left, top, size)
        stamp(canvas, tiles.bins[bin * len(LOOKS) + look], x, y)
    robot_x, robot_y = _corner(state.cell, left, top, size)
    stamp(canvas, tiles.robots[state.facing], robot_x, robot_y)
    for item in range(len(OBJECTS)):
        if state.where[item] == HAND:
            stamp(canvas, tiles.objects[item], robot_x + size // 4, robot_y + size // 2)
        elif not is_shut(state, state.where[item]):
            x, y = _corner(state.where[item], left, top, size)
            stamp(canvas, tiles.objects[item], x + item % 2 * size // 2, y + item // 2 * size // 2)


@kernel
def observe(states: Records, tiles: Palette, out: Picture) -> None:
    side = VIEW * VIEW_TILE
    for row in range(len(states)):
        state = states[row]
        left, top = state.cell % WIDTH - VIEW // 2, state.cell // WIDTH - VIEW // 2
        for y in range(side):
            line, source = out[row, y].ravel(), tiles.house[top * VIEW_TILE + y].ravel()
            _copy(source[3 * left * VIEW_TILE :], line)
        paint(state, tiles, out[row, :side], left, top)
        _paint_mission(state, tiles, out[row, side:])


@leaf_kernel
def stamp(canvas: Picture, sprite: Picture, left: int, top: int) -> None:
    """Blend a sprite onto the canvas. It lies within one cell, so it is never partly off."""
    if not (0 <= left < canvas.shape[1] and 0 <= top < canvas.shape[0]):
        return
    for y in range(len(sprite)):
        for x in range(len(sprite)):
            clear = 255 - sprite[y, x, 3]
            if clear < 255:
                pixel = canvas[top + y, left + x]
                for channel in range(3):
                    pixel[channel] = sprite[y, x, channel] + pixel[channel] * clear // 255


@leaf_kernel
def _paint_mission(state: State, tiles: Palette, strip: Picture) -> None:
    """Paint the mission's kind, object, and bin or room, under a bar of the time that is left."""
    strip[:] = 255
    item, bin = missions.OBJECT[state.mission], missions.BIN[state.mission]
    stamp(strip, tiles.kinds[missions.KIND[state.mission]], 0, 0)
    if item != NONE:
        stamp(strip, tiles.objects[item], VIEW_TILE + VIEW_TILE // 4, VIEW_TILE // 4)
    if bin != NONE:
        stamp(strip, tiles.bins[bin * len(LOOKS) + len(OPENERS)], 2 * VIEW_TILE, 0)
    if missions.GOAL_ROOM[state.mission] != NONE:
        stamp(strip, tiles.floors[missions.GOAL_ROOM[state.mission]], 2 * VIEW_TILE, 0)
    for step in range(DEADLINE - state.steps):
        strip[step % 2, step // 2] = 0


@leaf_kernel
def _copy(source: Picture, target: Picture) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@leaf_kernel
def _corner(cell: int, left: int, top: int, size: int) -> tuple[int, int]:
    return (cell % WIDTH - left) * size, (cell // WIDTH - top) * size
