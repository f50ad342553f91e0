"""Seasons on one calendar: the rain, what was applied, how the crop grew, and what it lacked."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.drawing import LINES, pixels_of
from maple_gym.envs.crop.describe import Story

RAIN = "#b9c6cf"
DASHED = (0, (4, 2))
MARKERS = "osDv"  # so that colour is not all that tells two seasons apart


def draw_stories(
    stories: Sequence[Story], labels: Sequence[str], until: int | None = None
) -> Picture:
    """With `until`, only the days before it."""
    figure = Figure(figsize=(9, 7.2), dpi=100)
    figure.subplots_adjust(left=0.08, right=0.87, bottom=0.05, top=0.93, hspace=0.14)
    panels = figure.subplots(4, sharex=True, height_ratios=[2, 2, 3, 2])
    water, nitrogen, growth, stress = panels
    for story in {
        story.season: story for story in sorted(stories, key=lambda s: len(s.states))
    }.values():
        rain = story.daily("rain")[:until]
        water.vlines(np.arange(len(rain)), 0, rain, color=RAIN, linewidth=3.5)
    styles = [_style(k) for k in range(len(stories))]
    for k, (story, style) in enumerate(zip(stories, styles, strict=True)):
        aside = 0.6 * (k - (len(stories) - 1) / 2)  # or doses of one day would hide each other
        _doses(water, story.doses("amir"), until, aside, style)
        _doses(nitrogen, story.doses("anfer"), until, aside, style)
        line = style | {"markevery": (7 * k % 20, 20)}
        growth.plot(story.daily("topwt")[:until] / 1000, linestyle=DASHED, **line)
        growth.plot(story.daily("grnwt")[:until] / 1000, linewidth=2, **line)
        stress.plot(_weekly(story.daily("swfac")[:until]), linestyle=DASHED, **line)
        stress.plot(_weekly(story.daily("nstres")[:until]), linewidth=2, **line)
        if story.planted is not None and (until is None or story.planted < until):
            growth.plot(story.planted, 0, "^", color=style["color"], clip_on=False, markersize=8)

    _label(
        water,
        "Water, mm",
        50,
        rain={"color": RAIN, "linewidth": 4},
        irrigation={"marker": "o", "markersize": 4},
    )
    _label(nitrogen, "Fertilizer, kg N/ha", 60)
    _label(
        growth,
        "Growth, t/ha",
        5,
        planting={"marker": "^", "linestyle": ""},
        biomass={"linestyle": DASHED},
        grain={},
    )
    _label(stress, "Stress, weekly", 0.8, water={"linestyle": DASHED}, nitrogen={})
    _calendar(stress, stories)
    if any(labels):
        legend = figure.legend(
            [Line2D([], [], linewidth=3, **style) for style in styles],
            labels,
            loc="upper center",
            ncols=6,
            markerscale=1.6,
            frameon=False,
            fontsize=11,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.align_ylabels()
    return pixels_of(figure)


def _style(k: int) -> dict[str, Any]:
    style = {"color": LINES[k % len(LINES)], "marker": MARKERS[k % len(MARKERS)], "markersize": 5}
    return style | ({"markerfacecolor": "white"} if k % 2 else {})


def _doses(
    axes: Axes, doses: dict[int, float], until: int | None, aside: float, style: dict[str, Any]
) -> None:
    doses = {day: amount for day, amount in doses.items() if until is None or day < until}
    days, amounts = np.add(list(doses), aside), list(doses.values())
    axes.vlines(days, 0, amounts, color=style["color"], linewidth=1.5)
    axes.plot(days, amounts, linestyle="", **style)


def _weekly(daily: Floats) -> Floats:
    """The mean of the last seven days. A day's stress jumps with each shower."""
    return np.convolve([0, *daily], np.ones(7) / 7)[1 : len(daily) + 1]


def _label(axes: Axes, title: str, least_top: float, **keys: dict[str, object]) -> None:
    axes.set(ylabel=title, ylim=(0, max(axes.get_ylim()[1], least_top)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
    if keys:
        handles = [Line2D([], [], **{"color": "#666666", **style}) for style in keys.values()]  # type: ignore[arg-type]
        axes.legend(
            handles,
            list(keys),
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=9,
        )


def _calendar(axes: Axes, stories: Sequence[Story]) -> None:
    days = max(len(story.states) for story in stories)
    dates = [stories[0].date_of(0) + timedelta(day) for day in range(days)]
    firsts = [day for day, date in enumerate(dates) if date.day == 1]
    axes.set_xticks(firsts, [f"1 {dates[day]:%b}" for day in firsts])
    axes.set_xlim(-1, days)
