"""The report's learning curve."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from maple_gym.core.drawing import LINES


def curve_chart(points: Sequence[Sequence[float]], has_goal: bool) -> Figure:
    steps, returns, successes = np.reshape(points, (-1, 3)).T
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, values, label in ((left, returns, "mean return"), (right, successes, "success")):
        axes.plot(steps, values, color=LINES[0])
        axes.set(xlabel="steps", ylabel=label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    right.set_visible(has_goal)
    return figure
