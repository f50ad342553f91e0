"""Step DSSAT by pausing it at the end of each day, and writing the next day's orders."""

import struct
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from maple_gym.envs.crop.engines.folders import FolderPool
from maple_gym.envs.crop.engines.outputs import MATURE, SUMMARY_ONLY, UNKNOWN_AT_FIRST, State
from maple_gym.envs.crop.engines.process import Process
from maple_gym.envs.crop.engines.symbols import Symbols
from maple_gym.envs.crop.engines.tracer import RCX, Regions, Tracee
from maple_gym.envs.crop.schedule import Schedule

# Each variable's source file, Fortran name, type as `struct` spells it, and length. Of an array the
# first element is read: of `amtfer` and `napfer`, that for nitrogen.
READ = {
    "istage": ("MZ_CERES.for", "istage", "i", 1),
    "vstage": ("MZ_CERES.for", "vstage", "f", 1),
    "grnwt": ("MZ_CERES.for", "sdwt", "f", 1),
    "topwt": ("MZ_CERES.for", "topwt", "f", 1),
    "swfac": ("MZ_CERES.for", "swfac", "f", 1),
    "dtt": ("MZ_CERES.for", "dtt", "f", 1),
    "rtdep": ("MZ_CERES.for", "rtdep", "f", 1),
    "pcngrn": ("MZ_CERES.for", "pcngrn", "f", 1),
    "wtnup": ("MZ_CERES.for", "wtnup", "f", 1),
    "nstres": ("LAND.for", "nstres", "f", 1),
    "xlai": ("LAND.for", "xlai", "f", 1),
    "ep": ("LAND.for", "ep", "f", 1),
    "cleach": ("SOILNI.for", "cleach", "f", 1),
    "wtdep": ("WATBAL.for", "wtdep", "f", 1),
    "managed_wtdep": ("WATBAL.for", "actwtd", "f", 1),
    "cumsumfert": ("Fert_Place.for", "amtfer", "f", 3),
    "napfer": ("Fert_Place.for", "napfer", "i", 3),
    "totir": ("MgmtOps.for", "totir", "f", 1),
    **{name: ("weathr.for", name, "f", 1) for name in ("tmax", "tmin", "srad", "rain")},
    "yrdoy": ("LAND.for", "yrdoy", "i", 1),
    "nlayr": ("SOILNI.for", "nlayr", "i", 1),
}
MOST_LAYERS, MOST_DOSES = 20, 9000  # the lengths of DSSAT's arrays
_NUMBERS = struct.Struct("".join(code for _, _, code, _ in READ.values()) + "i")  # and YREND


class Addresses(NamedTuple):
    weather: int  # a function whose fourth argument is YREND, the last day, kept on the stack
    day_ends: int  # the last function of the set-up and of each day
    numbers: list[tuple[int, int]]
    soil_water: int
    fertilizer: list[tuple[int, int]]  # the first row's date and amount
    irrigation: list[tuple[int, int]]
    window: list[tuple[int, int]]  # the first and last day for planting


@cache
def addresses_in(executable: Path) -> Addresses:
    symbols = Symbols(executable)

    def pair(source: str, first: str, second: str, length: int) -> list[tuple[int, int]]:
        return [(symbols.variable(source, name, 4 * length), 4) for name in (first, second)]

    return Addresses(
        symbols.function("weathr_"),
        symbols.function("opmgmt_"),
        [(symbols.variable(file, name, 4 * size), 4) for file, name, _, size in READ.values()],
        symbols.variable("LAND.for", "sw", 4 * MOST_LAYERS),
        pair("Fert_Place.for", "fday", "anfer", MOST_DOSES),
        pair("IRRIG.for", "julapl", "amir", MOST_DOSES),
        pair("AUTPLT.for", "pwdinf", "pwdinl", 1),
    )


class PausedRun:
    """A paused `Run` rewrites the first row of DSSAT's management tables for each dose."""

    def __init__(self, folders: FolderPool, season: int, schedule: Schedule) -> None:
        self._site, self._season, self._day = folders.site, season, 0
        self._at = addresses_in(folders.installation.executable)
        self._thread = threading.get_native_id()
        self._state: Regions | None = None
        self._fertilizer = Regions(self._at.fertilizer)
        self._irrigation = Regions(self._at.irrigation)
        # Without a row in a table, DSSAT would never look at what is written there.
        placeholders = Schedule({0: 0.0}, {0: 0.0})
        self._process = Process(folders, [(season, placeholders)], SUMMARY_ONLY, gated=True)
        try:
            self._tracee = Tracee(self._process, folders.installation.executable)
            self._tracee.break_at(self._at.weather)
            self._tracee.resume()
        except (ProcessLookupError, FileNotFoundError, BrokenPipeError):
            self._ended_early()
        except BaseException:
            self.close()
            raise

    def begin_day(self, schedule: Schedule) -> None:
        day, self._day = self._day, self._day + 1
        tracee, today = self._tracee, self._site.yrdoys[day]
        try:
            if self._site.fertilizer and (day in schedule.anfer or day == 0):
                tracee.write(self._fertilizer, _row(today, schedule.anfer.get(day, 0)))
            if self._site.irrigation and (day in schedule.amir or day == 0):
                tracee.write(self._irrigation, _row(today, schedule.amir.get(day, 0)))
            if day == schedule.planting:
                tracee.write(Regions(self._at.window), struct.pack("ii", today, today))
            tracee.resume()
        except ProcessLookupError:
            self._ended_early()

    def end_day(self) -> tuple[State, bool]:
        try:
            regions = self._state or self._find_last_day()
            if not self._tracee.wait():
                self._ended_early()
            memory = self._tracee.read(regions)
        except ProcessLookupError:
            self._ended_early()
        *numbers, today, layers, last_day = _NUMBERS.unpack_from(memory)
        state = dict(zip(READ, numbers, strict=False))
        state["sw"] = np.frombuffer(memory, np.float32, layers, _NUMBERS.size)
        if self._day == 0:
            return _in_gym_units(state) | dict.fromkeys(UNKNOWN_AT_FIRST, 0.0), False
        if (over := today <= last_day) and state["istage"] != MATURE:
            self._site.check_weather(self._season, self._day)
            self._run_to_exit()
        return _in_gym_units(state), over

    def is_steppable(self) -> bool:
        return self._thread == threading.get_native_id()

    def close(self) -> None:
        self._process.close()

    def _find_last_day(self) -> Regions:
        if not self._tracee.wait():
            self._ended_early()
        last_day, water = (self._tracee.registers[RCX], 4), (self._at.soil_water, 4 * MOST_LAYERS)
        self._state = Regions([*self._at.numbers, last_day, water])
        self._tracee.break_at(self._at.day_ends)
        self._tracee.resume()
        return self._state

    def _run_to_exit(self) -> None:
        """Let DSSAT finish, since only its warnings tell a failed crop from a failed run."""
        with suppress(ProcessLookupError):
            self._tracee.clear_breakpoint()
            self._tracee.resume()
            self._tracee.wait()
        self._process.wait()
        self._process.check_warnings()

    def _ended_early(self) -> NoReturn:
        try:
            self._process.wait()
            raise self._process.failure("ended before the season did")
        finally:
            self.close()


def _row(date: int, amount: float) -> bytes:
    return struct.pack("if", date if amount else 0, amount)


def _in_gym_units(state: State) -> State:
    for name in ("grnwt", "topwt", "wtnup"):
        state[name] *= 10  # from g/m²
    state["swfac"], state["nstres"] = 1 - state["swfac"], 1 - state["nstres"]
    state["pcngrn"] /= 100
    state["wtdep"] = min(state["wtdep"], state.pop("managed_wtdep"))
    return state
