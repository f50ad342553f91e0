"""Draw machines' wear over time, one above the other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from maple_gym.core.arrays import Picture
from maple_gym.core.drawing import LINES, pixels_of
from maple_gym.envs.maintenance.dynamics import History
from maple_gym.envs.maintenance.machine import MAINTAIN, STATES, STEPS


def draw_histories(histories: Sequence[History], labels: Sequence[str]) -> Picture:
    rows = max(len(histories), 1)
    figure = Figure(figsize=(7, 0.7 + 1.9 * rows), dpi=110, layout="constrained")
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for k, (axes, history, label) in enumerate(zip(panels, histories, labels, strict=False)):
        steps, colour = history.first_step + np.arange(len(history.states)), LINES[k % len(LINES)]
        axes.step(steps, history.states, where="post", color=colour, linewidth=2)
        maintained = np.flatnonzero(history.actions == MAINTAIN)
        axes.plot(steps[maintained] + 0.5, history.states[maintained], "kv")
        axes.set_title(label, loc="left", weight="bold", parse_math=False)
    for axes in panels:
        axes.set(xlim=(0, STEPS), ylim=(-0.4, len(STATES) - 0.6))
        axes.set_yticks(range(len(STATES)), STATES)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("step (▼ is maintenance)")
    return pixels_of(figure)
