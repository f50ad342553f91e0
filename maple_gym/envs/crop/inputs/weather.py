"""Find a site's weather: a climate to generate it from, or years of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs import gainesville
from maple_gym.envs.crop.inputs.experiment import Experiment
from maple_gym.envs.crop.inputs.record import Figures, Record, Stretch, in_year
from maple_gym.envs.crop.inputs.spreadsheet import read_csv
from maple_gym.envs.crop.inputs.text import find_beside, read_lines
from maple_gym.envs.crop.inputs.wth import read_wth, station_in
from maple_gym.envs.crop.options import GENERATED, Options

DSSAT_SUFFIXES = (".WTH", ".WTG")


@dataclass(frozen=True)
class Weather:
    """A site's weather is either generated from a `climate`, or `measured`.

    Attributes:
        method: The FileX's WTHER: M for measured, or the generator, W (WGEN) or S (SIMMETEO).
        start: The simulation's first day.
        climate: The text of the generator's file.
        measured: A stretch for each year.
    """

    method: str
    start: date
    climate: str = ""
    measured: tuple[Stretch, ...] = ()
    notes: tuple[str, ...] = ()


def weather_for(experiment: Experiment, filex: Path | None, options: Options) -> Weather:
    start = experiment.date_in({"P": "PDATE", "E": "EDATE"}.get(experiment["START"], "SDATE"))
    given, generates = options.weather, experiment["WTHER"] in ("W", "S")
    if given == GENERATED or (given is None and generates):
        return _generated(experiment, start, _own_climate(experiment, filex))
    if given is None:
        return _own_season(experiment, filex, start)
    names = [given] if isinstance(given, str) else given
    paths = [path for name in names for path in _files(name)]
    if [path.suffix.upper() for path in paths] == [".CLI"]:
        return _generated(experiment, start, read_lines(paths[0], "climate"))
    record, notes = _record(paths), []
    if options.latitude is not None:
        record.station = {**record.climate(), **record.station, "LAT": options.latitude}
    elif not record.station:
        record.station = _own_station(experiment, filex, start, record.name)
        notes.append(
            f"{record.name} is taken to be from the site's station, at latitude "
            f"{record.station['LAT']:g}. If it is not, set latitude."
        )
    years = record.years(start) or [start.year]
    if len(years) > 1 and record.begins_after(in_year(start, years[0])):
        notes.append(f"The season of {years.pop(0)} is left out: {record.name} begins within it.")
    stretches = tuple(record.stretch(year, start) for year in years)
    return Weather("M", start, measured=stretches, notes=tuple(notes))


def _generated(experiment: Experiment, start: date, climate: Sequence[str]) -> Weather:
    if not climate:
        raise InputError(
            f"Generated weather needs {experiment['WSTA'][:4]}.CLI, or another climate, and "
            f"found none with any figures beside {experiment.name}. Name a climate file as weather."
        )
    for_wgen = any(line.upper().startswith("*WGEN") for line in climate)
    method = "W" if for_wgen and experiment["WTHER"] != "S" else "S"
    return Weather(method, start, climate="\n".join([*climate, ""]))


def _own_season(experiment: Experiment, filex: Path | None, start: date) -> Weather:
    if not (paths := _own_files(experiment, filex, start)):
        name = _own_names(experiment, start)[0]
        raise InputError(f"{name} is not beside {experiment.name}. Name a file as weather.")
    record = _record(paths)
    # Four-digit years in the weather decide the experiment's century.
    year = next((y for y in record.years(start) if y % 100 == start.year % 100), start.year)
    start = in_year(start, year)
    return Weather("M", start, measured=(record.stretch(year, start),))


def _own_names(experiment: Experiment, start: date) -> list[str]:
    """List the files that DSSAT looks for: this year's, next year's, and one for all years."""
    station, suffix = experiment["WSTA"], ".WTG" if experiment["WTHER"] == "G" else ".WTH"
    this, following = (f"{station[:4]}{year % 100:02}01" for year in (start.year, start.year + 1))
    first = station if len(station) == 8 else this
    return [name + suffix for name in (first, *([following] if first == this else []), station[:4])]


def _own_files(experiment: Experiment, filex: Path | None, start: date) -> list[Path]:
    found = [find_beside(filex, [name], "Weather")[:1] for name in _own_names(experiment, start)]
    return [path for paths in found[:-1] for path in paths] if found[0] else found[-1]


def _own_climate(experiment: Experiment, filex: Path | None) -> list[str]:
    if filex is None:
        return gainesville.CLIMATE.splitlines()
    paths = find_beside(filex, [f"{experiment['WSTA'][:4]}.CLI"], "Weather/Climate")
    return read_lines(paths[0], "climate") if paths else []


def _own_station(experiment: Experiment, filex: Path | None, start: date, csv: str) -> Figures:
    paths = _own_files(experiment, filex, start)
    lines = read_lines(paths[0], "weather") if paths else _own_climate(experiment, filex)
    if "LAT" not in (station := station_in(lines)):
        remedy = "Set latitude, in degrees north."
        raise InputError(f"{csv} does not say where it was measured. {remedy}")
    return station


def _files(name: str) -> list[Path]:
    if not (path := Path(name)).is_dir():
        return [path]
    found = sorted(file for file in path.iterdir() if file.suffix.upper() in (".WTH", ".CSV"))
    if not found:
        raise InputError(f"The folder {name!r} holds no .WTH or .csv file.")
    return found


def _record(paths: Sequence[Path]) -> Record:
    record = Record(paths[0].name if len(paths) == 1 else "the weather")
    for path in paths:
        (read_wth if path.suffix.upper() in DSSAT_SUFFIXES else read_csv)(path, record)
    return record
