"""Keep measured weather, whatever file it came from, and cut each season's share of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import takewhile
from statistics import fmean

from maple_gym.core.errors import InputError

MISSING = -99.0
LONGEST_SEASON = 730  # days
# The least and the most that a day can have, and the unit.
NEEDED = {
    "SRAD": (0, 50, "MJ/m² a day"),
    "TMAX": (-70, 60, "°C"),
    "TMIN": (-80, 45, "°C"),
    "RAIN": (0, 2000, "mm"),
}
OPTIONAL = ("DEWP", "WIND", "PAR", "RHUM", "VAPR", "DCO2", "OZON7")
STATION = ("LAT", "LONG", "ELEV", "TAV", "AMP", "REFHT", "WNDHT", "CCO2")
Figures = Mapping[str, float]  # by DSSAT's name
_DAY = timedelta(1)


@dataclass(frozen=True)
class Stretch:
    """A stretch is the unbroken weather from one season's first day on.

    Attributes:
        file: That weather as the text of a .WTH file.
        shortfall: What the user is told if the season outlasts its `days`.
        ends_record: Whether the stretch stops because the record does.
    """

    year: int
    days: int
    file: str
    shortfall: str
    ends_record: bool


@dataclass
class Record:
    """A record counts a faulty day as missing, which is an error once a season needs that day."""

    name: str
    station: Figures = field(default_factory=dict)
    days: dict[date, Figures] = field(default_factory=dict)
    faults: dict[date, str] = field(default_factory=dict)

    def add(self, day: date, cells: Mapping[str, str], where: str) -> None:
        if not 1000 <= day.year < 9000:
            raise InputError(f"{where} has the year {day.year}, outside 1000 to 8999.")
        try:
            figures = _figures(cells)
        except ValueError as error:
            self.faults[day] = f"{where} has {error}"
            return
        if self.days.setdefault(day, figures) != figures:
            raise InputError(f"{where} gives {day} again, with other weather.")

    def years(self, start: date) -> list[int]:
        """List the years with any weather in the three months from `start`'s day of the year."""
        starts = {day - timedelta(start.timetuple().tm_yday - 1) for day in self.days | self.faults}
        return sorted({day.year for day in starts if day.month <= 3})

    def begins_after(self, day: date) -> bool:
        return min(self.days | self.faults) > day

    def climate(self) -> Figures:
        """Return the mean and the range of the months' temperatures (°C), which set the soil's."""
        months = defaultdict(list)
        for day, figures in self.days.items():
            months[day.month].append((figures["TMAX"] + figures["TMIN"]) / 2)
        means = [fmean(month) for month in months.values()] or [MISSING]
        return {"TAV": fmean(means), "AMP": max(means) - min(means)}

    def stretch(self, year: int, start: date) -> Stretch:
        """Cut out one year's season under the experiment's dates, so that nothing else moves."""
        first = in_year(start, year)
        days = (first + k * _DAY for k in range(LONGEST_SEASON))
        rows = [self.days[day] for day in takewhile(lambda day: day in self.days, days)]
        lacking = first + len(rows) * _DAY
        resumes = any(lacking + k * _DAY in self.days for k in range(366))
        ends = not (resumes or lacking in self.faults)
        gap = f"ends on {lacking - _DAY}" if ends and rows else "lacks that day"
        cause = self.faults.get(lacking, f"{self.name} {gap}")
        shortfall = f"The season of {year} needs the weather of {lacking}, but {cause}."
        if not rows:
            raise InputError(shortfall)
        eve = self.days.get(first - _DAY, rows[0])
        return Stretch(year, len(rows), self._file(start, eve, rows), shortfall, ends)

    def _file(self, start: date, eve: Figures, rows: list[Figures]) -> str:
        names = [*NEEDED, *(name for name in OPTIONAL if any(name in row for row in rows))]
        # DSSAT gives a FileX's two-digit years the century that puts them after the first row.
        dated = [(-7305, eve), *enumerate([eve, *rows], -1)]  # by days from the start
        lines = [
            "$WEATHER",
            "@ INSI" + "".join(f"{name:>9}" for name in STATION),
            "  SITE" + "".join(f"{self.station.get(name, MISSING):9.3f}" for name in STATION),
            "@  DATE" + "".join(f"{name:>9}" for name in names),
        ]
        for offset, row in dated:
            figures = "".join(f"{row.get(name, MISSING):9.3f}" for name in names)
            lines.append(f"{start + offset * _DAY:%Y%j}{figures}")
        return "\n".join([*lines, ""])


def in_year(day: date, year: int) -> date:
    """Return the date in `year` that has the same day of the year."""
    return date(year, 1, 1) + (day - date(day.year, 1, 1))


def number_in(cell: str) -> float | None:
    """Parse a number, or return None for a missing value: a blank, a word, -99 or -999."""
    try:
        value = float(cell)
    except ValueError:
        return None
    return value if MISSING < value < 1e4 else None


def _figures(cells: Mapping[str, str]) -> Figures:
    figures = {name: x for name, cell in cells.items() if (x := number_in(cell)) is not None}
    for name, (least, most, unit) in NEEDED.items():
        if name not in figures:
            raise ValueError(f"{cells.get(name, '')!r:.20} for {name.lower()}")
        if not least <= figures[name] <= most:
            raise ValueError(f"a {name.lower()} of {cells[name]}, outside {least} to {most} {unit}")
    if figures["TMIN"] > figures["TMAX"]:
        raise ValueError(f"a tmin of {cells['TMIN']}, above its tmax of {cells['TMAX']}")
    return figures
