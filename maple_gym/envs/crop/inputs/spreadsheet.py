"""Daily weather in a CSV file, as people and weather services save it."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise, product
from pathlib import Path

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs.experiment import dssat_date
from maple_gym.envs.crop.inputs.record import NEEDED, OPTIONAL, Record
from maple_gym.envs.crop.inputs.text import read_bytes

LONGEST_PREAMBLE, LONGEST_HEADER = 60, 5000  # lines, and characters
# Each column's names, in small letters and digits alone. NASA POWER's are among them.
NAMES = {
    "DATE": "date datetime time yyyymmdd",
    "YEAR": "year yr",
    "MONTH": "month mo",
    "DAY": "day dy",
    "DOY": "doy dayofyear yday",
    "SRAD": "srad radiation solarradiation allskysfcswdwn",
    "TMAX": "tmax maxtemp maxtemperature t2mmax",
    "TMIN": "tmin mintemp mintemperature t2mmin",
    "RAIN": "rain rainfall precip precipitation prcp prectotcorr",
    "DEWP": "dewp tdew t2mdew",
    "RHUM": "rhum rh2m",
    "WIND": "wind",
    "PAR": "par",
}
_CELSIUS = r"(deg(rees?)?)?c(elsius)?"
UNITS = {  # as they are spelt after a name
    "SRAD": r"mj(m2|sqm)?(d|day)?1?",
    "RAIN": r"mm(d|day)?1?",
    "WIND": r"km(d|day)1?",
    **dict.fromkeys(("TMAX", "TMIN", "DEWP"), _CELSIUS),
}
_COLUMNS = {spelling: name for name, spellings in NAMES.items() for spelling in spellings.split()}
_ORDERS = ["%Y %m %d", "%Y%m%d", "%Y %j"] + [
    f"{order} {year}"
    for order, year in product(("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d"), ("%Y", "%y"))
]
_TIME = re.compile(r"[T ]\d?\d:\d\d.*")
_EXCEL_ZERO = date(1899, 12, 30)


def read_csv(path: Path, record: Record) -> None:
    lines = read_bytes(path, "weather").decode("utf-8-sig", errors="replace").splitlines()
    top, separator, columns = _header(path.name, lines)
    if re.search(r"kW-hr|kWh", "".join(lines[:top])):
        raise InputError(f"{path.name} gives sunshine in kWh. Multiply it by 3.6, for MJ/m² a day.")
    rows = {}
    for number, line in enumerate(lines[top + 1 :], start=top + 2):
        cells = _cells(line, separator)
        if len(cells) > len(columns) and any(cells[len(columns) :]):
            raise InputError(f"Line {number} of {path.name} has more cells than the header.")
        row = {name: cell for name, cell in zip(columns, cells, strict=False) if name}
        if re.search(r"\d", when := _when(row)) and not cells[0].startswith("#"):
            rows[number] = when, row
    days = _dates(path.name, {number: when for number, (when, _) in rows.items()})
    for day, (number, (_, row)) in zip(days, rows.items(), strict=True):
        figures = {name: row.get(name, "").replace(",", ".") for name in (*NEEDED, *OPTIONAL)}
        record.add(day, figures, f"line {number} of {path.name}")


def _header(file: str, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """Its line, its separator, and what each column is."""
    tried = [
        (top, separator, [_column(cell) for cell in _cells(line[:LONGEST_HEADER], separator)])
        for top, line in enumerate(lines[:LONGEST_PREAMBLE])
        for separator in ",;\t| "
    ]
    nothing: tuple[int, str, list[tuple[str, str]]] = (0, ",", [])
    top, separator, named = max(
        tried, key=lambda one: len(dict(one[2]).keys() - {""}), default=nothing
    )
    columns = [name for name, _ in named]
    lacking = [name for name in NEEDED if name not in columns]
    if not _when(dict.fromkeys(columns, "1")):
        lacking.insert(0, "DATE")
    if lacking:
        raise InputError(
            f"{file} has no column {' or '.join(lacking).lower()}. It needs, in UTF-8: date, srad "
            "(MJ/m²), tmax and tmin (°C), and rain (mm)."
        )
    for name, unit in named:
        if name and columns.count(name) > 1:
            raise InputError(f"{file} has two columns for {name.lower()}. Keep one.")
        if unit and name in UNITS and not re.fullmatch(UNITS[name], unit):
            wanted = NEEDED[name][2] if name in NEEDED else "°C" if name == "DEWP" else "km a day"
            raise InputError(f"{file} gives {name.lower()} in {unit!r}. Convert it to {wanted}.")
    return top, separator, columns


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):  # a cell past the library's limit of size is no weather
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        return [cell.strip() for cell in cells]
    return []


def _column(header: str) -> tuple[str, str]:
    """What it is, or nothing if unknown, and the unit that follows its name."""
    whole = header.lower().replace("²", "2")
    for name, unit in [
        (whole, ""),
        *re.findall(r"^(.*?)[(\[](.*)", whole),
        whole.rpartition("_")[::2],
    ]:
        spelling, spelt_unit = (re.sub(r"[^a-z0-9]", "", part) for part in (name, unit))
        if spelling in _COLUMNS:
            return _COLUMNS[spelling], spelt_unit
    return "", ""


def _when(row: dict[str, str]) -> str:
    for names in (("DATE",), ("YEAR", "MONTH", "DAY"), ("YEAR", "DOY"), ("YEAR", "DAY"), ("DAY",)):
        if all(name in row for name in names):
            return " ".join(row[name] for name in names)
    return ""


def _dates(file: str, cells: dict[int, str]) -> list[date]:
    """Of the ways to read the whole column, the one by which most days follow each other."""
    texts = [" ".join(re.findall(r"[^\W_]+", _TIME.sub("", cell))) for cell in cells.values()]
    readings = [_read(texts, order) for order in [*_ORDERS, "DSSAT", "Excel"]]
    whole = [days for days in readings if len(days) == len(texts)]
    if not texts:
        raise InputError(f"{file} has a header and no days.")
    if not whole:
        number = list(cells)[max(map(len, readings))]
        raise InputError(
            f"{cells[number]!r:.40} on line {number} of {file} is not a date. Use YYYY-MM-DD."
        )
    return max(whole, key=lambda days: sum(abs(b - a) == timedelta(1) for a, b in pairwise(days)))


def _read(texts: Sequence[str], order: str) -> list[date]:
    """As many of the first as can be read so."""
    days = []
    with suppress(ValueError, OverflowError):
        for text in texts:
            if order == "Excel":
                days.append(_EXCEL_ZERO + timedelta(int(text)))
            elif order != "DSSAT":
                days.append(datetime.strptime(text, order).date())
            elif 1 <= int(text) % 1000 <= 366:
                days.append(dssat_date(int(text)))
            else:
                break
    return days
