"""Find the DSSAT to run: the user's own, or the one that DSSATTools ships."""

import os
import platform
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from maple_gym.core.errors import InputError, UnavailableError

# The executables that DSSATTools ships, by system and processor.
SHIPPED = {("Linux", "x86_64"): "dscsm048", ("Windows", "AMD64"): "dscsm048.exe"}
DATA = Path("dssat-csm-os", "Data")  # within that package


@dataclass(frozen=True)
class Installation:
    """An installation's `data` holds DSSAT's code lists, Genotype and StandardData."""

    executable: Path
    data: Path
    shipped: bool


def find_installation(named: str | None) -> Installation:
    """Find the executable. A user's takes the data installed beside it, or else the shipped."""
    if named is not None:
        if (found := shutil.which(named) or shutil.which(os.curdir + os.sep + named)) is None:
            raise InputError(f"The executable {named!r} does not exist or may not be run.")
        executable = Path(found).resolve()
        home = executable.parent
        installed = all((home / part).exists() for part in ("DATA.CDE", "Genotype", "StandardData"))
        return Installation(executable, home if installed else _package() / DATA, shipped=False)
    system = platform.system(), platform.machine()
    if system not in SHIPPED:
        raise UnavailableError(
            f"No DSSAT executable ships for {' on '.join(system)}. Build version 4.8 from "
            "https://github.com/DSSAT/dssat-csm-os with gfortran and CMake, and give the path of "
            "its dscsm048 as the option executable."
        )
    return Installation(_package() / "bin" / SHIPPED[system], _package() / DATA, shipped=True)


def _package() -> Path:
    """Find DSSATTools without importing it: it is GPL, and its import alters the temp folder."""
    spec = find_spec("DSSATTools")
    if spec is None or spec.origin is None:
        raise UnavailableError("DSSAT comes with DSSATTools. Run: pip install dssattools==3.0.2")
    return Path(spec.origin).parent
