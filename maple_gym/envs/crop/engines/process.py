"""A DSSAT process ends when closed, dropped or hung, and its failures become errors."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.util import Finalize

from maple_gym.core.errors import DSSATError
from maple_gym.envs.crop.engines.folders import FolderPool, Job

TIMEOUT = 20  # seconds, for a day or a season; either takes milliseconds
LONGEST_POLL, IDLE_YIELD = 1e-3, 2e-5  # seconds; a core that comes back so soon ran nothing else
OWN_GROUP = 0 if os.name == "posix" else None  # out of reach of the terminal's signals
SCREEN = "SCREEN.OUT"
MIN_FREE_BYTES = 200_000  # with less after a run, its files may be cut short
_CHATTER = re.compile(r"RUN +TRT|dap +dap|\d+ MZ |Please press|Additional information|STOP ")

# The processes being waited for, and each one's seconds left. These are counted and not read from
# a clock, which would run on while the user's own program is suspended.
_awaited: dict["Process", Iterator[int]] = {}


class Process:
    """A process runs DSSAT. If `gated`, a shell waits for `open_gate`, so a tracer can attach."""

    def __init__(
        self, folders: FolderPool, jobs: Sequence[Job], outputs: str, gated: bool = False
    ) -> None:
        self._folders, self.folder = folders, folders.borrow()
        self._timeout, self._hung = TIMEOUT + len(jobs) - 1, False
        gate = ["/bin/sh", "-c", 'read x && exec "$@"', "sh"] if gated else []
        command = gate + self.folder.prepare(jobs, outputs)
        executable = folders.installation.executable
        with (self.folder.path / SCREEN).open("wb") as screen:
            try:
                self._child = subprocess.Popen(
                    command,
                    executable=None if gated else executable,
                    cwd=self.folder.path,
                    env=os.environ | {"LC_ALL": "C"},  # it reloads any other for each file
                    stdin=subprocess.PIPE if gated else subprocess.DEVNULL,
                    stdout=screen,
                    stderr=screen,
                    process_group=OWN_GROUP,
                )
            except OSError as error:
                raise DSSATError(f"{executable} cannot be run: {error.strerror}.") from error
        self.pid = self._child.pid
        self._end = Finalize(self, _end, (self._child,), exitpriority=1)
        _start_watchdog(os.getpid())

    def open_gate(self) -> None:
        assert self._child.stdin
        with self._child.stdin as gate:
            gate.write(b"\n")

    def next_status(self) -> int:
        """Wait until a traced process next stops or ends, and return its status."""
        if (status := self._poll()) is None:
            with self._watched():
                status = os.waitpid(self.pid, 0)[1]
        if not os.WIFSTOPPED(status):
            self._child.returncode = os.waitstatus_to_exitcode(status)
        return status

    def wait(self) -> None:
        """Wait for the process to end, and raise a `DSSATError` unless it succeeded."""
        with self._watched():
            code = self._child.wait()
        if self._hung:
            raise DSSATError(f"DSSAT hung, and was stopped after {self._timeout} seconds.")
        if shutil.disk_usage(self.folder.path).free < MIN_FREE_BYTES:  # DSSAT would not say
            place = self.folder.path.parent
            raise DSSATError(f"DSSAT has no space left in {place}. Free some, or set TMPDIR.")
        if code < 0:
            raise self.failure(f"was ended by a signal ({signal.strsignal(-code)})")
        if code > 0:
            raise self.failure(f"failed with status {code}")

    def check_warnings(self) -> None:
        """Raise for a fault in the weather, after which DSSAT stops early and exits with 0."""
        warnings = "\n".join(self.folder.lines("WARNING.OUT"))
        if fault := re.search(r"YEAR DOY = .*\n((?:.+\n)*?) *Simulation will end", warnings):
            raise DSSATError(f"DSSAT gave up the season: {' '.join(fault[1].split())}")

    def failure(self, what: str) -> DSSATError:
        """Return an error that says `what` DSSAT did, with what it printed."""
        lines = [line for line in self.folder.lines(SCREEN) if not _CHATTER.search(line)]
        said = " ".join(" ".join(lines).replace("\a", "").split())[:400]
        said = re.sub(r"SITE\d+\.MZX", lambda _: self._folders.site.experiment.name, said)
        said = re.sub(r"SOIL\.SOL Line: \d+", "the soil profile", said)  # cut from a longer file
        said = said.replace("SITE.CLI", "the climate")
        return DSSATError(f"DSSAT {what}: {said}" if said else f"DSSAT {what}.")

    def close(self) -> None:
        if self._end.still_active():
            self._end()
            self._folders.give_back(self.folder)

    def time_out(self) -> None:
        self._hung = True
        _kill(self._child)

    def _poll(self) -> int | None:
        """Spin while no other task wants the core, as waking one takes much of a DSSAT day."""
        began = time.perf_counter()
        while not (found := os.waitpid(self.pid, os.WNOHANG))[0]:
            offered = time.perf_counter()
            os.sched_yield()
            if time.perf_counter() - offered > IDLE_YIELD or offered - began > LONGEST_POLL:
                return None
        return found[1]

    @contextmanager
    def _watched(self) -> Iterator[None]:
        _awaited[self] = iter(range(self._timeout))
        try:
            yield
        finally:
            del _awaited[self]


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if child.returncode is None and os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):  # it has ended by itself
            os.killpg(child.pid, signal.SIGKILL)  # Popen's own would take a pause for an exit
    elif child.returncode is None:
        child.kill()


def _end(child: "subprocess.Popen[bytes]") -> None:
    _kill(child)
    child.wait()
    if child.stdin:
        child.stdin.close()


@cache
def _start_watchdog(pid: int) -> None:
    """Start one thread for each `pid`, since a fork has none of its parent's threads."""
    _awaited.clear()
    threading.Thread(target=_watch, name="DSSAT watchdog", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(1)
        for process, wait in _awaited.copy().items():
            if next(wait, None) is None:
                process.time_out()
