"""Lay out tables as plain text."""

from collections.abc import Sequence


def aligned(table: Sequence[Sequence[str]]) -> str:
    """Join the rows into lines, with the first column aligned left and the others right."""
    left, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([name.ljust(left), *map(str.rjust, cells, widths)]) for name, *cells in table
    )
