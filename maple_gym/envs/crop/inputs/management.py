"""Write the fertilizer and irrigation tables, with the agent's rows for the experiment's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs.experiment import Experiment, dssat_date

# Ammonium nitrate, broadcast at a depth of 10 cm, and furrows that lose no water: gym-DSSAT's.
USUAL_FERTILIZER, USUAL_IRRIGATION = "FE001 AP001    10", "IR001"
USUAL_EFFICIENCY = "    1   -99   -99   -99   -99   -99   -99 -99"
WATERING = ("IR001", "IR002", "IR003", "IR004", "IR005", "IR006")  # others set tables and bunds
_DATED, _AFTER_PLANTING, _NONE = "R", "D", "N"  # values of FERTI and IRRIG; the rest are automatic
_FAMN, _IRVAL = slice(27, 32), slice(15, 20)  # the columns of a row's amount
_DOSES = {"FERTI": ("fertilizer", _FAMN, "kg N/ha"), "IRRIG": ("irrigation", _IRVAL, "mm")}


@dataclass(frozen=True)
class Table:
    """A table is a FileX's fertilizer or irrigation section, with the agent's rows left open.

    Attributes:
        heading: The section's lines before its rows.
        form: What follows the date in an agent's row, as the user's file has it.
        amount: The rest of that row, with a place for the amount.
        kept: The date and the rest of each row that is not the agent's to replace.
        replaced: What the agent takes over, in words.
    """

    heading: str
    form: str
    amount: str
    kept: tuple[tuple[date, str], ...]
    replaced: str

    def text(self, doses: Mapping[date, float]) -> str:
        """Return the section with its rows by date, and within a day the agent's first."""
        ours = [(day, self.form + self.amount.format(dose)) for day, dose in doses.items()]
        rows = sorted([*ours, *self.kept], key=lambda row: row[0])
        return self.heading + "".join(f" 1 {day:%y%j} {rest}\n" for day, rest in rows)


def fertilizer_table(experiment: Experiment) -> Table:
    """Give the agent's nitrogen the form of the first dose, and keep phosphorus and potassium."""
    rows = [row.ljust(44) for row in _rows_in_use(experiment, "MF", "FERTI")]
    doses = [row for row in rows if _amount(row[_FAMN]) > 0]
    simulated = "Y" in (experiment["PHOSP"], experiment["POTAS"])
    others = [row for row in rows if simulated and max(map(_amount, (row[33:38], row[39:44]))) > 0]
    return Table(
        "*FERTILIZERS\n@F FDATE  FMCD  FACD  FDEP  FAMN  FAMP  FAMK  FAMC  FAMO  FOCD\n",
        doses[0][9:26] if doses else USUAL_FERTILIZER,
        " {:5.0f}     0     0     0     0   -99",
        _kept(experiment, "FERTI", [f"{row[:27]}    0{row[32:]}" for row in others]),
        _in_words(experiment, "FERTI", doses),
    )


def irrigation_table(experiment: Experiment) -> Table:
    """Give the agent's water the method and the efficiency of the first dose."""
    efficiency, *rows = _rows_in_use(experiment, "MI", "IRRIG") or [f" 1 {USUAL_EFFICIENCY}"]
    doses = [row for row in rows if row[9:14].upper() in WATERING]
    return Table(
        "*IRRIGATION AND WATER MANAGEMENT\n@I  EFIR  IDEP  ITHR  IEPT  IOFF  IAME  IAMT IRNAME\n"
        f" 1 {efficiency[3:]}\n@I IDATE  IROP IRVAL\n",
        doses[0][9:14] if doses else USUAL_IRRIGATION,
        " {:5.1f}",
        _kept(experiment, "IRRIG", [row for row in rows if row not in doses]),
        _in_words(experiment, "IRRIG", doses),
    )


def _rows_in_use(experiment: Experiment, factor: str, switch: str) -> list[str]:
    return [] if experiment[switch] == _NONE else experiment.table(factor)


def _kept(experiment: Experiment, switch: str, rows: Sequence[str]) -> tuple[tuple[date, str], ...]:
    for row in rows:
        if experiment[switch] == _AFTER_PLANTING or not row[3:8].strip().isdecimal():
            raise InputError(
                f"The row {row.strip()!r} of {experiment.name} must stay beside the agent's, so it "
                f"needs a date. Give it one as YYDDD, and set {switch} to R."
            )
    return tuple((dssat_date(int(row[3:8])), row[9:]) for row in rows)


def _in_words(experiment: Experiment, switch: str, rows: Sequence[str]) -> str:
    kind, amount, unit = _DOSES[switch]
    when = "{} days after planting" if experiment[switch] == _AFTER_PLANTING else "on {}"
    listed = ", ".join(f"{_amount(r[amount]):g} {unit} {when.format(r[3:8].strip())}" for r in rows)
    parts = [f"the {kind} rows ({listed})"] if rows else []
    if experiment[switch] not in (_DATED, _AFTER_PLANTING, _NONE):
        parts.append(f"the automatic {kind}")
    return " and ".join(parts) or f"no {kind} row, as there is none"


def _amount(cell: str) -> float:
    try:
        return float(cell.strip() or 0)
    except ValueError:
        raise InputError(f"The experiment has {cell!r} where an amount belongs.") from None
