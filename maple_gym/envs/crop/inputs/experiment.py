"""Edit one treatment of a FileX in place, never rebuilding it, since DSSAT reads by column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs.text import is_data

LONGEST_LINES = 20_000
FACTORS = ("CU", "FL", "SA", "IC", "MP", "MI", "MF", "MR", "MC", "MT", "ME", "MH", "SM")
# Each factor that matters here, and how the title of its section begins.
SECTIONS = {
    "CU": "*CULTI",
    "FL": "*FIELD",
    "MP": "*PLANT",
    "MI": "*IRRIG",
    "MF": "*FERTI",
    "SM": "*SIMUL",
}
# The factor, which of its level's rows, and the first and end column. From DSSAT's InputModule.
CELLS = {
    **{factor: ("TR", 0, 34 + 3 * k, 37 + 3 * k) for k, factor in enumerate(FACTORS)},
    "CR": ("CU", 0, 3, 5),
    "INGENO": ("CU", 0, 6, 12),
    "WSTA": ("FL", 0, 12, 20),
    "ID_SOIL": ("FL", 0, 69, 79),
    "PDATE": ("MP", 0, 3, 8),
    "EDATE": ("MP", 0, 9, 14),
    "NYERS": ("SM", 0, 15, 20),
    "START": ("SM", 0, 31, 32),
    "SDATE": ("SM", 0, 33, 38),
    "RSEED": ("SM", 0, 39, 44),
    "SMODEL": ("SM", 0, 71, 79),
    "WATER": ("SM", 1, 19, 20),
    "NITRO": ("SM", 1, 25, 26),
    "PHOSP": ("SM", 1, 37, 38),
    "POTAS": ("SM", 1, 43, 44),
    "WTHER": ("SM", 2, 19, 20),
    "PLANT": ("SM", 3, 19, 20),
    "IRRIG": ("SM", 3, 25, 26),
    "FERTI": ("SM", 3, 31, 32),
    "OUTPUTS": ("SM", 4, 14, 98),
    "PFRST": ("SM", 5, 15, 20),
    "PLAST": ("SM", 5, 21, 26),
}


@dataclass(frozen=True)
class Experiment:
    """An experiment is a FileX with one treatment chosen. `experiment["WTHER"]` is a cell of it."""

    name: str
    lines: tuple[str, ...]
    treatment: int
    rows: Mapping[str, Sequence[int]] = field(compare=False)  # the treatment's lines, by factor

    @classmethod
    def of(cls, name: str, lines: Sequence[str], treatment: int | str | None) -> "Experiment":
        if len(lines) > LONGEST_LINES:
            raise InputError(f"{name} is over the limit of {LONGEST_LINES:,} lines.")
        levels: dict[tuple[str, int], list[int]] = defaultdict(list)
        for index, (title, line) in enumerate(zip(_titles(lines), lines, strict=True)):
            if is_data(line) and line[:3].strip().isdecimal():
                levels[title, int(line[:3])].append(index)
        treatments = {number: rows for (title, number), rows in levels.items() if title == "*TREAT"}
        names = {number: lines[rows[0]][9:34].strip() for number, rows in treatments.items()}
        number = _chosen(name, names, treatment)
        if len(treatments[number]) > 1:
            raise InputError(f"Treatment {number} of {name} is a rotation. Give one maize season.")
        whole = cls(name, tuple(lines), number, {"TR": treatments[number]})
        rows = {
            factor: levels[title, int(whole[factor])] if whole[factor].isdecimal() else []
            for factor, title in SECTIONS.items()
        }
        return replace(whole, rows={**whole.rows, **rows})

    def __getitem__(self, cell: str) -> str:
        index, first, end = self._place(cell)
        return self.lines[index][first:end].strip().upper()

    def edited(self, **cells: str | int) -> "Experiment":
        lines = list(self.lines)
        for cell, value in cells.items():
            index, first, end = self._place(cell)
            line = lines[index].ljust(end)
            lines[index] = f"{line[:first]}{value:{end - first}}{line[end:]}".rstrip()
        return replace(self, lines=tuple(lines))

    def without(self, factor: str) -> "Experiment":
        """Turn a factor's section into comments, so that DSSAT's messages keep their lines."""
        titled = zip(_titles(self.lines), self.lines, strict=True)
        lines = ("!" if title == SECTIONS[factor] else line for title, line in titled)
        return replace(self, lines=tuple(lines))

    def table(self, factor: str) -> list[str]:
        return [self.lines[index] for index in self.rows[factor]]

    def date_in(self, cell: str) -> date:
        if not self[cell].isdecimal() or not 1 <= int(self[cell]) % 1000 <= 366:
            raise InputError(f"{cell} in {self.name} is {self[cell]!r}, not a date as YYDDD.")
        return dssat_date(int(self[cell]))

    def _place(self, cell: str) -> tuple[int, int, int]:
        factor, row, first, end = CELLS[cell]
        if row >= len(self.rows[factor]):
            raise InputError(
                f"Treatment {self.treatment} of {self.name} has no row with {cell}, which belongs "
                f"in the section that begins {SECTIONS[factor]}."
            )
        return self.rows[factor][row], first, end


def dssat_date(number: int) -> date:
    """Parse YYYYDDD, or YYDDD, which DSSAT takes to lie between 1936 and 2035."""
    year, day = divmod(number, 1000)
    year += 2000 if year <= 35 else 1900 if year < 100 else 0
    return date(year, 1, 1) + timedelta(day - 1)


def _titles(lines: Sequence[str]) -> list[str]:
    """Return, for each line, the first six characters of its section's title."""
    titles = [""]
    for line in lines:
        titles.append(line[:6].upper() if line.startswith("*") else titles[-1])
    return titles[1:]


def _chosen(file: str, names: Mapping[int, str], wanted: int | str | None) -> int:
    if not names:
        raise InputError(f"{file} is not a DSSAT experiment: it has no rows under *TREATMENTS.")
    if wanted is None and len(names) == 1:
        return next(iter(names))
    said = str(wanted).strip().upper()
    matches = [number for number, name in names.items() if said in (str(number), name.upper())]
    if wanted is None or len(matches) != 1:
        fault = f"{len(names)} treatments" if wanted is None else f"no one treatment {wanted!r}"
        listed = "; ".join(f"{number} ({name})" for number, name in names.items())
        raise InputError(f"{file} has {fault}. Set treatment to one of: {listed}.")
    return matches[0]
