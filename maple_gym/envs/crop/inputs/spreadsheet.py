"""Read daily weather from a CSV file, as people and weather services save it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise, product
from pathlib import Path

from maple_gym.core.csv_reader import open_table
from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs.experiment import dssat_date
from maple_gym.envs.crop.inputs.record import NEEDED, OPTIONAL, Record
from maple_gym.envs.crop.inputs.text import LARGEST_MB, check_size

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
UNITS = {  # as they are spelt after a name
    "SRAD": r"mj(m2|sqm)?(d|day)?1?",
    "RAIN": r"mm(d|day)?1?",
    "WIND": r"km(d|day)1?",
    **dict.fromkeys(("TMAX", "TMIN", "DEWP"), r"(deg(rees?)?)?c(elsius)?"),
}
_COLUMNS = {spelling: name for name, spellings in NAMES.items() for spelling in spellings.split()}
_ORDERS = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
_FORMATS = ["%Y %m %d", "%Y%m%d", "%Y %j", *map(" ".join, product(_ORDERS, ("%Y", "%y")))]
_TIME = re.compile(r"[T ]\d?\d:\d\d.*")
_DATE_PARTS = (("DATE",), ("YEAR", "MONTH", "DAY"), ("YEAR", "DOY"), ("YEAR", "DAY"), ("DAY",))
_EXCEL_ZERO = date(1899, 12, 30)


def read_csv(path: Path, record: Record) -> None:
    check_size(path, "weather")
    rows = {}
    # Only ASCII carries meaning here, so a title or a note may be in another encoding.
    with open_table(path, LARGEST_MB, _known, errors="replace") as table:
        columns, parts = _checked_columns(path.name, table.columns)
        if re.search(r"kW-hr|kWh", table.title):
            remedy = "Multiply it by 3.6, for MJ/m² a day."
            raise InputError(f"{path.name} gives sunshine in kWh. {remedy}")
        for number, cells in table.rows(columns.index(parts[0])):
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            when = " ".join(row[part] for part in parts)
            is_note = cells[0].lstrip().startswith("#") or (len(parts) > 1 and not any(cells[1:]))
            if re.search(r"\d", when) and not is_note:
                rows[number] = when, row
    days = _dates(path.name, {number: when for number, (when, _) in rows.items()})
    for day, (number, (_, row)) in zip(days, rows.items(), strict=True):
        figures = {name: row.get(name, "").replace(",", ".") for name in (*NEEDED, *OPTIONAL)}
        record.add(day, figures, f"line {number} of {path.name}")


def _known(header: Sequence[str]) -> set[str]:
    return {_column(cell)[0] for cell in header} - {""}


def _checked_columns(file: str, header: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """Return each column's name among `NAMES`, and the names of those that give the date."""
    named = [_column(cell) for cell in header]
    columns = [name for name, _ in named]
    parts = next((names for names in _DATE_PARTS if set(names) <= set(columns)), ("DATE",))
    if lacking := [name for name in (*parts, *NEEDED) if name not in columns]:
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
    return columns, parts


def _column(header: str) -> tuple[str, str]:
    """Return the column's name among `NAMES` and the unit that follows it, or empty strings."""
    whole = header.replace("²", "2")
    bracketed = re.findall(r"^(.*?)[(\[](.*)", whole)
    for name, unit in [(whole, ""), *bracketed, whole.rpartition("_")[::2]]:
        spelling, spelt_unit = (re.sub(r"[^a-z0-9]", "", part) for part in (name, unit))
        if spelling in _COLUMNS:
            return _COLUMNS[spelling], spelt_unit
    return "", ""


def _dates(file: str, cells: dict[int, str]) -> list[date]:
    """Parse the whole column in the one format by which the most days follow each other."""
    texts = [" ".join(re.findall(r"[^\W_]+", _TIME.sub("", cell))) for cell in cells.values()]
    readings = [_parse(texts, order) for order in [*_FORMATS, "DSSAT", "Excel"]]
    whole = [days for days in readings if len(days) == len(texts)]
    if not texts:
        raise InputError(f"{file} has a header and no days.")
    if not whole:
        number = list(cells)[max(map(len, readings))]
        raise InputError(
            f"{cells[number]!r:.40} on line {number} of {file} is not a date. Use YYYY-MM-DD."
        )
    return max(whole, key=lambda days: sum(abs(b - a) == timedelta(1) for a, b in pairwise(days)))


def _parse(texts: Sequence[str], order: str) -> list[date]:
    """Parse dates in this format, up to the first that does not fit it."""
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
