"""The report's charts."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from maple_gym.preferences.learner import Maple

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#999999"


def weights_chart(learner: Maple, true: Mapping[str, float] | None) -> Figure:
    weights, intervals = learner.weights, learner.intervals()
    concepts = sorted(learner.concepts, key=lambda concept: weights[concept.name])
    names, rows = [concept.name for concept in concepts], range(len(concepts))
    figure = Figure(figsize=(8, 1 + 0.32 * len(concepts)), layout="constrained")
    axes = figure.subplots()
    low, high = np.transpose([intervals[name] for name in names])
    colours = [GREY if concept.constant else BLUE for concept in concepts]
    axes.hlines(rows, low, high, colors=colours, linewidth=7, alpha=0.3, label="90% interval")
    axes.scatter([weights[name] for name in names], rows, c=colours, label="learned")
    if true is not None:
        axes.scatter([true[name] for name in names], rows, c=ORANGE, marker="x", label="true")
    labels = [concept.label + " (fixed here)" * concept.constant for concept in concepts]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set(xlabel="weight", ylim=(-0.6, len(concepts) - 0.4))
    axes.legend(loc="lower right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def curve_chart(points: Sequence[tuple[int, float, float]], has_goal: bool) -> Figure:
    steps, returns, successes = np.reshape(points, (-1, 3)).T
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, values, label in ((left, returns, "mean return"), (right, successes, "success")):
        axes.plot(steps, values, color=BLUE)
        axes.set(xlabel="steps", ylabel=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    right.set_visible(has_goal)
    return figure
