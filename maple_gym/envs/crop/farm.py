"""A farm is a site with its DSSAT, shared by every environment made with the same files."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any

from maple_gym.core.system.cache import code_digest, digest
from maple_gym.envs.crop.engines.folders import FolderPool, Job
from maple_gym.envs.crop.engines.installation import Installation
from maple_gym.envs.crop.engines.outputs import Summary
from maple_gym.envs.crop.engines.plain import run_all, run_daily
from maple_gym.envs.crop.inputs.site import Site, WeatherEndsError
from maple_gym.envs.crop.schedule import Schedule

LAST_SEED = 99_999  # that a FileX has room for; DSSAT takes 0 as 2150
SEEDS_APART, YEARS_APART = 10, 5  # of the seasons held out for testing
CACHE_SIZE = 100_000  # summaries


class Farm:
    """A farm runs whole seasons, and caches their results.

    Attributes:
        known: The summary of each whole season run so far, the unfertilized twins among them.
        history: A function from a job to its state before the first day, and after each.
    """

    def __init__(self, site: Site, installation: Installation) -> None:
        self.site = site
        self.folders = FolderPool(site, installation)
        self.known: dict[Job, Summary] = {}
        self.history = lru_cache(64)(partial(run_daily, self.folders))

    @cached_property
    def digest(self) -> str:
        """Return a hash of all that a result depends on: the site, DSSAT, and our own code."""
        program = self.folders.installation.executable
        code = code_digest("core/concept.py", "envs/crop/**/*.py")
        return digest(code, self.site, program, program.stat().st_mtime)

    @cached_property
    def seasons(self) -> Sequence[int]:
        """List the seasons. Each measured year is run, so that a gap fails before training."""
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
        """List what the user should know of how their files were interpreted."""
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
        if len(self.known) >= CACHE_SIZE:
            self.known = dict(islice(self.known.items(), CACHE_SIZE // 2, None))
        self.known[job] = summary

    def __reduce__(self) -> tuple[Any, ...]:
        return farm_at, (self.site, self.folders.installation)


@lru_cache(8)
def farm_at(site: Site, installation: Installation) -> Farm:
    return Farm(site, installation)
