"""The files that a user's code reads, and the libraries that a run loads.

Neither is known before a run, so they are stored with its outcome and compared when it is reused.
Python announces each file that it opens. One that a compiled library opens is found by its name,
among the strings in the user's code and the study's settings.
"""

import hashlib
import os
import platform
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from traceback import walk_stack
from typing import Any

from platformdirs import user_cache_dir

from maple_gym.core.system.cache import PACKAGE, cache_folder, digest
from maple_gym.core.system.scratch import PREFIX
from maple_gym.workflows.study.environments import place_for
from maple_gym.workflows.study.sources import INSTALLED, forget, is_users, strings_in

READING = frozenset(("open", "sqlite3.connect", "os.listdir", "os.scandir"))
WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")

# A module may keep what it has read, so its files count for every later run that uses it.
_read: defaultdict[str, dict[Path, str]] = defaultdict(dict)
_written: set[Path] = set()  # a log, a cache or a temporary file is no input
_watched: list[int] = []  # the thread that runs the user's code
_noting = threading.local()


@contextmanager
def watching() -> Iterator[None]:
    """Note what the user's modules read. One whose files have changed is imported again."""
    _install_hook()
    if stale := [module for module, files in _read.items() if changed_file(_inputs(files), "")]:
        forget(stale)
        place_for.cache_clear()
        for module in stale:
            del _read[module]
    _watched.append(threading.get_ident())
    try:
        yield
    finally:
        _watched.pop()


def files_read(modules: Collection[str], settings: Any, folder: str) -> dict[str, str]:
    """Return the digest of each input of these modules, by its path from the study's `folder`."""
    files: dict[Path, str] = {}
    for module in modules:
        home, strings = strings_in(module)
        for path in _files_named([*strings, *_strings(settings)], (home, folder, Path.cwd())):
            _note([module], path)
        files |= _read[module]
    _written.update(path for path, one in files.items() if one and not path.exists())
    near = {path: path.relative_to(folder) for path in files if path.is_relative_to(folder)}
    return {near.get(path, path).as_posix(): one for path, one in _inputs(files).items()}


def changed_file(files: Mapping[Any, str], folder: str) -> str:
    """Return the first of these files whose content is now another, or else nothing."""
    return next(
        (str(name) for name, one in files.items() if _digest(Path(folder, name)) != one), ""
    )


def loaded_versions() -> dict[str, str]:
    """Return the versions of Python and of every library that this process has imported."""
    owners = _distributions()
    names = {name for module in list(sys.modules) for name in owners.get(module, ())}
    loaded = {name: _first_version(name) for name in sorted({*names, "maple-gym"}, key=str.lower)}
    return {"python": platform.python_version()} | loaded


class Installed(dict[str, str]):
    """The versions of this machine's libraries, each looked up when it is first needed."""

    def upgraded(self, versions: Mapping[str, str]) -> str:
        """Return the first library that is here in another version, or else nothing.

        One that only a cluster's workers have is passed over, and so is a build such as "+cpu".
        Our own code is part of a run's key.
        """
        for name, version in versions.items():
            if name != "maple-gym" and self[name]:
                parts = 2 if name == "python" else None
                then, now = (one.split("+")[0].split(".")[:parts] for one in (version, self[name]))
                if then != now:
                    return name
        return ""

    def __missing__(self, name: str) -> str:
        self[name] = platform.python_version() if name == "python" else _version(name)
        return self[name]


def _version(name: str) -> str:
    return next((found.version for found in metadata.distributions(name=name)), "")


_first_version = cache(_version)  # an upgrade does not reach what has been imported
_distributions = cache(metadata.packages_distributions)


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_watched and event in READING) or getattr(_noting, "now", False):
        return
    _noting.now = True  # taking a digest opens the file too
    try:
        with suppress(TypeError, ValueError, OSError, LookupError):  # such as a file's descriptor
            path = Path(os.fsdecode(arguments[0])).absolute()
            # A thread that the user's code has started reads for it.
            stack = walk_stack(sys._current_frames()[_watched[-1]])
            callers = [frame.f_globals.get("__name__", "") for frame, _ in stack]
            is_search = event != "open" and "importlib" in callers[1]
            if (modules := set(filter(is_users, callers))) and not is_search:
                if event == "open" and arguments[2] & WRITING:
                    _written.add(path)
                else:
                    _note(modules, path)
    finally:
        _noting.now = False


def _note(modules: Iterable[str], path: Path) -> None:
    """A file that is looked for in vain is noted too, since making it would change the result."""
    is_code = path.suffix in (".py", ".pyc") or "__pycache__" in path.parts
    is_scratch = any(part.startswith(PREFIX) for part in path.parts)
    elsewhere = (*INSTALLED, *SYSTEM, PACKAGE, cache_folder(), user_cache_dir())
    is_scratch |= path == Path(tempfile.gettempdir())
    if not (is_code or is_scratch or any(path.is_relative_to(f"{one}") for one in elsewhere)):
        for module in modules:
            if path not in _read[module]:
                _read[module][path] = _digest(path)


def _inputs(files: Mapping[Path, str]) -> dict[Path, str]:
    return {path: one for path, one in sorted(files.items()) if path not in _written}


def _files_named(strings: Iterable[str], folders: Iterable[str | Path]) -> list[Path]:
    paths = [Path(folder, name) for folder in folders for name in strings if "." in name]
    return list(filter(os.path.isfile, paths))


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [string for part in parts for string in _strings(part)]
    return [value] if isinstance(value, str) else []


def _digest(path: Path) -> str:
    """A folder's is that of its files' names. It is empty for what cannot be read."""
    with suppress(OSError):
        if path.is_dir():
            return digest(sorted(one.name for one in path.glob("[!.]*") if one.is_file()))
        if path.is_file():
            about = path.stat()
            return _content_digest(path, about.st_size, about.st_mtime_ns, about.st_ctime_ns)
    return ""


@lru_cache(maxsize=100_000)
def _content_digest(path: Path, *stamps: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
