"""Plot each metric against the number of questions asked."""

from itertools import cycle
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, ScalarFormatter

from maple_gym.core.drawing import LINES
from maple_gym.workflows.study.output.summary import Section
from maple_gym.workflows.study.runs import METRICS, SHARES

COLUMNS = 3
MARKERS, DASHES = "osD^vPX", ("-", "--", ":", "-.")
MAX_LINEAR_BUDGET = 60  # beyond it, the axis is logarithmic


def plot_curves(section: Section) -> Figure:
    """Plot a panel for each metric. A failed budget leaves a gap, and the legend says so."""
    metrics, curves = section.metrics, section.curves
    rows, legend_rows = ceil(len(metrics) / COLUMNS), ceil(len(curves) / 4)
    figure = Figure(figsize=(10, 2.7 * rows + 0.25 * legend_rows + 0.2), layout="constrained")
    figure.get_layout_engine().set(hspace=0.08)  # type: ignore[union-attr, call-arg]
    panels = {name: figure.add_subplot(rows, COLUMNS, k) for k, name in enumerate(metrics, 1)}
    handles = []
    for k, (cells, colour, marker) in enumerate(zip(curves.values(), cycle(LINES), cycle(MARKERS))):
        dash = DASHES[k // len(LINES) % len(DASHES)]
        style = {"color": colour, "marker": marker, "linestyle": dash, "markersize": 4}
        handles.append(Line2D([], [], **style))  # type: ignore[arg-type]
        budgets = [cell.questions for cell in cells]
        for name, axes in panels.items():
            mean, low, high = np.transpose([c.statistics.get(name, [np.nan] * 3) for c in cells])
            axes.plot(budgets, mean, linewidth=1.4, **style)  # type: ignore[arg-type]
            if len(cells) == 1:
                axes.vlines(budgets, low, high, color=colour, alpha=0.5)
            axes.fill_between(budgets, low, high, color=colour, alpha=0.13, linewidth=0)

    budgets = sorted({cell.questions for cell in section.cells})
    for name, axes in panels.items():
        axes.set(title=METRICS[name], xlabel="questions")
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if budgets[-1] > MAX_LINEAR_BUDGET:
            axes.set_xscale("symlog", linthresh=5, linscale=0.5)
            axes.set_xticks(budgets[:: ceil(len(budgets) / 7)])
            axes.xaxis.set_major_formatter(ScalarFormatter())
            axes.xaxis.set_minor_locator(NullLocator())
        if name in SHARES:
            low, high = axes.get_ylim()
            axes.set_ylim(max(min(low, 0.95), -0.02), min(high, 1 + (1 - min(low, 0.95)) / 25))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    labels = [name + " (failed)" * any(c.failed for c in cells) for name, cells in curves.items()]
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
