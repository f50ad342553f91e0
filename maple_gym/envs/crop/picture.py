"""Draw seasons on one calendar: the rain, the doses, the crop's growth and its stress."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.drawing import LINES, pixels_of
from maple_gym.envs.crop.describe import SeasonLog

RAIN = "#b9c6cf"
DASHED = (0, (4, 2))
MARKERS = "osDv"  # so that colour is not all that tells two seasons apart
Style = dict[str, Any]
TOP_LEGEND: Style = {"loc": "upper center", "ncols": 6, "markerscale": 1.6, "fontsize": 11}
SIDE_LEGEND: Style = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "fontsize": 9}


def draw_seasons(
    logs: Sequence[SeasonLog], labels: Sequence[str], until: int | None = None
) -> Picture:
    """Draw the seasons in one picture. With `until`, draw only the days before it."""
    figure = Figure(figsize=(9, 7.2), dpi=100)
    figure.subplots_adjust(left=0.08, right=0.87, bottom=0.05, top=0.93, hspace=0.14)
    water, nitrogen, growth, stress = figure.subplots(4, sharex=True, height_ratios=[2, 2, 3, 2])
    longest = {log.season: log for log in sorted(logs, key=lambda s: len(s.states))}
    for log in longest.values():
        rain = log.daily("rain")[:until]
        water.vlines(np.arange(len(rain)), 0, rain, color=RAIN, linewidth=3.5)
    styles = [_style(k) for k in range(len(logs))]
    for k, (log, style) in enumerate(zip(logs, styles, strict=True)):
        dx = 0.6 * (k - (len(logs) - 1) / 2)  # or doses of one day would hide each other
        _doses(water, log.doses("amir"), until, dx, style)
        _doses(nitrogen, log.doses("anfer"), until, dx, style)
        line = style | {"markevery": (7 * k % 20, 20)}
        growth.plot(log.daily("topwt")[:until] / 1000, linestyle=DASHED, **line)
        growth.plot(log.daily("grnwt")[:until] / 1000, linewidth=2, **line)
        stress.plot(_weekly(log.daily("swfac")[:until]), linestyle=DASHED, **line)
        stress.plot(_weekly(log.daily("nstres")[:until]), linewidth=2, **line)
        if log.planted is not None and (until is None or log.planted < until):
            growth.plot(log.planted, 0, "^", color=style["color"], clip_on=False, markersize=8)

    shower, dot = _key(color=RAIN, linewidth=4), _key(marker="o", markersize=4)
    triangle, dashed, solid = _key(marker="^", linestyle=""), _key(linestyle=DASHED), _key()
    _label(water, "Water, mm", 50, rain=shower, irrigation=dot)
    _label(nitrogen, "Fertilizer, kg N/ha", 60)
    _label(growth, "Growth, t/ha", 5, planting=triangle, biomass=dashed, grain=solid)
    _label(stress, "Stress, weekly", 0.8, water=dashed, nitrogen=solid)
    _calendar(stress, logs)
    if any(labels):
        keys = [_key(linewidth=3, **style) for style in styles]
        legend = figure.legend(keys, labels, frameon=False, **TOP_LEGEND)
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.align_ylabels()
    return pixels_of(figure)


def _key(color: str = "#666666", **style: Any) -> Line2D:
    return Line2D([], [], color=color, **style)


def _style(k: int) -> Style:
    style = {"color": LINES[k % len(LINES)], "marker": MARKERS[k % len(MARKERS)], "markersize": 5}
    return style | ({"markerfacecolor": "white"} if k % 2 else {})


def _doses(axes: Axes, doses: dict[int, float], until: int | None, dx: float, style: Style) -> None:
    doses = {day: amount for day, amount in doses.items() if until is None or day < until}
    days, amounts = np.add(list(doses), dx), list(doses.values())
    axes.vlines(days, 0, amounts, color=style["color"], linewidth=1.5)
    axes.plot(days, amounts, linestyle="", **style)


def _weekly(daily: Floats) -> Floats:
    """Return the mean of the last seven days, since a day's stress jumps with each shower."""
    return np.convolve([0, *daily], np.ones(7) / 7)[1 : len(daily) + 1]


def _label(axes: Axes, title: str, least_top: float, **keys: Line2D) -> None:
    axes.set(ylabel=title, ylim=(0, max(axes.get_ylim()[1], least_top)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
    if keys:
        axes.legend(list(keys.values()), list(keys), frameon=False, **SIDE_LEGEND)


def _calendar(axes: Axes, logs: Sequence[SeasonLog]) -> None:
    days = max(len(log.states) for log in logs)
    dates = [logs[0].date_of(0) + timedelta(day) for day in range(days)]
    firsts = [day for day, date in enumerate(dates) if date.day == 1]
    axes.set_xticks(firsts, [f"1 {dates[day]:%b}" for day in firsts])
    axes.set_xlim(-1, days)
