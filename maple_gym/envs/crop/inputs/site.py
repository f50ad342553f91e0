"""Everything that DSSAT is told of a place, and the FileX for one season there."""

import re
from collections.abc import Mapping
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
    pass


@dataclass(frozen=True)
class Site:
    """A season is a year of measured weather, or else a seed of DSSAT's generator.

    Attributes:
        files: The name and text of each that every season needs.
        fertilizer, irrigation: Where they are the agent's.
        window: Where the agent plants, the days on which it may.
        notes: What the user should know of how their files were taken.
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
        """With nothing left to the agent, if it is a user's."""
        if self.filed is None:
            return None
        return replace(self, experiment=self.filed, fertilizer=None, irrigation=None, window=None)

    @cached_property
    def measured(self) -> dict[int, Stretch]:
        return {stretch.year: stretch for stretch in self.weather.measured}

    @cached_property
    def yrdoys(self) -> list[int]:
        """Each day's date as YYYYDDD."""
        return [int(f"{self.date_of(day):%Y%j}") for day in range(LONGEST_SEASON + 2)]

    def date_of(self, day: int, season: int | None = None) -> date:
        """In the experiment's year, as DSSAT has it, or in that of a measured season."""
        start = self.weather.start
        return (in_year(start, season) if season in self.measured else start) + timedelta(day)

    def planting_day(self, schedule: Schedule) -> int | None:
        """Where it is the agent's."""
        if not self.window:
            return None
        return schedule.planting if schedule.planting in self.window else self.window[-1]

    def days_of_weather(self, season: int) -> int:
        return self.measured[season].days if self.measured else LONGEST_SEASON

    def check_weather(self, season: int, days: int) -> None:
        """DSSAT would end the season where the weather does, and call that a success."""
        if days > LONGEST_SEASON:
            raise InputError(f"The season is over the limit of {LONGEST_SEASON} days.")
        if days > self.days_of_weather(season):
            raise WeatherEndsError(self.measured[season].shortfall)

    def weather_file(self, season: int) -> tuple[str, str]:
        """Its name and text. The name's last two digits say that no other file follows."""
        if season in self.measured:
            return f"{season:04}{self.weather.start:%y}03.WTH", self.measured[season].file
        return "SITE.CLI", self.weather.climate

    def filex(self, season: int, schedule: Schedule, outputs: str) -> str:
        cells: dict[str, str | int] = {
            "OUTPUTS": outputs,
            "WSTA": self.weather_file(season)[0].partition(".")[0],
            "RSEED": season,
        }
        if (day := self.planting_day(schedule)) is not None:
            cells["PFRST"] = cells["PLAST"] = f"{self.date_of(day):%y%j}"  # it plants on the last
        if not (schedule.fertilized or self.fertilizer):
            cells["FERTI"] = "N"
        tables = []
        for factor, table, doses in (
            ("MI", self.irrigation, schedule.amir),
            ("MF", self.fertilizer, schedule.anfer),
        ):
            if table:
                cells[factor] = int(bool(doses or table.kept))
                tables.append(table.text(self._dated(doses)))
        return "\n".join([*self.experiment.edited(**cells).lines, "", *tables])

    def _dated(self, doses: Mapping[int, float]) -> dict[date, float]:
        return {self.date_of(day): amount for day, amount in doses.items()}


def site_for(options: Options, data: Path) -> Site:
    """`data` is the folder of DSSAT's own files."""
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
        raise InputError(
            f"{name} asks for the model {model}. Set SMODEL to MZCER, for CERES-Maize."
        )
    for switch in ("WATER", "NITRO"):
        if experiment[switch] != "Y":
            raise InputError(f"The concepts need water and nitrogen. Set {switch} to Y in {name}.")


def _window(experiment: Experiment, start: date, chosen: bool | tuple[int, int]) -> range | None:
    if chosen is False:
        return None
    if chosen is True:
        days = [experiment.date_in(cell).timetuple().tm_yday for cell in ("PFRST", "PLAST")]
    else:
        days = list(chosen)
    begin = start.timetuple().tm_yday
    year = (in_year(start, start.year + 1) - start).days
    first, last = ((day - begin) % year for day in days)
    if first > last or first > year - 90:  # nobody leaves a field bare for so long on purpose
        raise InputError(
            f"The planting window, days {days[0]} to {days[1]} of the year, must lie after the "
            f"start of {experiment.name} on day {begin}. Set choose_planting to (first, last)."
        )
    return range(first, last + 1)
