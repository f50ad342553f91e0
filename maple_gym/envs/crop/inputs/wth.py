"""Read DSSAT's weather (.WTH) and climate (.CLI) files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs.experiment import dssat_date
from maple_gym.envs.crop.inputs.record import NEEDED, OPTIONAL, STATION, Figures, Record, number_in
from maple_gym.envs.crop.inputs.text import is_data, read_lines

LONGEST_HEADER = 300  # characters, which is 50 columns
_ALSO = {"WTHLAT": "LAT", "WTHLONG": "LONG", "WELEV": "ELEV", "TDEW": "DEWP", "VPRS": "VAPR"}
_FLAG = re.compile(r"(?<=[\d.])[A-Za-z]$")  # a letter after a value tells where it came from


def read_wth(path: Path, record: Record) -> None:
    lines = read_lines(path, "weather")
    record.station = record.station or station_in(lines)
    days = [(number, row) for number, row in _rows(lines) if "DATE" in row]
    if not days or "LAT" not in record.station:
        raise InputError(
            f"{path.name} is not a DSSAT weather file: it needs a latitude under @ INSI, and "
            "days under @DATE."
        )
    for number, row in days:
        where = f"line {number} of {path.name}"
        if not re.fullmatch(r"(\d{1,2}|[12]\d{3})?[0-3]\d\d", row["DATE"]):
            raise InputError(f"{row['DATE']!r:.20} on {where} is not a date as YYDDD or YYYYDDD.")
        row.setdefault("DCO2", row.get("CO2", ""))
        cells = {name: row.get(name, "") for name in (*NEEDED, *OPTIONAL)}
        record.add(dssat_date(int(row["DATE"])), cells, where)


def station_in(lines: Sequence[str]) -> Figures:
    row = next((row for _, row in _rows(lines) if "LAT" in row), {})
    row.setdefault("CCO2", row.get("CO2", ""))
    # A longitude may be below -99, which elsewhere marks a missing value. DSSAT only prints it.
    return {name: value for name in STATION if (value := number_in(row.get(name, ""))) is not None}


def _rows(lines: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row with its line number. A value ends under its header's end, or is blank."""
    names: list[str] = []
    ends = [0]
    for number, line in enumerate(lines, start=1):
        if line.startswith("@"):
            headers = list(re.finditer(r"[^@\s]+", line[:LONGEST_HEADER].partition("!")[0].upper()))
            names = [_ALSO.get(header[0], header[0]) for header in headers]
            ends = [-1, *(header.end() for header in headers)]
        elif is_data(line):
            cells = line.split()
            if len(cells) != len(names):
                cells = [line[ends[k] + 1 : ends[k + 1]].strip() for k in range(len(names))]
            values = (_FLAG.sub("", cell) for cell in cells)
            yield number, dict(zip(names, values, strict=True))
