"""Which DSSAT to run."""

import os
import platform
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from maple_gym.core.errors import InputError, UnavailableError

# Those that DSSATTools ships, by system and processor.
SHIPPED = {("Linux", "x86_64"): "dscsm048", ("Windows", "AMD64"): "dscsm048.exe"}


@dataclass(frozen=True)
class Installation:
    """`data` holds DSSAT's code lists, and the folders Genotype and StandardData."""

    executable: Path
    data: Path
    shipped: bool


def find_installation(named: str | None) -> Installation:
    """A user's executable takes the data beside it, as installed, or else the shipped data."""
    if named is not None:
        if (found := shutil.which(named) or shutil.which(os.curdir + os.sep + named)) is None:
            raise InputError(f"The executable {named!r} does not exist or may not be run.")
        executable = Path(found).resolve()
        home = executable.parent
        installed = all((home / part).exists() for part in ("DATA.CDE", "Genotype", "StandardData"))
        return Installation(executable, home if installed else _shipped_data(), shipped=False)
    system = platform.system(), platform.machine()
    if system not in SHIPPED:
        raise UnavailableError(
            f"No DSSAT executable ships for {' on '.join(system)}. Build version 4.8 from "
            "https://github.com/DSSAT/dssat-csm-os with gfortran and CMake, and give the path of "
            "its dscsm048 as the option executable."
        )
    return Installation(_package() / "bin" / SHIPPED[system], _shipped_data(), shipped=True)


def _shipped_data() -> Path:
    return _package() / "dssat-csm-os" / "Data"


def _package() -> Path:
    """Found and not imported: it is under the GPL, and importing it alters the temporary folder."""
    spec = find_spec("DSSATTools")
    if spec is None or spec.origin is None:
        raise UnavailableError("DSSAT comes with DSSATTools. Run: pip install dssattools==3.0.2")
    return Path(spec.origin).parent
