"""Routes on a map drawn from its own data, with no tile server."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from shapely.plotting import patch_from_polygon

from maple_gym.core.arrays import Floats, Ints, Picture
from maple_gym.core.drawing import LINES, pixels_of
from maple_gym.envs.routing.maps.geometry import Box, metres_per_degree
from maple_gym.envs.routing.maps.roadmap import RoadMap
from maple_gym.envs.routing.route import Route

INCHES, KEY_ROW_INCHES, DPI = 7, 0.2, 120
LAND, GREEN, WATER, ROAD, MAJOR_ROAD = "#f6f4ef", "#cfe5c0", "#b9d8ee", "#cfcbc3", "#aaa498"
INK = "#222222"
# Each line is narrower than the last, so shared stretches show them all.
WIDTHS = (7.0, 3.6, 1.6)
DASHES = ("solid", "solid", (0, (2.5, 1.5)))
HALO = [withStroke(linewidth=3, foreground="white")]


def draw_routes(road_map: RoadMap, routes: Sequence[Route], labels: Sequence[str]) -> Picture:
    """Draw the routes on the part of the map around them. With no routes, draw the whole map."""
    key_inches = KEY_ROW_INCHES * (max(len(routes), 3) + 1)  # below the map, to cover nothing
    figure = Figure(figsize=(INCHES, INCHES + key_inches), dpi=DPI)
    below = key_inches / (INCHES + key_inches)
    axes = figure.add_axes((0, below, 1, 1 - below), facecolor=LAND, xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    nodes = [node for route in routes for node in (*route.nodes, route.destination)]
    view, width_m = _square_around(road_map.lonlat[nodes] if nodes else road_map.lonlat)
    _draw_scenery(axes, road_map.green, view, GREEN)
    _draw_scenery(axes, road_map.water, view, WATER)
    _draw_roads(axes, road_map, view, width_m)
    for index, (route, name) in enumerate(zip(routes, labels, strict=True)):
        axes.plot(
            *route.lonlat.T,
            color=LINES[index % len(LINES)],
            linewidth=WIDTHS[min(index, 2)],
            linestyle=DASHES[min(index, 2)],
            solid_capstyle="round",
            label=f"{name}: {route.duration_s / 60:.1f} min, {route.length_m / 1000:.2f} km",
        )
    _mark(axes, road_map.fuel[view.contains(road_map.fuel)], "s", "#d55e00", "fuel")
    _mark(axes, road_map.charging[view.contains(road_map.charging)], "P", "#009e73", "charging")
    _mark(axes, road_map.lonlat[[route.origin for route in routes]], "o", "white", "start", 12)
    ends = road_map.lonlat[[route.destination for route in routes]]
    _mark(axes, ends, "*", "white", "destination", 20)
    _draw_key(figure, axes.get_legend_handles_labels()[0], len(routes))
    _draw_footer(axes, width_m)
    axes.set(xlim=(view.west, view.east), ylim=(view.south, view.north))
    return pixels_of(figure)


def draw_overview(road_map: RoadMap) -> tuple[Picture, Box]:
    """Draw the whole map with no key, and return the box of the picture's edges with it."""
    return draw_routes(road_map, [], [])[: INCHES * DPI], _square_around(road_map.lonlat)[0]


def _square_around(lonlat: Floats) -> tuple[Box, float]:
    centre = (lonlat.min(axis=0) + lonlat.max(axis=0)) / 2
    width_m = 1.3 * float((np.ptp(lonlat, axis=0) * metres_per_degree(centre[1])).max()) + 200
    return Box.around(centre[None]).padded(width_m / 2), width_m


def _draw_scenery(axes: Axes, wkb: Ints, view: Box, colour: str) -> None:
    shapes = shapely.get_parts(shapely.from_wkb(wkb.tobytes()))
    lines, in_view = [], shapely.intersects(shapely.envelope(shapes), shapely.box(*view))
    for part in shapely.get_parts(shapes[in_view]):
        if part.area > 0:
            axes.add_artist(patch_from_polygon(part, facecolor=colour, linewidth=0))
        else:
            lines.append(shapely.get_coordinates(part))
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=2.5, zorder=1))


def _draw_roads(axes: Axes, road_map: RoadMap, view: Box, width_m: float) -> None:
    segments = road_map.segments
    near = view.padded(width_m / 2).contains(road_map.lonlat)
    once = segments.twin < np.arange(len(segments.twin))
    shown = once & (near[segments.tail] | near[segments.head])
    major = road_map.ways.major[segments.way]
    zoom = float(np.clip(2000 / width_m, 0.2, 1.3))
    for which, colour, width in ((~major, ROAD, 1.6), (major, MAJOR_ROAD, 2.6)):
        tail, head = (road_map.lonlat[end[shown & which]] for end in segments[:2])
        # One line with gaps draws far faster than as many lines as segments.
        line = np.stack([tail, head, np.full_like(tail, np.nan)], axis=1).reshape(-1, 2)
        axes.plot(*line.T, color=colour, linewidth=width * zoom, solid_capstyle="round")


def _mark(
    axes: Axes, lonlat: Floats, marker: str, colour: str, label: str, size: float = 9
) -> None:
    if len(lonlat):
        axes.plot(*lonlat.T, marker, mfc=colour, mec=INK, mew=1.2, markersize=size, label=label)


def _draw_key(figure: Figure, lines: list[Any], routes: int) -> None:
    keys: Any = [(lines[:routes], "lower left", 1), (lines[routes:], "lower right", 2)]
    for some, corner, columns in keys:
        if some:
            key = figure.legend(
                handles=some, loc=corner, ncols=columns, frameon=False, markerscale=0.7
            )
            for text in key.get_texts():
                text.set_parse_math(False)


def _draw_footer(axes: Axes, width_m: float) -> None:
    power = 10 ** np.floor(np.log10(width_m / 4))
    bar_m = max(step * power for step in (1, 2, 5) if step * power <= width_m / 4)
    length = f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m"
    frame = axes.transAxes
    axes.plot([0.02, 0.02 + bar_m / width_m], [0.015] * 2, color=INK, linewidth=2, transform=frame)
    axes.text(0.02, 0.025, length, size=9, transform=frame, path_effects=HALO)
    credit = "© OpenStreetMap contributors"
    axes.text(0.99, 0.01, credit, size=8, ha="right", transform=frame, path_effects=HALO)
