"""Fit one dated schedule that does not know the weather, and test it on other seasons."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maple_gym.core.advice import Advice
from maple_gym.core.arrays import Floats
from maple_gym.core.errors import MapleError, MapleWarning
from maple_gym.envs.crop.baselines import expert_schedules
from maple_gym.envs.crop.concepts import PROTEIN_PER_NITROGEN, Indicators
from maple_gym.envs.crop.farm import YEARS_APART, Farm, farm_at
from maple_gym.envs.crop.inputs.site import Site, site_for
from maple_gym.envs.crop.options import GENERATED, Options
from maple_gym.envs.crop.planner import Planner, ScheduleBonus, indicators_of
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.starts import Position

FITTED_SEASONS, TEST_SEASONS = 32, 200


def advice_for(
    farm: Farm,
    utility: Floats,
    step: int,
    rng: np.random.Generator,
    extra: ScheduleBonus | None = None,
) -> Advice:
    """Return the advice. `utility` is that of one physical unit of each concept."""
    site, splits = farm.site, farm.splits
    fitted = _sample(splits["train"], FITTED_SEASONS, rng)
    tested = _sample(splits["test"] or fitted, TEST_SEASONS, rng)
    advised = Planner(farm, [Position(season) for season in fitted], step).best(utility, extra)

    ours = indicators_of(farm, [(season, advised) for season in tested])
    baseline, theirs = _baseline(farm, tested, step)
    pairs = zip(ours, theirs, strict=True)
    gains = np.array([np.subtract(a.amounts(), b.amounts()) @ utility for a, b in pairs])
    basis = (
        f"The same dates serve every year, and what they leave out stays as the site has it. They "
        f"were fitted to {len(fitted)} season{'s' * (len(fitted) > 1)} of "
        f"{'measured' if site.measured else 'generated'} weather"
    )
    if splits["test"]:
        basis += (
            f". In {len(tested)} others they suit this preference better than the {baseline}'s in "
            f"{np.mean(gains > 0):.0%}, and {'better' if gains.mean() > 0 else 'no better'} on "
            "average."
        )
    else:
        basis += (
            ", with no others to try them on, so these figures flatter them. Give "
            f"{YEARS_APART} or more years of weather, or a climate file."
        )
    outcomes = {"advice": _by_unit(ours), baseline: _by_unit(theirs)}
    return Advice(basis, _calendar(site, advised), outcomes)


def farm_to_advise(farm: Farm, options: Options) -> Farm:
    """Return the farm with weather from its climate, since its one own season is hindsight."""
    if options.weather is not None or not farm.site.measured:
        return farm
    installation = farm.folders.installation
    try:
        site = site_for(replace(options, weather=GENERATED), installation.data)
        (generated := farm_at(site, installation)).summaries([(1, Schedule())])
    except MapleError as error:
        message = f"The advice is for the experiment's own season alone. {error}"
        warnings.warn(message, MapleWarning, stacklevel=3)
        return farm
    return generated


def _baseline(farm: Farm, seasons: Sequence[int], step: int) -> tuple[str, list[Indicators]]:
    """Run the user's own experiment if there is one, as the expert knows only Gainesville."""
    if filed := farm.site.as_filed():
        left_alone = [(season, Schedule()) for season in seasons]
        return "experiment", indicators_of(farm_at(filed, farm.folders.installation), left_alone)
    experts = expert_schedules(farm, [Position(season) for season in seasons], step)
    return "expert", indicators_of(farm, list(zip(seasons, experts, strict=True)))


def _sample(seasons: Sequence[int], count: int, rng: np.random.Generator) -> list[int]:
    return [seasons[k] for k in rng.choice(len(seasons), min(count, len(seasons)), replace=False)]


def _calendar(site: Site, schedule: Schedule) -> dict[str, Sequence[str | float]]:
    planting = site.planting_day(schedule)
    days = sorted({*schedule.anfer, *schedule.amir, *([] if planting is None else [planting])})
    columns: dict[str, Sequence[str | float]] = {}
    columns["date"] = [site.date_of(day).isoformat() for day in days]
    columns["day_of_year"] = [site.yrdoys[day] % 1000 for day in days]
    if site.window:
        columns["plant"] = ["yes" if day == planting else "" for day in days]
    if site.fertilizer:
        columns["nitrogen_kg_ha"] = [round(schedule.anfer.get(day, 0)) for day in days]
    if site.irrigation:
        columns["water_mm"] = [round(schedule.amir.get(day, 0)) for day in days]
    return columns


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
