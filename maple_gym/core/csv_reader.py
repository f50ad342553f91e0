"""Read CSV tables as people and spreadsheets save them."""

import csv
import unicodedata
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from maple_gym.core.errors import InputError, first_line
from maple_gym.core.system.files import check_file

SEPARATORS = ",;\t| "
MAX_TITLE_LINES, MAX_HEADER_CHARACTERS = 60, 5000
Recognizer = Callable[[list[str]], Set[str]]  # finds the known columns among a line's cells


class CsvTable:
    """A table's header is the first of the top lines that names the most known columns.

    Attributes:
        title: The text above the header.
        columns: The header's cells, after `normalized`. The caller checks for those that it needs.
    """

    def __init__(self, lines: Iterator[str], name: str, recognize: Recognizer) -> None:
        top = list(islice(lines, MAX_TITLE_LINES)) or [""]
        guesses = ((k, one, _names(line, one)) for k, line in enumerate(top) for one in SEPARATORS)
        above, self._separator, self.columns = max(guesses, key=lambda g: len(recognize(g[2])))
        self.title, self._name, self._header_line = "".join(top[:above]), name, above + 1
        # The added empty line is a row of its own, unless a quotation mark is still open.
        self._lines = chain(top[above + 1 :], lines, ["\n"])

    def rows(self, key: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and cells, which are unstripped and fill every column.

        Empty rows are skipped, as are repeats of the header where files were joined. `key` is the
        index of a column that data fill: a row that begins with # and leaves it empty is a comment.
        """
        reader = csv.reader(self._lines, delimiter=self._separator, skipinitialspace=True)
        width, unusual = len(self.columns), {"", self.columns[key]}
        first = following = self._header_line + 1
        for cells in reader:
            line, following = following, first + reader.line_num
            if len(cells) != width:
                if "".join(cells[width:]).strip() and not cells[0].startswith("#"):
                    raise InputError(f"Line {line} of {self._name} has more cells than the header.")
                cells += [""] * width
            if (cell := cells[key].strip().lower()) not in unusual:
                yield line, cells
            elif not cell and "".join(cells).strip() and not cells[0].startswith("#"):
                yield line, cells  # for the caller to refuse
        if any(cells):
            raise InputError(f"Line {line} of {self._name} opens a quotation that never closes.")


@contextmanager
def open_table(
    path: Path, megabytes: int, recognize: Recognizer, errors: str = "strict"
) -> Iterator[CsvTable]:
    """Open a UTF-8 file of at most that size, to be read row by row. `errors` is as for `open`."""
    name = check_file("file", path, megabytes)
    try:
        with path.open(encoding="utf-8-sig", errors=errors, newline="") as file:
            yield CsvTable(file, path.name, recognize)
    except csv.Error as error:
        raise InputError(f"{name} is not CSV ({first_line(error)}).") from error
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.start + 20].decode(errors="replace")
        message = f'{name} is not in UTF-8, near {near!r}. Save it again, as "CSV UTF-8".'
        raise InputError(message) from error


def normalized(text: str) -> str:
    """Return the text in a form that is the same for any letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())


def _names(line: str, separator: str) -> list[str]:
    line = line[:MAX_HEADER_CHARACTERS].strip(" \r\n")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [normalized(cell).strip("*:# ") for cell in cells]
