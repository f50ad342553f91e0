"""The disk cache that all processes share. A damaged or full cache only costs time."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from maple_gym.core.system.files import atomic_write

PACKAGE = Path(__file__).parents[2]


def cache_folder() -> Path:
    """Return `$MAPLE_GYM_CACHE`, or else the system's usual folder for caches."""
    return Path(os.environ.get("MAPLE_GYM_CACHE") or user_cache_dir("maple-gym"))


def digest(*parts: object) -> str:
    """Return a file name that hashes these values, whose `repr` must show all that they hold."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def code_digest(*patterns: str) -> str:
    """Hash this package's files that match, so that new code ignores what old code cached."""
    paths = [path for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
    return digest(*(hashlib.sha256(path.read_bytes()).digest() for path in paths))


def entry(kind: str, key: str) -> Path:
    return cache_folder() / kind / f"{key}.json.gz"


def cached_json(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    """Return the cached JSON values under `key`, and call `compute` for them if there are none."""
    if stored := read_checked(path := entry(kind, key)):
        return json.loads(stored)
    values = compute()
    with suppress(OSError):
        write_checked(path, json.dumps(values).encode())
    return values


@contextmanager
def entry_lock(path: Path) -> Iterator[None]:
    """Lock a cache entry, so that the first process that lacks it makes it for the rest."""
    from filelock import FileLock

    with ExitStack() as held:
        with suppress(OSError):  # the writer reports a cache that cannot be written
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def write_checked(path: Path, content: bytes) -> None:
    """Write a cache entry atomically, in gzip's format for the sake of its checksum."""
    with atomic_write(path) as file:
        file.write(gzip.compress(content, compresslevel=1, mtime=0))


def read_checked(path: Path) -> bytes:
    """Return what `write_checked` wrote, or no bytes if the file is missing or damaged."""
    try:
        return gzip.decompress(path.read_bytes())
    except (OSError, EOFError, zlib.error):
        return b""
