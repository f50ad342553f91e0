"""Draw estimated dynamics: each action's kernel, and which histories were trusted."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.drawing import LINES, pixels_of
from maple_gym.hints.problem import Problem

COLUMNS = 2
LABELLED_STATES, LABELLED_HISTORIES = 8, 60
Trust = Mapping[str, float]  # by the history's name


def draw_dynamics(
    problem: Problem, kernels: Floats, policy: Mapping[str, str], trust: Trust, priors: Floats
) -> Picture:
    """Draw `kernels`, which stacks the mean and its interval's ends, with NaN in unknown rows."""
    rows = -(-len(problem.actions) // COLUMNS)
    figure = Figure(figsize=(11, 4.4 * rows + 2.6), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[4.4 * rows, 2.6], squeeze=False)[:, 0]
    above.supxlabel("Chances of the next state in %, with 90% intervals. ► is the policy.", size=10)
    for k, (action, meaning) in enumerate(problem.actions.items()):
        axes = above.add_subplot(rows, COLUMNS, k + 1)
        axes.set_title(f"After “{meaning}”", parse_math=False)
        marks = ["► " * (chosen == action) for chosen in policy.values()]
        _draw_kernel(axes, 100 * kernels[:, k], list(problem.states.values()), marks)
    _draw_trust(below.subplots(), list(trust), np.array(list(trust.values())), priors)
    return pixels_of(figure)


def _draw_kernel(axes: Axes, percentages: Floats, states: list[str], marks: list[str]) -> None:
    kernel, low, high = percentages
    axes.set_facecolor("#dddddd")
    axes.imshow(kernel, "Blues", vmin=0, vmax=100, aspect="auto")
    if len(states) > LABELLED_STATES:
        axes.set(xlabel="next state, by number", ylabel="state, by number; grey is unknown")
        return
    axes.set_yticks(range(len(states)), map(str.__add__, marks, states), parse_math=False)
    axes.set_xticks(range(len(states)), [s.replace(" ", "\n") for s in states], parse_math=False)
    for state in np.flatnonzero(np.isnan(kernel[:, 0])).tolist():
        axes.text((len(states) - 1) / 2, state, "unknown", ha="center", va="center", style="italic")
    for state, after in np.argwhere(high >= 0.5):
        cell = f"{kernel[state, after]:.0f}\n{low[state, after]:.0f}–{high[state, after]:.0f}"
        colour = "white" if kernel[state, after] > 55 else "black"
        axes.text(after, state, cell, ha="center", va="center", color=colour, size=9)


def _draw_trust(axes: Axes, names: list[str], trust: Floats, priors: Floats) -> None:
    order, places = np.lexsort((-priors, -trust.round(2))), np.arange(len(trust))
    axes.stairs(trust[order], np.append(places, len(trust)) - 0.5, fill=True, label="in the end")
    few = len(trust) <= LABELLED_HISTORIES
    axes.plot(places, priors[order], "o" if few else ",", c=LINES[1], label="by the hint")
    if few:
        labels = [names[k][:12] for k in order]
        axes.set_xticks(places, labels, rotation=90, size=8, parse_math=False)
    axes.set(title="The chance that a history is of the same kind", ylim=(0, 1.05))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
