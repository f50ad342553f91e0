"""Every tile of the house, drawn with MiniGrid's rendering tools. A tile is the unit square."""

import math
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
from minigrid.utils import rendering
from PIL import ImageColor

from maple_gym.core.arrays import Bools, Floats, Picture
from maple_gym.envs.homegrid.house import BINS, MOVES, OPENERS

Region = Callable[[Floats, Floats], Bools]  # whether each point (x, y) is in it
Drawing = list[tuple[Region, str]]  # later shapes cover earlier ones
MASTER = 96  # pixels; other sizes are averaged down from it

INK, WHITE, STEEL, FLAME = "#26282b", "#ffffff", "#b4bcc4", "#f0562b"
OAK, WALNUT, TEAL, DEEP_TEAL = "#c08a4e", "#6e4523", "#5fa39b", "#3c7a73"
LEAF, CLAY = "#3f9142", "#b5573a"


def box(left: float, top: float, right: float, bottom: float, colour: str) -> Drawing:
    """Return a rectangle that tests whole arrays. MiniGrid's tests one point at a time."""
    return [(lambda x, y: (left <= x) & (x <= right) & (top <= y) & (y <= bottom), colour)]


def disc(x: float, y: float, radius: float, colour: str) -> Drawing:
    return [(rendering.point_in_circle(x, y, radius), colour)]


def turned(drawing: Drawing, degrees: float) -> Drawing:
    """Rotate a drawing clockwise about the tile's centre."""
    angle = math.radians(degrees)
    return [(rendering.rotate_fn(region, 0.5, 0.5, angle), colour) for region, colour in drawing]


def mirrored(drawing: Drawing) -> Drawing:
    def flipped(region: Region) -> Region:
        return lambda x, y: region(1 - x, y)

    return [(flipped(region), colour) for region, colour in drawing]


def framed(left: float, top: float, right: float, bottom: float, fill: str, edge: str) -> Drawing:
    inside = box(left + 0.04, top + 0.04, right - 0.04, bottom - 0.04, fill)
    return box(left, top, right, bottom, edge) + inside


def ringed(x: float, y: float, radius: float, fill: str, edge: str) -> Drawing:
    return disc(x, y, radius, edge) + disc(x, y, radius - 0.05, fill)


def joined(drawings: Iterable[Drawing]) -> Drawing:
    return [shape for drawing in drawings for shape in drawing]


def _bin(colour: str, opener: str | None) -> Drawing:
    """Draw a bin from the front. A closed one shows how it opens: a pedal, a handle or a knob."""
    body = framed(0.2, 0.3, 0.8, 0.94, colour, INK)
    ribs = joined(box(x, 0.46, x + 0.04, 0.84, "#ffffff") for x in (0.34, 0.48, 0.62))
    if opener is None:
        lid = turned(framed(0.25, 0.03, 0.9, 0.17, colour, INK), -18)
        return body + ribs + box(0.2, 0.28, 0.8, 0.4, INK) + lid
    parts = {
        "pedal": framed(0.34, 0.82, 0.66, 1, "#ffd23f", INK),
        "grasp": framed(0.28, 0.5, 0.72, 0.68, "#ffd23f", INK),
        "lift": ringed(0.5, 0.13, 0.12, "#ffd23f", INK),
    }
    return body + ribs + framed(0.14, 0.2, 0.86, 0.36, colour, INK) + parts[opener]


def _robot(look_x: float, look_y: float) -> Drawing:
    """Draw the robot, with its eyes and its gripper on the side that it faces."""
    x, y = 0.5 + 0.36 * look_x, 0.5 + 0.36 * look_y
    eyes = joined(
        ringed(0.5 + 0.06 * look_x + side, 0.45 + 0.06 * look_y, 0.1, "#7df9ff", INK)
        for side in (-0.11, 0.11)
    )
    mouth = box(0.4, 0.62, 0.6, 0.66, INK)
    head = framed(0.18, 0.2, 0.82, 0.8, "#eef1f5", INK)
    return ringed(x, y, 0.14, "#ffd23f", INK) + head + eyes + mouth


_CHAIR = (  # from the side, facing right
    framed(0.2, 0.06, 0.36, 0.96, OAK, WALNUT)
    + framed(0.7, 0.6, 0.86, 0.96, OAK, WALNUT)
    + framed(0.2, 0.5, 0.86, 0.68, OAK, WALNUT)
    + box(0.36, 0.42, 0.84, 0.52, "#b8323a")
)
_BURNERS = joined(
    ringed(x, y, 0.15, INK, FLAME) + disc(x, y, 0.05, FLAME)
    for x in (0.29, 0.71)
    for y in (0.23, 0.57)
)
_LEAVES = joined(
    disc(x, y, 0.18, LEAF) for x, y in ((0.3, 0.42), (0.7, 0.42), (0.5, 0.22), (0.5, 0.45))
)
_ARROW = box(0.15, 0.45, 0.8, 0.55, INK) + turned(
    box(0.66, 0.3, 0.76, 0.76, INK) + box(0.3, 0.66, 0.76, 0.76, INK), -45
)
_BIN_COLOURS = ("#2f7fd1", "#6f767d", "#6a9a2d")
_LOOKS = ((-1, 0), (1, 0), (0, -1), (0, 1))

DRAWINGS: dict[str, Drawing] = {
    "tile": box(0, 0, 1, 1, "#d3dde1") + box(0.02, 0.02, 0.98, 0.98, "#edf3f5"),
    "carpet": box(0, 0, 1, 1, "#dcd3e3") + box(0.02, 0.02, 0.98, 0.98, "#e7e0ed"),
    "wood": box(0, 0, 1, 1, "#e2cba6") + box(0.02, 0.02, 0.98, 0.98, "#f1dfc0"),
    "wall": box(0, 0, 1, 1, "#4a4f57"),
    "stove": framed(0.02, 0.02, 0.98, 0.98, STEEL, INK)
    + box(0.08, 0.06, 0.92, 0.75, INK)
    + _BURNERS
    + joined(disc(x, 0.85, 0.05, INK) for x in (0.2, 0.4, 0.6, 0.8)),
    "fridge": framed(0.14, 0.02, 0.86, 0.98, WHITE, "#66707a")
    + box(0.14, 0.36, 0.86, 0.4, "#66707a")
    + box(0.7, 0.14, 0.76, 0.3, INK)
    + box(0.7, 0.46, 0.76, 0.72, INK),
    "cupboard": framed(0.02, 0.04, 0.52, 0.96, OAK, WALNUT)
    + framed(0.48, 0.04, 0.98, 0.96, OAK, WALNUT)
    + disc(0.39, 0.5, 0.045, INK)
    + disc(0.61, 0.5, 0.045, INK),
    "countertop": box(0, 0.06, 1, 0.94, "#7d8790") + box(0, 0.1, 1, 0.8, "#aeb7bf"),
    "left chair": _CHAIR,
    "right chair": mirrored(_CHAIR),
    "table": box(0, 0, 1, 1, WALNUT) + box(0.05, 0, 0.95, 1, "#9a6534"),
    "sofa": box(0, 0.08, 1, 0.92, DEEP_TEAL) + box(0.04, 0.36, 0.96, 0.86, TEAL),
    "rug": box(0, 0.14, 1, 0.86, "#a8475a")
    + box(0, 0.22, 1, 0.78, "#cf7d88")
    + turned(box(0.36, 0.36, 0.64, 0.64, "#f4dfb8"), 45),
    "coffee table": ringed(0.5, 0.5, 0.44, OAK, WALNUT),
    "cabinet": joined(
        framed(0.08, top, 0.92, top + 0.33, "#9a6534", WALNUT) + disc(0.5, top + 0.16, 0.045, INK)
        for top in (0.04, 0.33, 0.62)
    ),
    "plant": _LEAVES + box(0.34, 0.62, 0.66, 0.95, CLAY) + box(0.28, 0.58, 0.72, 0.69, CLAY),
    "bottle": framed(0.41, 0.1, 0.59, 0.42, "#4fc3f7", INK)
    + framed(0.3, 0.34, 0.7, 0.92, "#4fc3f7", INK)
    + box(0.34, 0.55, 0.66, 0.72, WHITE),
    "fruit": ringed(0.5, 0.56, 0.33, "#e8333a", INK)
    + box(0.47, 0.12, 0.53, 0.34, INK)
    + disc(0.64, 0.18, 0.1, LEAF),
    "papers": framed(0.32, 0.12, 0.82, 0.76, "#fff6c9", INK)
    + framed(0.2, 0.24, 0.7, 0.9, "#fff6c9", INK)
    + joined(box(0.3, y, 0.6, y + 0.04, INK) for y in (0.4, 0.54, 0.68)),
    "plates": ringed(0.5, 0.5, 0.38, WHITE, INK) + ringed(0.5, 0.5, 0.22, WHITE, "#3b6fd4"),
    "find": turned(box(0.45, 0.55, 0.55, 1, INK), -45) + ringed(0.42, 0.42, 0.26, "#cdeefe", INK),
    "get": turned(_ARROW, -90),
    "put": turned(_ARROW, 90),
    "move": _ARROW,
    "open": ringed(0.28, 0.5, 0.18, WHITE, INK)
    + box(0.44, 0.46, 0.9, 0.54, INK)
    + box(0.76, 0.5, 0.84, 0.7, INK),
    **{
        f"{name}, {opener or 'open'}": _bin(colour, opener)
        for name, colour in zip(BINS, _BIN_COLOURS, strict=True)
        for opener in (*OPENERS, None)
    },
    **{f"robot, {move}": _robot(*look) for move, look in zip(MOVES, _LOOKS, strict=True)},
}


@cache
def tile(name: str, size: int) -> Picture:
    """Return a tile as (size, size, 4) RGBA, with premultiplied alpha."""
    blocks = _master(name).reshape(size, MASTER // size, size, MASTER // size, 4)
    return blocks.mean(axis=(1, 3)).round().astype(np.uint8)


@cache
def _master(name: str) -> Picture:
    picture = np.zeros((MASTER, MASTER, 4), np.uint8)
    y, x = (np.indices((MASTER, MASTER)) + 0.5) / MASTER
    for region, colour in DRAWINGS[name]:
        picture[region(x, y)] = ImageColor.getcolor(colour, "RGBA")
    return picture
