"""Where cached files live, and how a file is written so that nobody sees half of it."""

import hashlib
import json
import os
import tomllib
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from platformdirs import user_cache_dir

from maple_gym.core.arrays import Picture
from maple_gym.core.errors import InputError, first_line


def cache_folder() -> Path:
    """`$MAPLE_GYM_CACHE`, or else the system's usual place."""
    return Path(os.environ.get("MAPLE_GYM_CACHE") or user_cache_dir("maple-gym"))


def check_file(kind: str, path: Path, megabytes: int) -> str:
    """Refuse one that is missing or too large. Returns its name, to begin an error with."""
    name = f"The {kind} {str(path)!r}"
    if not path.is_file():
        raise InputError(f"{name} does not exist.")
    if path.stat().st_size > megabytes * 10**6:
        raise InputError(f"{name} is over the limit of {megabytes} MB.")
    return name


def read_toml(kind: str, path: Path) -> dict[str, Any]:
    """A user's, of at most 1 MB."""
    name = check_file(kind, path, 1)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not TOML in UTF-8 ({first_line(error)}).") from error


def digest(*parts: object) -> str:
    """A file name that stands for these values, whose `repr` must show all that they hold."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def cached_json(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    """Compute plain values once for all processes."""
    path = cache_folder() / kind / f"{key}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    values = compute()
    with suppress(OSError):  # a cache that cannot be written only costs time
        write_text(path, json.dumps(values))
    return values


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
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(folder: Path, part: str = "") -> Iterator[None]:
    """Make the folder, and refuse a second writer of it or its `part` until this one is done."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / (f".{part}.lock" if part else ".lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {str(folder / part)!r}.") from None
    try:
        yield
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_picture(path: Path, picture: Picture) -> None:
    from PIL import Image

    with atomic_write(path) as file:
        Image.fromarray(picture).save(file, "png")


def write_gif(path: Path, frames: Sequence[Picture], frames_a_second: float) -> None:
    """It loops, and rests for a second on the last frame."""
    from PIL import Image

    images = [Image.fromarray(frame) for frame in frames]
    milliseconds = [max(1000 / frames_a_second, 20)] * (len(images) - 1) + [1000]  # browsers' least
    with atomic_write(path) as file:
        images[0].save(
            file, "gif", save_all=True, append_images=images[1:], duration=milliseconds, loop=0
        )
