"""Draw the whole house, with labels and the robot's paths. Lengths are in cells."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.drawing import LINES
from maple_gym.envs.homegrid import missions, scene
from maple_gym.envs.homegrid.art import INK, MASTER, WHITE, tile
from maple_gym.envs.homegrid.describe import Episode
from maple_gym.envs.homegrid.dynamics import HAND, State
from maple_gym.envs.homegrid.house import BINS, HEIGHT, OBJECTS, WIDTH, position
from maple_gym.envs.homegrid.missions import NONE

CELL = MASTER // 2  # pixels
LANE, LINE_OF_TEXT = 0.2, 0.5
PINK = "#ff2fb3"
SIGNS = {
    "living room": (9, 0.5),
    "kitchen": (4, 11.5),
    "dining room": (10.5, 11.5),
    "stove": (7.5, 5.72),
}


class Path(NamedTuple):
    episode: Episode
    colour: str
    key: str = ""


def draw_last_state(episode: Episode) -> Picture:
    """Draw an episode's last state, and the path that led there."""
    caption = f"{episode.mission}: step {episode.states['steps'][-1]}{', done' * episode.success}"
    return np.array(_panel(episode.states[-1], caption, [Path(episode, LINES[0])], CELL))


def draw_episodes(episodes: Sequence[Episode], labels: Sequence[str]) -> Picture:
    """Draw one house for each start, as it was then, with every path from that start."""
    groups: dict[str, list[Path]] = {}
    for index, (episode, label) in enumerate(zip(episodes, labels, strict=True)):
        path = Path(episode, LINES[index % len(LINES)], f"{label}: {episode.outcome}")
        groups.setdefault(str(episode.states[0]), []).append(path)
    panels = [  # at twice the size and halved, which smooths the lines
        _panel(paths[0].episode.states[0], paths[0].episode.mission, paths, 2 * CELL).reduce(2)
        for paths in groups.values()
    ] or [_labelled_house(CELL)]
    columns, (width, height) = math.ceil(math.sqrt(len(panels))), max(p.size for p in panels)
    sheet = Image.new("RGB", (columns * width, math.ceil(len(panels) / columns) * height), WHITE)
    for index, panel in enumerate(panels):
        sheet.paste(panel, (index % columns * width, index // columns * height))
    return np.array(sheet)


def _panel(state: State, caption: str, paths: Sequence[Path], cell: int) -> Image.Image:
    keyed = [path for path in paths if path.key]
    height = round(cell * (HEIGHT + LINE_OF_TEXT * (len(keyed) + 4 / 3)))
    pen = _Pen(Image.new("RGB", (WIDTH * cell, height), WHITE), cell)
    pen.image.paste(_labelled_house(cell))
    shifts = min(LANE, 0.7 / len(paths)) * (np.arange(len(paths)) - (len(paths) - 1) / 2) + 0.5
    for path, shift in zip(paths, shifts, strict=True):
        pen.path(
            np.array([position(at) for at in path.episode.states["cell"]]) + shift, path.colour
        )
    pen.things(state)
    for column, row in map(position, _named_cells(state)):
        pen.frame(column + 0.5, row + 0.5, 0.53)
    for path, shift in zip(paths, shifts, strict=True):
        for item, at in path.episode.placings if path.key else ():
            x, y = np.add(position(at), shift)
            pen.disc(x, y, 0.27, WHITE, path.colour)
            pen.icon(x, y, OBJECTS[item], 3)
    pen.write(0.2, HEIGHT + 0.35, caption, 0.36)
    for row, path in enumerate(keyed, start=1):
        y = HEIGHT + 0.35 + row * LINE_OF_TEXT
        pen.path(np.array([[0.35, y], [1.35, y]]), path.colour)
        pen.write(1.65, y, path.key)
    return pen.image


def _named_cells(state: State) -> list[int]:
    item, bin = missions.OBJECT[state["mission"]], missions.BIN[state["mission"]]
    cells = [state["where"][item]] if item != NONE and state["where"][item] != HAND else []
    return cells if bin == NONE else [*cells, state["bin_cell"][bin]]


@cache
def _labelled_house(cell: int) -> Image.Image:
    pen = _Pen(Image.fromarray(scene.palette(cell).house), cell)
    for sign, (x, y) in SIGNS.items():
        pen.write(x, y, sign, fill=WHITE, anchor="mm")
    pen.write(8.5, 9, "left chairs", 0.22, anchor="mm", stroke_width=cell // 20, stroke_fill=WHITE)
    rows = 0.4 + 0.52 * np.arange(len(OBJECTS + BINS) + 2)
    for y, name in zip(rows, (*OBJECTS, *BINS, "in the mission", "put down here"), strict=True):
        pen.write(0.95, y, name)
    for y, name in zip(rows, OBJECTS + BINS, strict=False):
        pen.icon(0.5, y, name if name in OBJECTS else f"{name}, pedal", 2)
    pen.frame(0.5, rows[-2], 0.2)
    pen.disc(0.5, rows[-1], 0.2, WHITE, LINES[0])
    return pen.image


class _Pen:
    def __init__(self, image: Image.Image, cell: int) -> None:
        self.image, self._cell, self._draw = image, cell, ImageDraw.Draw(image)

    def things(self, state: State) -> None:
        canvas = np.array(self.image)
        scene.paint(state, scene.palette(self._cell), canvas, 0, 0)
        self.image.frombytes(canvas.data)

    def path(self, points: Floats, colour: str) -> None:
        """Draw a line from a ring to a dot, with an arrowhead on each move."""
        pixels = points * self._cell
        self._draw.line(pixels.ravel().tolist(), colour, self._cell // 11)
        for before, after in pairwise(pixels):
            along = 0.11 * (after - before)
            middle, across = 0.4 * before + 0.6 * after, np.array([-along[1], along[0]])
            corners = [middle + 1.4 * along, middle - along + across, middle - along - across]
            self._draw.polygon(np.ravel(corners).tolist(), colour)
        self.disc(points[-1, 0], points[-1, 1], 0.11, colour, colour)
        self.disc(points[0, 0], points[0, 1], 0.13, WHITE, colour)

    def disc(self, x: float, y: float, radius: float, fill: str, edge: str) -> None:
        self._draw.ellipse(self._square(x, y, radius), fill, edge, self._cell // 15)

    def frame(self, x: float, y: float, radius: float) -> None:
        square = self._square(x, y, radius)
        self._draw.rounded_rectangle(square, self._cell // 9, None, PINK, self._cell // 15)

    def icon(self, x: float, y: float, name: str, smaller: int) -> None:
        sprite = tile(name, self._cell // smaller)
        icon = Image.frombytes("RGBa", sprite.shape[:2], sprite.tobytes()).convert("RGBA")
        left, top, *_ = map(round, self._square(x, y, 0.5 / smaller))
        self.image.paste(icon, (left, top), icon)

    def write(self, x: float, y: float, text: str, height: float = 0.3, **style: Any) -> None:
        style = {"fill": INK, "anchor": "lm", "font": _font(height * self._cell)} | style
        self._draw.text((x * self._cell, y * self._cell), " ".join(text.split()), **style)

    def _square(self, x: float, y: float, radius: float) -> list[float]:
        return [self._cell * edge for edge in (x - radius, y - radius, x + radius, y + radius)]


_font = cache(ImageFont.load_default)
