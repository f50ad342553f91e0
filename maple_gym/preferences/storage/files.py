"""Reading and writing preference files, so that whatever was saved opens and none is lost."""

import filecmp
import shutil
import warnings
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from maple_gym.core.errors import InputError, MapleWarning, first_line
from maple_gym.core.options import personal_options, warn_of_ignored_options
from maple_gym.core.system.files import PathLike, atomic_write, check_file
from maple_gym.core.task import Task
from maple_gym.preferences.storage import schema
from maple_gym.preferences.storage.packing import Table, parse, with_table

LARGEST_MB = 64  # of a file that does not begin as a preference does


class Archive:
    """Saves one learner, and knows the files that it has read or written, which it may replace."""

    def __init__(self, task: Task) -> None:
        self._here, self._origin = (
            schema.SavedEnvironment.of(task),
            schema.SavedEnvironment.of(task),
        )
        self._stamps: dict[Path, tuple[int, ...]] = {}

    def adopt(self, path: PathLike, saved: schema.SavedPreference, is_origin: bool) -> None:
        """Note that the learner holds all that this file does, and whether it began there."""
        self._origin = saved.environment if is_origin else self._origin
        warn_of_ignored_options(saved.environment.id, saved.environment.options, self._here.options)
        for source in (saved.environment, self._here):  # so the present environment's prevail
            self._origin.options |= personal_options(source.id, source.options)
        self._stamps[Path(path).resolve()] = _stamp(Path(path))

    def check(self, path: PathLike) -> None:
        """Refuse a destination that holds something other than a preference."""
        path = Path(path)
        if self._is_foreign(path) and not (path.is_file() and _begins_as_one(path)):
            raise InputError(f"{str(path)!r} exists and is not a preference. Name another file.")

    def write(self, path: PathLike, learner: schema.Learner) -> None:
        """Save a learner. Another one's file is first copied to a numbered name, if it differs."""
        self.check(path := Path(path))
        table: Table = {}
        saved = schema.SavedPreference.of(
            learner, self._origin.saved_in(path.resolve().parent), table
        )
        pieces = list(with_table(saved.model_dump_json(indent=1, ensure_ascii=True), table))
        if self._is_foreign(path) and not _holds(path, pieces):
            message = f"The earlier preference in {str(path)!r} is kept as {_kept(path).name!r}."
            warnings.warn(message, MapleWarning, stacklevel=3)
        with atomic_write(path) as file:
            file.writelines(pieces)
        self._stamps[path.resolve()] = _stamp(path)

    def _is_foreign(self, path: Path) -> bool:
        is_empty = not path.exists() or (path.is_file() and not path.stat().st_size)
        return not is_empty and self._stamps.get(path.resolve()) != _stamp(path)


def read_preference(path: PathLike) -> schema.SavedPreference:
    """Open a file of this or an earlier format version, however many answers it holds."""
    path = Path(path)
    name = f"The preference {str(path)!r}"
    if not (path.is_file() and _begins_as_one(path)):
        check_file("preference", path, LARGEST_MB, "It does not begin as a preference does.")
    try:
        content, arrays = parse(path.read_bytes())
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{name} is cut short or damaged ({first_line(error)}).") from error
    if not isinstance(content, dict) or content.get("format") != schema.FORMAT:
        raise InputError(f"{name} is not a file that Maple.save or maple-gym train wrote.")
    if isinstance(version := content.get("version"), int) and version > schema.VERSION:
        raise InputError(f"{name} has format version {version}. Upgrade maple-gym to read it.")
    try:
        saved = schema.SavedPreference.model_validate(content | {"arrays": arrays})
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{part}: " for part in fault["loc"])
        raise InputError(f"{name} is damaged ({where}{fault['msg']}).") from error
    saved.environment = saved.environment.found_from(path.resolve().parent)
    return saved


def _begins_as_one(path: Path) -> bool:
    with path.open("rb") as file:  # the zeros are those of UTF-16, in which an editor may save it
        return schema.FORMAT.encode() in file.read(1024).replace(b"\0", b"")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _holds(path: Path, pieces: list[bytes]) -> bool:
    with path.open("rb") as file:
        return all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1)


def _kept(path: Path) -> Path:
    """Return a numbered copy of the file, such as mine.1.json, and make one if there is none."""
    copies = (path.with_stem(f"{path.stem}.{number}") for number in count(1))
    copy = next(one for one in copies if not one.exists() or filecmp.cmp(path, one, shallow=False))
    with path.open("rb") as source, atomic_write(copy) as file:
        shutil.copyfileobj(source, file)
    return copy
