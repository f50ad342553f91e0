"""A site with its DSSAT: what every environment made with the same files shares."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from maple_gym.core.system.cache import code_digest, digest
from maple_gym.envs.crop.engines.folders import Folders, Job
from maple_gym.envs.crop.engines.installation import Installation
from maple_gym.envs.crop.engines.outputs import State, Summary
from maple_gym.envs.crop.engines.plain import run_all, run_daily
from maple_gym.envs.crop.inputs.site import Site, WeatherEndsError
from maple_gym.envs.crop.schedule import Schedule

LAST_SEED = 99_999  # that a FileX has room for; DSSAT takes 0 as 2150
SEEDS_APART, YEARS_APART = 10, 5  # of the seasons held out for testing
REMEMBERED = 100_000  # summaries


class Farm:
    """It keeps the folders, the seasons and what has been run.

    Attributes:
        known: The summary of each whole season run so far, the unfertilized twins among them.
    """

    def __init__(self, site: Site, installation: Installation) -> None:
        self.site = site
        self.folders = Folders(site, installation)
        self.known: dict[Job, Summary] = {}
        self.history = lru_cache(64)(self._history)

    @cached_property
    def digest(self) -> str:
        """Of all that a result here depends on: the site, DSSAT, and our own code."""
        program = self.folders.installation.executable
        code = code_digest("core/concept.py", "envs/crop/**/*.py")
        return digest(code, self.site, program, program.stat().st_mtime)

    @cached_property
    def seasons(self) -> Sequence[int]:
        """Each measured year is tried, so that a gap is an error now and not during training."""
        if not (years := list(self.site.measured)):
            return range(1, LAST_SEED + 1)
        if len(years) > 1 and self.site.measured[years[-1]].ends_record:
            try:
                self.summaries([(years[-1], Schedule())])
            except WeatherEndsError:
                years.pop()
        self.summaries([(year, Schedule()) for year in years])
        return years

    @property
    def notes(self) -> list[str]:
        """What the user should know of how their files were taken."""
        cut = [stretch for year, stretch in self.site.measured.items() if year not in self.seasons]
        return [*self.site.notes, *(f"{stretch.shortfall} It is left out." for stretch in cut)]

    @cached_property
    def splits(self) -> dict[str, Sequence[int]]:
        apart = YEARS_APART if self.site.measured else SEEDS_APART
        train = [season for k, season in enumerate(self.seasons, start=1) if k % apart]
        return {"train": train, "test": self.seasons[apart - 1 :: apart]}

    def summaries(self, jobs: Sequence[Job]) -> list[Summary]:
        found = {job: self.known[job] for job in jobs if job in self.known}
        new = list(dict.fromkeys(job for job in jobs if job not in found))
        found |= zip(new, run_all(self.folders, new), strict=True)
        for job in new:
            self.remember(job, found[job])
        return [found[job] for job in jobs]

    def remember(self, job: Job, summary: Summary) -> None:
        if len(self.known) >= REMEMBERED:
            self.known = dict(islice(self.known.items(), REMEMBERED // 2, None))
        self.known[job] = summary

    def _history(self, job: Job) -> list[State]:
        return run_daily(self.folders, job)

    def __reduce__(self) -> tuple[Any, ...]:
        return farm_at, (self.site, self.folders.installation)


@lru_cache(8)
def farm_at(site: Site, installation: Installation) -> Farm:
    return Farm(site, installation)
