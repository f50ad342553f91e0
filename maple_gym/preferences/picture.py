"""Charts of a posterior over weights."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maple_gym.core.arrays import Picture
from maple_gym.core.capabilities import Drawable, supports
from maple_gym.core.concept import named
from maple_gym.core.drawing import pixels_of
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.inference.posterior import Posterior

BLUE, ORANGE, GREY, RED = "#0072b2", "#e69f00", "#999999", "#d55e00"
ROW_INCHES = 0.32


def weights_chart(belief: Posterior, true: Mapping[str, float] | None = None) -> Figure:
    figure = Figure(figsize=(8, 1 + ROW_INCHES * len(belief.concepts)), layout="constrained")
    _draw_weights(figure.subplots(), belief, true)
    return figure


def draw_explanation(belief: Posterior, query: Query, gains: Mapping[str, float]) -> Picture:
    """Draw the weights, what each concept `gains` for the query's first side, and both sides."""
    task, pair = query.first.task, [query.first, query.second]
    scene = task.draw(pair, ["A", "B"]) if supports(task, Drawable) else None
    heights = [1.3 + ROW_INCHES * len(belief.concepts)]
    heights += [] if scene is None else [min(11 * len(scene) / len(scene[0]), 6.5)]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    left, right = figure.add_subfigure(grid[0]).subplots(1, 2)
    _draw_weights(left, belief, None)
    left.set_title("What it believes")
    _draw_gains(right, gains)
    if scene is not None:
        axes = figure.add_subfigure(grid[1]).subplots()
        axes.imshow(scene)
        axes.set_axis_off()
    return pixels_of(figure)


def _draw_weights(axes: Axes, belief: Posterior, true: Mapping[str, float] | None) -> None:
    weights, intervals = named(belief.weights, belief.concepts), belief.intervals(0.9)
    concepts = sorted(belief.concepts, key=lambda concept: weights[concept.name])
    names, rows = [concept.name for concept in concepts], range(len(concepts))
    low, high = np.transpose([intervals[name] for name in names])
    colours = [GREY if concept.constant else BLUE for concept in concepts]
    axes.hlines(rows, low, high, colors=colours, linewidth=7, alpha=0.3, label="90% interval")
    axes.scatter([weights[name] for name in names], rows, c=colours, label="learned")
    if true is not None:
        axes.scatter([true[name] for name in names], rows, c=RED, marker="x", label="true")
    labels = [concept.label + " (fixed here)" * concept.constant for concept in concepts]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set(xlabel="weight", ylim=(-0.6, len(concepts) - 0.4))
    axes.legend(loc="lower right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_gains(axes: Axes, by_label: Mapping[str, float]) -> None:
    gains, rows = list(by_label.values()), range(len(by_label))
    axes.barh(rows, gains, color=[BLUE if gain > 0 else ORANGE for gain in gains])
    axes.set_yticks(rows, list(by_label), parse_math=False)
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(title="Why it prefers A", xlabel="← for B      weight × difference      for A →")
    axes.spines[["top", "right"]].set_visible(False)
