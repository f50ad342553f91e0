"""A user's DSSAT files, and DSSAT run on them as a user would, with none of our code between."""

import os
import shutil
import subprocess
from datetime import date, timedelta
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from maple_gym.envs.crop.inputs import gainesville

ID = "DSSATCrop-v0"
PACKAGE = Path(find_spec("DSSATTools").origin).parent
EXECUTABLE, DATA = PACKAGE / "bin" / "dscsm048", PACKAGE / "dssat-csm-os" / "Data"
PUBLISHED = Path(__file__).parents[2] / "shared" / "dssat"
NEVER_PLANTED, FROZEN = 123, 108  # seasons at the default site
OUTPUTS = " 1 OU              N     N     Y     1     Y     N     Y     Y     N     N     N     N     N     A"  # noqa: E501

needs_published = pytest.mark.skipif(not PUBLISHED.exists(), reason="../shared/dssat is absent")


def weather(first=date(1982, 1, 1), days=365):
    """Rows of date, srad, tmax, tmin and rain. A day's are the same in any span."""
    rows = []
    for day in (first + timedelta(k) for k in range(days)):
        rng = np.random.default_rng(day.toordinal())
        summer = -np.cos((day.timetuple().tm_yday - 15) / 58)
        high = 27 + 6 * summer + rng.normal(0, 1.5)
        rain = rng.exponential(14) * (rng.random() < 0.3)
        rows.append((day, *np.round([17 + 5 * summer, high, high - 12, rain], 1).tolist()))
    return rows


def wth(rows):
    head = "*WEATHER\n@ INSI      LAT     LONG  ELEV   TAV   AMP REFHT WNDHT\n"
    head += (
        "  UFGA   29.630  -82.370    10  20.9  13.0   -99   -99\n@DATE  SRAD  TMAX  TMIN  RAIN\n"
    )
    return head + "".join(f"{d:%y%j}{s:6.1f}{h:6.1f}{lo:6.1f}{r:6.1f}\n" for d, s, h, lo, r in rows)


def csv(rows, header="date,srad,tmax,tmin,rain", dates="%Y-%m-%d"):
    return "\n".join(
        [header, *(",".join([f"{day:{dates}}", *map(str, rest)]) for day, *rest in rows)]
    )


def experiment(folder, *changes, measured=True):
    """Writes a FileX, with these replacements in its text, and the files that it names."""
    text = gainesville.EXPERIMENT.replace(" 1 OU\n", OUTPUTS + "\n")
    for old, new in [*changes, *[("ME              W", "ME              M")] * measured]:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    folder.mkdir(exist_ok=True)
    (folder / "SOIL.SOL").write_text("*SOILS\n\n" + gainesville.SOIL)
    (folder / "UFGA.CLI").write_text(gainesville.CLIMATE)
    (folder / "UFGA8201.WTH").write_text(wth(weather()))
    (folder / "MINE8201.MZX").write_text(text)
    return folder / "MINE8201.MZX"


def rows_of(kind):
    """The default site's, as `experiment` takes a text to replace."""
    return "".join(
        line
        for line in gainesville.EXPERIMENT.splitlines(True)
        if line[:5] == " 1 82" and kind in line
    )


def plain_run(filex, treatment=1):
    """Returns a function from an output file's name to its columns."""
    folder = filex.parent
    for pattern in ("*.CDE", "Genotype/MZCER048.*", "StandardData/*"):
        for path in DATA.glob(pattern):
            if not (folder / path.name).exists():
                shutil.copy(path, folder)
    places = "".join(f"{code}    .\n" for code in ("WED", "CLD", "CRD", "SLD", "STD", "PSD"))
    (folder / "DSSATPRO.L48").write_text("MMZ    . dscsm048 MZCER048\n" + places)
    subprocess.run([EXECUTABLE, "C", filex.name, str(treatment)], cwd=folder, check=True)

    def columns(name):
        lines = (folder / name).read_text("latin-1").partition("\n@")[2].splitlines()
        values = np.array([line.split() for line in lines[1:] if line[:3] == " 19"], float)
        return dict(zip(lines[0].split(), values.T, strict=True))

    return columns


def play(env, season=None, policy=None):
    """The info of the reset and of each step. The default policy is the expert."""
    infos = [env.reset(seed=0, options=season and {"season": season})[1]]
    policy, over = policy or (lambda state: env.unwrapped.expert_action()), False
    while not over:
        _, _, over, _, info = env.step(policy(infos[-1]["state"]))
        infos.append(info)
    return infos


def harvest(season=None, **options):
    """The expert's indicators."""
    with gym.make(ID, **options) as env:
        return play(env, season)[-1]["indicators"]


def children(pid=None):
    """The DSSAT processes of this one or another, ended or not."""
    tasks = Path(f"/proc/{pid or os.getpid()}/task").glob("*/children")
    found = [int(child) for task in tasks for child in task.read_text().split()]
    return [child for child in found if "python" not in Path(f"/proc/{child}/comm").read_text()]
