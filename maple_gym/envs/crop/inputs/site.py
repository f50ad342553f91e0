"""Gather all that DSSAT is told of a place, and write the FileX for one season there."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs import catalogues, gainesville
from maple_gym.envs.crop.inputs.experiment import Experiment
from maple_gym.envs.crop.inputs.management import Table, fertilizer_table, irrigation_table
from maple_gym.envs.crop.inputs.record import LONGEST_SEASON, Stretch, in_year
from maple_gym.envs.crop.inputs.text import read_lines
from maple_gym.envs.crop.inputs.weather import Weather, weather_for
from maple_gym.envs.crop.options import Options
from maple_gym.envs.crop.schedule import Schedule


class WeatherEndsError(InputError):
    """A season has outlasted its measured weather."""


@dataclass(frozen=True)
class Site:
    """A site is a place and its seasons: years of measured weather, or the generator's seeds.

    A study saves a hash of the `repr`, so renaming a field or a part's class makes runs stale.

    Attributes:
        files: The name and text of each file that every season needs.
        fertilizer, irrigation: The management tables, where they are the agent's.
        window: The days on which the agent may plant, where that is its choice.
        notes: What the user should know of how their files were interpreted.
        filed: A user's experiment, with its own management still in it.
    """

    experiment: Experiment
    weather: Weather
    files: tuple[tuple[str, str], ...]
    fertilizer: Table | None
    irrigation: Table | None
    window: range | None
    notes: tuple[str, ...]
    filed: Experiment | None

    def as_filed(self) -> "Site | None":
        """Return the site under the user's own management, or None if they gave no FileX."""
        if self.filed is None:
            return None
        return replace(self, experiment=self.filed, fertilizer=None, irrigation=None, window=None)

    @cached_property
    def measured(self) -> dict[int, Stretch]:
        return {stretch.year: stretch for stretch in self.weather.measured}

    @cached_property
    def yrdoys(self) -> list[int]:
        """Return each day's date as YYYYDDD."""
        return [int(f"{self.date_of(day):%Y%j}") for day in range(LONGEST_SEASON + 2)]

    def date_of(self, day: int, season: int | None = None) -> date:
        """Return a day's date in the experiment's year, or in that of a measured `season`."""
        start = self.weather.start
        return (in_year(start, season) if season in self.measured else start) + timedelta(day)

    def planting_day(self, schedule: Schedule) -> int | None:
        """Return the day of planting, or None where that is not the agent's choice."""
        if not self.window:
            return None
        return schedule.planting if schedule.planting in self.window else self.window[-1]

    def days_of_weather(self, season: int) -> int:
        return self.measured[season].days if self.measured else LONGEST_SEASON

    def check_weather(self, season: int, days: int) -> None:
        """Refuse a season that outlasts its weather, which DSSAT would cut short in silence."""
        if days > LONGEST_SEASON:
            raise InputError(f"The season is over the limit of {LONGEST_SEASON} days.")
        if days > self.days_of_weather(season):
            raise WeatherEndsError(self.measured[season].shortfall)

    def weather_file(self, season: int) -> tuple[str, str]:
        """Return the file's name and text. The name's last digits say that no other follows."""
        if season in self.measured:
            return f"{season:04}{self.weather.start:%y}03.WTH", self.measured[season].file
        return "SITE.CLI", self.weather.climate

    def filex(self, season: int, schedule: Schedule, outputs: str) -> str:
        station = self.weather_file(season)[0].partition(".")[0]
        cells: dict[str, str | int] = {"OUTPUTS": outputs, "WSTA": station, "RSEED": season}
        if (day := self.planting_day(schedule)) is not None:
            cells["PFRST"] = cells["PLAST"] = f"{self.date_of(day):%y%j}"  # it plants on the last
        if not (schedule.fertilized or self.fertilizer):
            cells["FERTI"] = "N"
        tables = []
        managed = ("MI", self.irrigation, schedule.amir), ("MF", self.fertilizer, schedule.anfer)
        for factor, table, doses in managed:
            if table:
                cells[factor] = int(bool(doses or table.kept))
                tables.append(table.text({self.date_of(day): x for day, x in doses.items()}))
        return "\n".join([*self.experiment.edited(**cells).lines, "", *tables])


def site_for(options: Options, data: Path) -> Site:
    """Read the files that the options name. `data` is the folder of DSSAT's own files."""
    filex = Path(options.experiment) if options.experiment else None
    lines = read_lines(filex, "experiment") if filex else gainesville.EXPERIMENT.splitlines()
    own = Experiment.of(filex.name if filex else "the default site", lines, options.treatment)
    _check_maize(own, data)
    weather = weather_for(own, filex, options)
    soil, soil_files = catalogues.soil(options.soil, options.soil_id, own["ID_SOIL"], filex)
    cultivar, genotype = catalogues.cultivar(
        options.cultivar, options.cultivar_id, own["INGENO"], filex, data / "Genotype"
    )
    experiment = own.edited(ID_SOIL=soil, INGENO=cultivar, WTHER=weather.method, NYERS=1)
    notes = list(weather.notes)
    if soil != own["ID_SOIL"]:
        experiment = experiment.edited(IC=0, SA=0)
        notes.append(
            f"The starting conditions of {own.name} are those of another soil, so {soil} starts "
            "from DSSAT's defaults: wet to field capacity, with next to no nitrogen."
        )
    fertilizer = fertilizer_table(own) if options.mode != "irrigation" else None
    irrigation = irrigation_table(own) if options.mode != "fertilization" else None
    window = _window(own, weather.start, options.choose_planting)
    filed = experiment if filex else None
    if fertilizer:
        experiment = experiment.without("MF").edited(FERTI="R")
    if irrigation:
        experiment = experiment.without("MI").edited(IRRIG="R")
    if window:
        experiment = experiment.edited(PLANT="F")
    if filex:
        replaced = [table.replaced for table in (fertilizer, irrigation) if table]
        replaced += ["the planting day"] if window else []
        notes.append(
            f"In treatment {own.treatment} of {own.name} the agent replaces {'; '.join(replaced)}. "
            "All else is as the file has it."
        )
    files = tuple((soil_files | genotype).items())
    return Site(experiment, weather, files, fertilizer, irrigation, window, tuple(notes), filed)


def _check_maize(experiment: Experiment, data: Path) -> None:
    name, crop = experiment.name, experiment["CR"]
    if crop != "MZ":
        codes = "\n".join(read_lines(data / "DETAIL.CDE", "DSSAT code")).partition("*Crop and Weed")
        known = re.search(rf"^{re.escape(crop)} +(\S+(?: \S+)*)", codes[2], re.MULTILINE)
        called = f"{known[1].lower()} ({crop})" if known else f"the crop {crop!r}"
        raise InputError(f"{name} grows {called}. DSSATCrop-v0 simulates maize (MZ) only.")
    if (model := experiment["SMODEL"]).startswith(("MZIXM", "SALUS")):
        remedy = "Set SMODEL to MZCER, for CERES-Maize."
        raise InputError(f"{name} asks for the model {model}. {remedy}")
    for switch in ("WATER", "NITRO"):
        if experiment[switch] != "Y":
            raise InputError(f"The concepts need water and nitrogen. Set {switch} to Y in {name}.")


def _window(experiment: Experiment, start: date, chosen: bool | tuple[int, int]) -> range | None:
    if chosen is False:
        return None
    dates = (experiment.date_in(cell) for cell in ("PFRST", "PLAST"))
    days = [day.timetuple().tm_yday for day in dates] if chosen is True else chosen
    begin = start.timetuple().tm_yday
    year = (in_year(start, start.year + 1) - start).days
    first, last = ((day - begin) % year for day in days)
    if first > last or first > year - 90:  # nobody leaves a field bare for so long on purpose
        raise InputError(
            f"The planting window, days {days[0]} to {days[1]} of the year, must lie after the "
            f"start of {experiment.name} on day {begin}. Set choose_planting to (first, last)."
        )
    return range(first, last + 1)
