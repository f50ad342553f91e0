"""DSSAT reads and writes fixed names in its working folder, so each process has one to itself."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.util import Finalize
from pathlib import Path

from maple_gym.core.system.scratch import scratch_folder
from maple_gym.envs.crop.engines.installation import Installation
from maple_gym.envs.crop.inputs.site import Site
from maple_gym.envs.crop.inputs.text import ENCODING
from maple_gym.envs.crop.schedule import Schedule

Job = tuple[int, Schedule]  # a season, and what is done in it
PROGRAM, BATCH = "dscsm048", "BATCH.V48"
# Relative, since DSSAT cannot read a path of over 72 characters.
PROFILE = f"MMZ    . {PROGRAM} MZCER048\n" + "".join(
    f"{code}    .\n" for code in ("WED", "CLD", "WGD", "CRD", "SLD", "STD", "PSD")
)


class Folder:
    def __init__(self, site: Site, installation: Installation) -> None:
        self.site = site
        self.path = Path(tempfile.mkdtemp(prefix="dssat-", dir=scratch_folder()))
        self.owner = os.getpid()
        # Unlike weakref's, this finalizer also runs when a worker exits, and never in a fork.
        self.remove = Finalize(self, shutil.rmtree, (self.path, True), exitpriority=0)
        place = os.symlink if os.name == "posix" else shutil.copyfile  # Windows limits links
        for pattern in ("*.CDE", "MODEL.ERR", "StandardData/*", "Pest/MZCER048.PST"):
            for source in installation.data.glob(pattern):
                place(source, self.path / source.name)
        if os.name == "posix":  # a shell cannot start a program under another name
            (self.path / PROGRAM).symlink_to(installation.executable)
        for name, text in (*site.files, ("DSSATPRO.L48", PROFILE), ("DSSATPRO.V48", PROFILE)):
            self._write(name, text)

    def prepare(self, jobs: Sequence[Job], outputs: str) -> list[str]:
        """Write the inputs, and return the command. DSSAT finds its error texts by that name."""
        for stale in self.path.glob("*.OUT"):
            stale.unlink()
        lines = ["$BATCH(MAIZE)", "@FILEX"]
        for number, (season, schedule) in enumerate(jobs):
            name, weather = self.site.weather_file(season)
            if not (self.path / name).exists():
                self._write(name, weather)
            self._write(filex := f"SITE{number:04}.MZX", self.site.filex(season, schedule, outputs))
            lines.append(f"{filex:92}{self.site.experiment.treatment:7}{1:7}{0:7}")
        self._write(BATCH, "\n".join([*lines, ""]))
        return [f"./{PROGRAM}", "B", BATCH]

    def lines(self, name: str) -> list[str]:
        """Return the lines of an output file, or none if DSSAT did not write it."""
        path = self.path / name
        return path.read_text(ENCODING).splitlines() if path.exists() else []

    def _write(self, name: str, text: str) -> None:
        (self.path / name).unlink(missing_ok=True)  # some file systems flush what is overwritten
        (self.path / name).write_text(text, ENCODING, errors="replace")


class FolderPool:
    """A pool keeps one site's idle working folders for reuse."""

    def __init__(self, site: Site, installation: Installation) -> None:
        self.site, self.installation = site, installation
        self._idle: list[Folder] = []

    def borrow(self) -> Folder:
        with suppress(IndexError):
            while (folder := self._idle.pop()).owner != os.getpid():
                pass  # inherited by a fork, and still the parent's
            return folder
        return Folder(self.site, self.installation)

    def give_back(self, folder: Folder) -> None:
        self._idle.append(folder)

    def clear(self) -> None:
        idle, self._idle = self._idle, []
        for folder in idle:
            folder.remove()
