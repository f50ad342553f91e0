"""A schedule that does not know the weather."""

from collections.abc import Sequence

import numpy as np

from maple_gym.core.advice import Advice
from maple_gym.core.arrays import Floats
from maple_gym.envs.crop.baselines import expert_planting, expert_schedule
from maple_gym.envs.crop.concepts import PROTEIN_PER_NITROGEN, Indicators
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.planner import Planner, indicators_of
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.starts import Position

FITTED_SEASONS, TRIED_SEASONS = 16, 100


def advice_for(farm: Farm, worth: Floats, step: int, rng: np.random.Generator) -> Advice:
    site, splits = farm.site, farm.splits
    fitted = _some(splits["train"], FITTED_SEASONS, rng)
    tried = _some(splits["test"] or fitted, TRIED_SEASONS, rng)
    advised = Planner(farm, [Position(season) for season in fitted], step).best(worth)
    sowing = Schedule(planting=expert_planting(site, step))
    plantings = farm.summaries([(season, sowing) for season in tried])
    schedules = {
        "advice": [advised] * len(tried),
        "expert": [expert_schedule(site, summary.planted, step) for summary in plantings],
    }
    outcomes = {
        name: _by_unit(indicators_of(farm, list(zip(tried, each, strict=True))))
        for name, each in schedules.items()
    }
    basis = f"The same dates serve every year. They were fitted to {len(fitted)} seasons, and "
    if splits["test"]:
        basis += f"tried on {len(tried)} others."
    else:
        basis += "there are no others to try them on. So they do know that weather."
    columns = ("date", "day_of_year", "plant", "nitrogen_kg_ha", "water_mm")
    return Advice(basis, columns, _calendar(farm, advised), outcomes)


def _some(seasons: Sequence[int], count: int, rng: np.random.Generator) -> list[int]:
    return [seasons[k] for k in rng.choice(len(seasons), min(count, len(seasons)), replace=False)]


def _calendar(farm: Farm, schedule: Schedule) -> list[tuple[str | float, ...]]:
    window, planting = farm.site.window, schedule.planting
    planting = window[-1] if window and planting is None else planting
    rows: list[tuple[str | float, ...]] = []
    for day in sorted({*schedule.anfer, *schedule.amir, *([] if planting is None else [planting])}):
        date, doses = farm.site.date_of(day), (schedule.anfer, schedule.amir)
        plant = "yes" if day == planting else ""
        rows.append(
            (f"{date}", date.timetuple().tm_yday, plant, *(round(d.get(day, 0)) for d in doses))
        )
    return rows


def _by_unit(seasons: Sequence[Indicators]) -> dict[str, Floats]:
    grain, fraction, nitrogen, _, efficiency, leached, water = np.transpose(seasons)
    return {
        "grain, kg/ha": grain,
        "protein, %": 100 * PROTEIN_PER_NITROGEN * fraction,
        "fertilizer, kg N/ha": nitrogen,
        "extra grain for each kg N, kg": efficiency,
        "leached, kg N/ha": leached,
        "irrigation, mm": water,
    }
