"""Draw any trajectories: a filmstrip of each, and the concepts' running totals."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure, SubFigure

from maple_gym.core.arrays import Picture
from maple_gym.core.capabilities import Playable
from maple_gym.core.drawing import LINES, pixels_of
from maple_gym.core.trajectory import Trajectory

INCHES, DPI = 8, 110
FRAMES, CHARTS_PER_ROW = 6, 3
STRIP_INCHES, CHART_INCHES = 1.7, 2.1


def draw_trajectories(
    task: Playable, trajectories: Sequence[Trajectory], labels: Sequence[str], filmstrips: bool
) -> Picture:
    heights = [STRIP_INCHES] * len(trajectories) * filmstrips
    heights.append(CHART_INCHES * math.ceil(len(task.concepts) / CHARTS_PER_ROW) + 0.3)
    figure = Figure(figsize=(INCHES, sum(heights)), dpi=DPI, layout="constrained")
    *strips, charts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for strip, trajectory, label in zip(strips, trajectories, labels, strict=False):
        strip.suptitle(label, x=0.01, ha="left", weight="bold", parse_math=False)
        _draw_filmstrip(strip, task, trajectory)
    _draw_totals(charts, task, trajectories, labels)
    return pixels_of(figure)


def _draw_filmstrip(strip: SubFigure, task: Playable, trajectory: Trajectory) -> None:
    steps = np.unique(np.linspace(0, len(trajectory.actions), FRAMES).round()).tolist()
    with task.fresh_env("rgb_array") as env:
        for step, _ in enumerate(trajectory.replay(env)):
            if step in steps:
                axes = strip.add_subplot(1, FRAMES, steps.index(step) + 1, xticks=[], yticks=[])
                axes.imshow(np.array(env.render()))
                axes.set_xlabel(f"step {step}", size=8)


def _draw_totals(
    charts: SubFigure, task: Playable, trajectories: Sequence[Trajectory], labels: Sequence[str]
) -> None:
    columns = min(len(task.concepts), CHARTS_PER_ROW)
    for k, concept in enumerate(task.concepts):
        axes = charts.add_subplot(math.ceil(len(task.concepts) / columns), columns, k + 1)
        for index, trajectory in enumerate(trajectories):
            totals = np.cumsum([0, *trajectory.step_concepts[:, k]]) * concept.scale
            axes.plot(totals, color=LINES[index % len(LINES)], ls=("-", "--", ":")[index % 3])
        better = f" ({'higher' if concept.scale > 0 else 'lower'} is better)"
        title = concept.label if concept.signed else concept.label + better
        axes.set_title(title, size=9, parse_math=False)
        axes.set_ylabel(f"{concept.unit or 'total'} so far", size=8, parse_math=False)
        axes.set_xlabel("step", size=8)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    legend = charts.legend(axes.lines, labels, loc="outside lower center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
