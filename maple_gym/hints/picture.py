"""Estimated dynamics, drawn: each action's kernel, and which histories were trusted."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maple_gym.core.arrays import Picture
from maple_gym.core.drawing import LINES, pixels_of

if TYPE_CHECKING:
    from maple_gym.hints.dynamics import Dynamics

COLUMNS = 2
LABELLED_STATES, LABELLED_HISTORIES = 8, 60


def draw_dynamics(dynamics: "Dynamics") -> Picture:
    count = len(dynamics.problem.actions)
    rows = -(-count // COLUMNS)
    figure = Figure(figsize=(11, 4.4 * rows + 2.6), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[4.4 * rows, 2.6], squeeze=False)[:, 0]
    above.supxlabel("Chances of the next state in %, with 90% intervals. ► is the policy.", size=10)
    for action in range(count):
        _draw_kernel(above.add_subplot(rows, COLUMNS, action + 1), dynamics, action)
    _draw_trust(below.subplots(), dynamics)
    return pixels_of(figure)


def _draw_kernel(axes: Axes, dynamics: "Dynamics", action: int) -> None:
    states, unknown = list(dynamics.problem.states.values()), dynamics.unknown[action]
    name, meaning = list(dynamics.problem.actions.items())[action]
    kernel, (low, high) = 100 * dynamics.kernel[action], 100 * dynamics.intervals[:, action]
    axes.set_facecolor("#dddddd")
    axes.imshow(
        np.where(unknown[:, None], np.nan, kernel), "Blues", vmin=0, vmax=100, aspect="auto"
    )
    axes.set_title(f"After “{meaning}”", parse_math=False)
    if len(states) > LABELLED_STATES:
        axes.set(xlabel="next state, by number", ylabel="state, by number; grey is unknown")
        return
    marks = ["► " * (chosen == name) for chosen in dynamics.policy.values()]
    axes.set_yticks(range(len(states)), map(str.__add__, marks, states), parse_math=False)
    axes.set_xticks(range(len(states)), [s.replace(" ", "\n") for s in states], parse_math=False)
    for state in np.flatnonzero(unknown).tolist():
        axes.text((len(states) - 1) / 2, state, "unknown", ha="center", va="center", style="italic")
    for state, after in np.argwhere((high >= 0.5) & ~unknown[:, None]):
        cell = f"{kernel[state, after]:.0f}\n{low[state, after]:.0f}–{high[state, after]:.0f}"
        colour = "white" if kernel[state, after] > 55 else "black"
        axes.text(after, state, cell, ha="center", va="center", color=colour, size=9)


def _draw_trust(axes: Axes, dynamics: "Dynamics") -> None:
    trust = dynamics.mixture.trust
    order, places = np.lexsort((-dynamics.priors, -trust.round(2))), np.arange(len(trust))
    axes.stairs(trust[order], np.append(places, len(trust)) - 0.5, fill=True, label="in the end")
    few = len(trust) <= LABELLED_HISTORIES
    axes.plot(places, dynamics.priors[order], "o" if few else ",", c=LINES[1], label="by the hint")
    if few:
        names = [dynamics.names[k][:12] for k in order]
        axes.set_xticks(places, names, rotation=90, size=8, parse_math=False)
    axes.set(title="The chance that a history is of the same kind", ylim=(0, 1.05))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
