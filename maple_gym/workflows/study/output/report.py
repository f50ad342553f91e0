"""Write a study's tables and figures as CSV, one self-contained page, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from maple_gym.core.system.files import atomic_write, write_text
from maple_gym.workflows.pages import embedded, render
from maple_gym.workflows.study.config import Study
from maple_gym.workflows.study.output.curves import plot_curves
from maple_gym.workflows.study.output.summary import Cell, Section
from maple_gym.workflows.study.runs import METRICS, SHARES, Outcome, Run

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$"}
LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "]": "{]}"}
# The name of one of our figures, or of its draft. A user may keep other files beside them.
FIGURE = re.compile(r"\d+-[a-z0-9_]*-[a-z0-9_]*\.(pdf|png)|\..*\.part")
Table = list[list[str]]  # the heading, and then the rows


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    columns = dict.fromkeys(column for row in rows for column in row)
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())


def write_report(
    folder: Path,
    title: str,
    study: Study,
    sections: Sequence[Section],
    failures: Sequence[tuple[Run, Outcome]],
) -> None:
    for old in folder.glob("figures/*"):
        if FIGURE.fullmatch(old.name):
            old.unlink()
    parts = []
    for number, section in enumerate(sections, start=1):
        part = {
            "title": section.title,
            "table": table_of(section, section.at(study.tables_at)),
            "whole_table": table_of(section, section.cells),
        }
        if section.metrics:
            figure = plot_curves(section)
            stem = f"figures/{number}-{slug(section.environment, section.teacher)}"
            for kind in ("pdf", "png"):
                with atomic_write(folder / f"{stem}.{kind}") as file:
                    figure.savefig(file, format=kind, dpi=150)
            part |= {"figure": stem, "picture": embedded((folder / f"{stem}.png").read_bytes())}
        parts.append(part)
    values = {"title": title, "study": study, "parts": parts, "failures": failures}
    for name in ("report.md", "tables.tex", "report.html"):
        text = render(f"study/output/{name}", **values, md=_escape_markdown, tex=_escape_latex)
        write_text(folder / name, text)


def table_of(section: Section, cells: Sequence[Cell], intervals: bool = True) -> Table:
    metrics = section.metrics
    table = [["Method", "Questions", "Policy", *(METRICS[name] for name in metrics)]]
    for cell in cells:
        policy = f"failed: {cell.failed} of {cell.seeds}" if cell.failed else cell.policy
        figures = (_format_statistic(cell, name, intervals) for name in metrics)
        fewer = f"{int(cell.asked)} of " if cell.asked < cell.questions and not cell.failed else ""
        table.append([cell.method, f"{fewer}{cell.questions}", policy, *figures])
    return table


def slug(*names: str) -> str:
    """Join names into a string that is safe as a file's name."""
    return "-".join(re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] for name in names)


def _format_statistic(cell: Cell, metric: str, interval: bool) -> str:
    if metric not in cell.statistics:
        return "failed" if cell.failed else ""
    decimals = 4 if metric == "cost_difference" else 3
    unit, scale, digits = ("%", 100, 1) if metric in SHARES else ("", 1, decimals)
    mean, low, high = (
        f"{round(scale * value, digits) + 0.0:.{digits}f}".replace("-", "−")
        for value in cell.statistics[metric]
    )
    return f"{mean}{unit} ({low}, {high})" if interval and low != high else f"{mean}{unit}"


def _escape_markdown(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", str(text))


def _escape_latex(text: object) -> str:
    return str(text).translate(str.maketrans(LATEX))
