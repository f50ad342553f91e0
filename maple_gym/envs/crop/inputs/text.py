"""Find and read a user's DSSAT files."""

from collections.abc import Iterable
from pathlib import Path

from maple_gym.core.errors import InputError
from maple_gym.core.system.files import check_file

LARGEST_MB, MOST_LINES = 64, 200_000  # which is five centuries of weather
# DSSAT counts columns in bytes, and this keeps one character a byte, whatever the file was in.
ENCODING = "latin-1"


def check_size(path: Path, kind: str) -> None:
    name, content = check_file(f"{kind} file", path, LARGEST_MB), path.read_bytes()
    if max(map(content.count, (b"\n", b"\r"))) > MOST_LINES:
        raise InputError(f"{name} is over the limit of {MOST_LINES:,} lines.")


def read_lines(path: Path, kind: str) -> list[str]:
    """Read a file in DSSAT's format, less what editors add: marks at its ends, and hard spaces."""
    check_size(path, kind)
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\x1a", b"")
    content = content.replace(b"\xc2\xa0", b" ")
    return [line.decode(ENCODING).rstrip() for line in content.splitlines()]


def is_data(line: str) -> bool:
    """Say whether a line holds data, and is not a title, a header, a comment or blank."""
    return line[:1] not in "*$@!" and not line.lstrip().startswith("!")


def find_beside(experiment: Path | None, names: Iterable[str], usual: str) -> list[Path]:
    """Find the named files in the experiment's folder, or in an installation's `usual` folder."""
    homes = [] if experiment is None else [experiment.parent, experiment.parent / ".." / usual]
    folders = [{path.name.upper(): path for path in home.glob("*")} for home in homes]
    return [files[name.upper()] for name in names for files in folders if name.upper() in files]
