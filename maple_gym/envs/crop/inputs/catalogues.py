"""Choose the soil and the cultivar, each one entry of a file that may list many."""

from collections.abc import Sequence
from pathlib import Path

from maple_gym.core.errors import InputError
from maple_gym.envs.crop.inputs import gainesville
from maple_gym.envs.crop.inputs.text import find_beside, is_data, read_lines

MODEL = "MZCER048"
MAX_LISTED = 8
Files = dict[str, str]  # each one's text, by the name that DSSAT looks for


def soil(given: str | None, code: str | None, usual: str, filex: Path | None) -> tuple[str, Files]:
    """Return the soil profile's code, and a file that holds that profile alone."""
    wanted = (code or usual).upper()
    names = ("SOIL.SOL", f"{wanted[:2]}.SOL")
    paths = [Path(given)] if given else find_beside(filex, names, "Soil")
    if filex and not paths:
        raise InputError(f"Neither {' nor '.join(names)} is beside {filex.name}. Name one as soil.")
    lines = [line for path in paths for line in read_lines(path, "soil")]
    profiles = _profiles(lines if paths else gainesville.SOIL.splitlines())
    source = " or ".join(path.name for path in paths) or "The default site"
    chosen = _chosen(source, list(profiles), "soil", code, usual, is_users=bool(given))
    return chosen, {"SOIL.SOL": "\n".join(["*SOILS", "", *profiles[chosen], ""])}


def cultivar(
    given: str | None, code: str | None, usual: str, filex: Path | None, installed: Path
) -> tuple[str, Files]:
    """Return the cultivar's code, and CERES-Maize's three files: the user's, if there are any."""
    paths = {}
    for name in (f"{MODEL}.CUL", f"{MODEL}.ECO", f"{MODEL}.SPE"):
        near = (Path(given) if given else None, filex)
        found = [path for file in near for path in find_beside(file, [name], "Genotype")]
        paths[name] = found[0] if found else installed / name
    listing = paths[f"{MODEL}.CUL"] = Path(given) if given else paths[f"{MODEL}.CUL"]
    lines = {name: read_lines(path, "cultivar") for name, path in paths.items()}
    title = next((line for line in lines[f"{MODEL}.CUL"] if line[:1] in ("*", "$")), "")
    if "MAIZE" not in title.upper() or "IXIM" in title.upper() or "MZIXM" in title.upper():
        fault = f"it begins {title!r:.60}"
        raise InputError(f"{listing.name} is not a CERES-Maize cultivar file: {fault}.")
    codes = [line[:6].upper() for line in lines[f"{MODEL}.CUL"] if is_data(line)]
    chosen = _chosen(listing.name, codes, "cultivar", code, usual, is_users=bool(given))
    return chosen, {name: "\n".join([*text, ""]) for name, text in lines.items()}


def _profiles(lines: Sequence[str]) -> dict[str, list[str]]:
    profiles: dict[str, list[str]] = {}
    current: list[str] = []
    for line in lines:
        if line.startswith("*"):
            current = []
            if not line.upper().startswith("*SOILS"):
                profiles.setdefault(line[1:11].strip().upper(), current)
        current.append(line)
    return profiles


def _chosen(
    source: str, codes: Sequence[str], kind: str, code: str | None, usual: str, is_users: bool
) -> str:
    """Return the code asked for, or the experiment's, or the only one in the user's own file."""
    wanted = (code or usual).strip().upper()
    if wanted in codes:
        return wanted
    if not codes:
        raise InputError(f"{source} is not a DSSAT {kind} file: it lists no {kind}.")
    if is_users and code is None and len(codes) == 1:
        return codes[0]
    listed = ", ".join(codes[:MAX_LISTED]) + ", ..." * (len(codes) > MAX_LISTED)
    raise InputError(f"{source} has no {kind} {wanted}. Set {kind}_id to one of: {listed}.")
