"""Record the files that a user's code reads, and the libraries that a run loads.

Neither is known before a run, so they are stored with its outcome and compared when it is reused.
An audit hook (PEP 578) sees each file that Python opens, and the stack says for which module, as
no file watcher can. A file that compiled code opens is found by its name, among the strings in
the user's code and the study's settings.
"""

import hashlib
import os
import platform
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import metadata
from itertools import product
from pathlib import Path
from traceback import walk_stack
from typing import Any

from platformdirs import user_cache_dir

from maple_gym.core.system.cache import PACKAGE, cache_folder, digest
from maple_gym.core.system.scratch import PREFIX
from maple_gym.workflows.study import sources
from maple_gym.workflows.study.environments import cached_environment

READ_EVENTS = frozenset(("open", "sqlite3.connect", "os.listdir", "os.scandir"))
WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")

# A module may keep what it has read, so its files count for every later run that uses it.
_read: defaultdict[str, dict[Path, str]] = defaultdict(dict)
_written: set[Path] = set()  # a log, a cache or a temporary file is no input
_run_threads: list[int] = []  # the last one runs the user's code
_hook = threading.local()
_add_audit_hook = cache(sys.addaudithook)  # a hook cannot be removed, so it is added only once


@contextmanager
def recording_reads() -> Iterator[None]:
    """Record what the user's modules read, after unloading those whose files have changed."""
    _add_audit_hook(_on_audit_event)
    if stale := [module for module, files in _read.items() if changed_file(_inputs(files), "")]:
        sources.unload(stale)
        cached_environment.cache_clear()
        for module in stale:
            del _read[module]
    _run_threads.append(threading.get_ident())
    try:
        yield
    finally:
        _run_threads.pop()


def files_read(modules: Iterable[str], settings: Mapping[str, Any], folder: str) -> dict[str, str]:
    """Digest the inputs of these modules and their imports, by path from the study's `folder`."""
    files: dict[Path, str] = {}
    imported = {name for module in modules for name in sources.import_closure(module)}
    for name in imported & sources.user_modules.keys():
        module = sources.user_modules[name]
        strings = sources.string_literals(module.source) + sources.string_literals(repr(settings))
        for place, string in product((module.path.parent, Path(folder), Path.cwd()), strings):
            # `Path.is_file` would raise on a string that is too long for a name.
            if "." in string and os.path.isfile(path := place / string):  # noqa: PTH113
                _record([name], path)
        files |= _read[name]
    _written.update(path for path, content in files.items() if content and not path.exists())
    near = {path: path.relative_to(folder) for path in files if path.is_relative_to(folder)}
    return {near.get(path, path).as_posix(): one for path, one in _inputs(files).items()}


def changed_file(files: Mapping[Any, str], folder: str) -> str:
    """Return the first of `files` that no longer has its digest, or "" if there is none."""
    changed = (name for name, content in files.items() if _digest(Path(folder, name)) != content)
    return str(next(changed, ""))


def loaded_versions() -> dict[str, str]:
    """Return the versions of Python and of every library that this process has imported."""
    owners = _distributions()
    names = {"maple-gym"}.union(*(owners.get(module, ()) for module in list(sys.modules)))
    return {name: _loaded_version(name) for name in ("python", *sorted(names, key=str.lower))}


def changed_library(versions: Mapping[str, str], installed: Callable[[str], str]) -> str:
    """Return the first library that is `installed` in another version, or "" if there is none.

    A library that only a cluster's workers have is ignored, and so is a build such as "+cpu".
    Our own code is part of a run's key.
    """
    for name, version in versions.items():
        if name != "maple-gym" and installed(name):
            parts = 2 if name == "python" else None
            then, now = (one.split("+")[0].split(".")[:parts] for one in (version, installed(name)))
            if then != now:
                return name
    return ""


def installed_version(name: str) -> str:
    if name == "python":
        return platform.python_version()
    return next((found.version for found in metadata.distributions(name=name)), "")


_loaded_version = cache(installed_version)  # an upgrade does not reach what has been imported
_distributions = cache(metadata.packages_distributions)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_run_threads and event in READ_EVENTS) or getattr(_hook, "is_busy", False):
        return
    _hook.is_busy = True  # taking a digest opens the file too
    try:
        with suppress(TypeError, ValueError, OSError, LookupError):  # such as a file's descriptor
            path = Path(os.fsdecode(arguments[0])).absolute()
            # A thread that the user's code has started reads on its behalf.
            stack = walk_stack(sys._current_frames()[_run_threads[-1]])
            callers = [frame.f_globals.get("__name__", "") for frame, _ in stack]
            is_import = event != "open" and "importlib" in callers[1]
            if (modules := sources.user_modules.keys() & callers) and not is_import:
                if event == "open" and arguments[2] & WRITE_FLAGS:
                    _written.add(path)
                else:
                    _record(modules, path)
    finally:
        _hook.is_busy = False


def _record(modules: Iterable[str], path: Path) -> None:
    """Record an input, even a missing one, since creating it would change the result."""
    is_code = path.suffix in (".py", ".pyc") or "__pycache__" in path.parts
    is_scratch = any(part.startswith(PREFIX) for part in path.parts)
    is_scratch |= path == Path(tempfile.gettempdir())
    ignored = (*sources.INSTALLED, *SYSTEM_FOLDERS, PACKAGE, cache_folder(), user_cache_dir())
    if not (is_code or is_scratch or any(path.is_relative_to(f"{one}") for one in ignored)):
        for module in modules:
            if path not in _read[module]:
                _read[module][path] = _digest(path)


def _inputs(files: Mapping[Path, str]) -> dict[Path, str]:
    return {path: one for path, one in sorted(files.items()) if path not in _written}


def _digest(path: Path) -> str:
    """Digest a file's content or the names of a folder's files. Return "" if it cannot be read."""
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
