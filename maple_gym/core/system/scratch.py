"""A private temporary folder for each process, which a later process removes if it is killed."""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

PREFIX = "maple-gym-scratch-"
_lock = threading.Lock()


def scratch_folder() -> Path:
    """Return this process's folder. The first call removes those of processes that have ended."""
    with _lock:
        return _folder_of(os.getpid())


@cache
def _folder_of(process: int) -> Path:
    """Make a folder and lock it as in use, since a process id means nothing across containers."""
    from filelock import FileLock

    for claimed in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/claimed"):
        with suppress(OSError):  # it is in use, or is another user's
            if not claimed.parent.is_symlink():
                lock = FileLock(claimed.with_name("lock"), blocking=False)
                lock.acquire()
                _remove(claimed.parent, lock)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX))
    lock = FileLock(folder / "lock", thread_local=False)
    lock.acquire()
    (folder / "claimed").touch()
    # Unlike weakref's, this finalizer also runs when a worker exits, and never in a fork.
    Finalize(None, _remove, (folder, lock), exitpriority=-10)
    return folder


def _remove(folder: Path, lock: Any) -> None:
    lock.release()  # Windows deletes no open file
    shutil.rmtree(folder, ignore_errors=True)
