"""gym-DSSAT's expert (Gautron et al. 2022) repeats what was done at Gainesville in 1982."""

from collections.abc import Sequence

from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.inputs.site import Site
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.starts import Position

# By days after planting: kg N/ha, and mm.
FERTILIZER = {40: 27, 45: 35, 80: 54}
# fmt: off
IRRIGATION = {
    6: 13, 20: 10, 37: 10, 50: 13, 54: 18, 65: 25, 69: 25, 72: 13,
    75: 15, 77: 19, 80: 20, 84: 20, 91: 15, 101: 19, 104: 4, 105: 25,
}
# fmt: on


def expert_planting(site: Site, step: int) -> int | None:
    """Return the middle of the planting window, as in 1982, or None where there is no choice."""
    window = site.window
    return max(window[len(window) // 2] // step * step, window[0]) if window else None


def expert_schedule(site: Site, planted: int | None, step: int) -> Schedule:
    """Give each of the expert's doses at the start of the `step` of days in which it is due."""
    schedule = Schedule(planting=expert_planting(site, step))
    if planted is not None:
        for dap in FERTILIZER | IRRIGATION:
            day = max((planted + dap) // step, planted // step + 1) * step
            anfer = FERTILIZER.get(dap, 0) if site.fertilizer else 0
            schedule = schedule.adding(day, anfer, IRRIGATION.get(dap, 0) if site.irrigation else 0)
    return schedule


def expert_schedules(farm: Farm, positions: Sequence[Position], step: int) -> list[Schedule]:
    """Return each position's expert schedule, once a run has shown the day of planting."""
    sowing = Schedule(planting=expert_planting(farm.site, step))
    runs = farm.summaries([(season, past.then(day, sowing)) for season, past, day in positions])
    return [expert_schedule(farm.site, run.planted, step) for run in runs]
