"""Read DSSAT's output files."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from maple_gym.envs.crop.engines.process import Process
from maple_gym.envs.crop.inputs.experiment import dssat_date

# The FileX's switches, from FNAME to FMOPT. A VBOSE of 0 leaves the summary and fatal warnings.
SUMMARY_ONLY = "".join(f"{switch:>6}" for switch in "NNY1NNNNNN0NNA")
DAILY = "".join(f"{switch:>6}" for switch in "NNY1YNYYNNNNYA")

State = dict[str, Any]  # at the end of a day, in gym-DSSAT's names and units
BARE, SOWN, DYING, MATURE = 7, 8, 6, 10
STAGES = (BARE, SOWN, 9, 1, 2, 3, 4, 5, DYING, MATURE)  # CERES-Maize's, in their order
UNKNOWN_AT_FIRST = ("tmax", "tmin", "srad", "rain", "wtdep")  # and given as 0 before the first day
# Each variable's column and factor, by file.
COLUMNS: dict[str, dict[str, tuple[str, float]]] = {
    "PlantGro.OUT": {
        "vstage": ("L#SD", 1),
        "xlai": ("LAID", 1),
        "grnwt": ("GWAD", 1),
        "topwt": ("CWAD", 1),
        "swfac": ("WSPD", 1),
        "nstres": ("NSTD", 1),
        "rtdep": ("RDPD", 100),
        "dtt": ("DTTD", 1),
    },
    "PlantN.OUT": {"pcngrn": ("GN%D", 0.01), "wtnup": ("NUPC", 1)},
    "SoilNi.OUT": {"cleach": ("NLCC", 1), "cumsumfert": ("NAPC", 1), "napfer": ("NI#M", 1)},
    "SoilWat.OUT": {"totir": ("IRRC", 1), "wtdep": ("DTWT", 1)},
    "ET.OUT": {"ep": ("EPAA", 1)},
    "Weather.OUT": {
        "tmax": ("TMXD", 1),
        "tmin": ("TMND", 1),
        "srad": ("SRAD", 1),
        "rain": ("PRED", 1),
    },
}


class Summary(NamedTuple):
    """A summary gives a season's totals in whole kg/ha and mm. `planted` is a day, or None."""

    days: int
    planted: int | None
    grnwt: float
    pcngrn: float
    cumsumfert: float
    napfer: float
    cleach: float
    totir: float


def summaries(process: Process, count: int) -> list[Summary]:
    names = ("SDAT", "PDAT", "HDAT", "HWAM", "GNAM", "NICM", "NI#M", "NLCM", "IRCM")
    rows = _table(process, "Summary.OUT", names)
    if len(rows) != count:
        raise process.failure(f"finished {len(rows)} seasons of {count}")
    found = []
    for start, planting, harvest, *totals in rows:
        planted, last = (_day(start, date) for date in (planting, harvest))
        grain, nitrogen, *others = (max(total, 0) for total in totals)  # -99 where there is none
        found.append(Summary((last or 0) + 1, planted, grain, nitrogen / max(grain, 1), *others))
    return found


def daily_states(process: Process) -> list[State]:
    """Return the state before the first day, and after each. Crop files begin at planting."""
    summaries(process, 1)
    header = next((line for line in process.folder.lines("SoilWat.OUT") if line[:1] == "@"), "")
    layers = _table(process, "SoilWat.OUT", ["DAS", *re.findall(r"SW\d+D", header)])
    if not layers:
        raise process.failure("wrote no daily output")
    zeros = {name: 0.0 for columns in COLUMNS.values() for name in columns}
    states: list[State] = [zeros | {"sw": np.array(row[1:], np.float32)} for row in layers]
    for file, columns in COLUMNS.items():
        factors = [(name, factor) for name, (_, factor) in columns.items()]
        for day, *values in _table(process, file, ["DAS", *(name for name, _ in columns.values())]):
            for (name, factor), value in zip(factors, values, strict=True):
                states[int(day)][name] = value * factor
    for state, stage in zip(states, _stages(process, len(states)), strict=True):
        state["istage"] = stage
    states[0] |= dict.fromkeys(UNKNOWN_AT_FIRST, 0.0)
    return states


def _stages(process: Process, count: int) -> list[int]:
    """Return each day's growth stage from the list of events, as daily files merge some."""
    stages = [BARE] * count
    events = "\n".join(process.folder.lines("MgmtEvent.OUT"))
    for day, ended in re.findall(r" (\d+) +\d+ +MZ +0([1-9]) \w", events):
        stages[int(day) :] = [STAGES[STAGES.index(int(ended)) + 1]] * (count - int(day))
    start, maturity = _table(process, "Summary.OUT", ["SDAT", "MDAT"])[0]
    if (day := _day(start, maturity)) is not None and stages[-1] != BARE:
        stages[day + 1 :] = [MATURE if stages[day] == DYING else DYING] * (count - day - 1)
    return stages


def _day(start: float, date: float) -> int | None:
    return (dssat_date(int(date)) - dssat_date(int(start))).days if 0 < date < 9e6 else None


def _table(process: Process, file: str, names: Sequence[str]) -> list[list[float]]:
    """Read the named columns. A number ends under its header's end, and may touch the next."""
    rows, spans = [], None
    try:
        for line in process.folder.lines(file):
            if line.startswith("@"):
                headers = {found[1]: found.span() for found in re.finditer(r" *(\S+)", line)}
                spans = [slice(*headers[name]) for name in names]
            elif spans and line.lstrip()[:1].isdigit():
                rows.append([float(line[span]) for span in spans])
    except (KeyError, ValueError) as error:
        raise process.failure(f"wrote a {file} that is not version 4.8's ({error})") from error
    return rows
