"""Check and read users' files, and write files atomically."""

import glob
import io
import os
import tomllib
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maple_gym.core.arrays import Picture
from maple_gym.core.errors import InputError, check_choice, first_line

PathLike = str | os.PathLike[str]


def check_file(kind: str, path: Path, megabytes: int, remedy: str = "") -> str:
    """Refuse a file that is missing or too large. Return its name, to begin an error with."""
    name = f"The {kind} {str(path)!r}"
    if not path.is_file():
        raise InputError(f"{name} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.stat().st_size > megabytes * 10**6:
        raise InputError(f"{name} is over the limit of {megabytes:,} MB. {remedy}".strip())
    return name


def check_new(path: Path, suffixes: Sequence[str]) -> None:
    """Refuse an output that would replace a file, or that names no known format."""
    check_choice("output format", path.suffix.lower(), suffixes)
    if path.exists():
        raise InputError(f"{str(path)!r} already exists. Name another file, or delete it.")


def check_folder(path: Path, marker: Path) -> None:
    """Refuse an output folder that is neither new, nor empty, nor ours by its `marker` file."""
    if path.is_file():
        raise InputError(f"{str(path)!r} is a file. Name a new or an empty folder.")
    if any(path.glob("[!.]*")) and not marker.exists():
        raise InputError(f"{str(path)!r} holds other files. Name a new or an empty folder.")


def read_toml(kind: str, path: Path) -> dict[str, Any]:
    """Read a user's TOML file, and refuse one over 1 MB."""
    name = check_file(kind, path, 1)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not TOML in UTF-8 ({first_line(error)}).") from error


def read_arrays(path: Path) -> dict[str, Any]:
    """Read the arrays that `numpy.savez` wrote, and raise a `ValueError` for any damage.

    `numpy.load` would trust an array's header before checking the checksum, or never check it.
    """
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            names = archive.namelist()
            return {Path(name).stem: np.load(io.BytesIO(archive.read(name))) for name in names}
        except Exception as error:  # a changed bit can ask for any compression, or a password
            raise ValueError(first_line(error)) from error


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno:
            error.filename = str(path)  # in place of the draft, or of none for a full disk
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def sole_writer(folder: Path, part: str = "") -> Iterator[None]:
    """Make the folder, and refuse a second writer of it or its `part` until this one is done."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / (f".{part}.lock" if part else ".lock"), blocking=False)
    try:
        held = lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {str(folder / part)!r}.") from None
    with held:
        for draft in folder.glob(f".{glob.escape(part) or '*'}.{'[0-9a-f]' * 8}.part"):
            draft.unlink()  # of a writer that was killed
        yield


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_picture(path: Path, picture: Picture) -> None:
    from PIL import Image

    with atomic_write(path) as file:
        Image.fromarray(picture).save(file, "png")


def write_gif(path: Path, frames: Sequence[Picture], fps: float) -> None:
    """Write a looping GIF that rests for a second on its last frame."""
    from PIL import Image

    first, *rest = (Image.fromarray(frame) for frame in frames)
    milliseconds = [max(1000 / fps, 20)] * len(rest) + [1000]  # 20 is the least that browsers obey
    with atomic_write(path) as file:
        first.save(file, "gif", save_all=True, append_images=rest, duration=milliseconds, loop=0)
