"""Encode sensible schedules as points of a unit cube, which the planner samples and searches."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.inputs.record import LONGEST_SEASON
from maple_gym.envs.crop.schedule import MOST_ANFER, Schedule

PASSES = 5  # of fertilizer, at most
WHEN, DOSE, WATER, PLANTING = slice(0, PASSES), slice(PASSES, 2 * PASSES), slice(2 * PASSES, -1), -1
SIZE = 2 * PASSES + 5
NO_DOSE = 0.3  # a dose's coordinate up to this gives no dose
LATEST_PASS = 0.85  # of the crop's life
LARGEST_NEED = 9  # mm a day
SMALLEST_WATERING = 4  # mm
SHORTEST_LIFE = 90  # days; where the crop dies sooner, plans are laid out as if it had not


class SearchSpace:
    """A search space knows the seasons' mean rain, and makes decisions every `step` days."""

    def __init__(self, farm: Farm, seasons: Sequence[int], step: int) -> None:
        self._site = site = farm.site
        self._step = step
        runs = farm.summaries([(season, Schedule()) for season in seasons])
        self.planted = median_low(summary.planted or 0 for summary in runs)
        self._life = max(median_low(s.days - (s.planted or 0) for s in runs), SHORTEST_LIFE)
        self._rain = np.zeros(2 * LONGEST_SEASON)
        for season in seasons if site.irrigation else ():
            rain = [state["rain"] for state in farm.history((season, Schedule()))[1:]]
            self._rain[: len(rain)] += np.divide(rain, len(seasons))
        free = np.zeros(SIZE, np.bool_)
        free[WHEN] = free[DOSE] = site.fertilizer is not None
        free[WATER], free[PLANTING] = site.irrigation is not None, site.window is not None
        self._free = np.flatnonzero(free)  # the coordinates that are the agent's to choose

    def sample(self, rng: np.random.Generator) -> Floats:
        """Draw a point that a farmer might try: up to 250 kg N/ha, mostly before silking."""
        point = rng.random(SIZE)
        point[WHEN] = np.sort(rng.uniform(0.15, 0.8, PASSES))
        used = rng.permutation(PASSES) <= rng.integers(PASSES)
        doses = used * rng.uniform(1, 2, PASSES)
        doses *= rng.uniform(25, 250) / doses.sum()
        point[DOSE] = used * (NO_DOSE + (1 - NO_DOSE) * np.sqrt(np.minimum(doses / MOST_ANFER, 1)))
        return point

    def mutate(self, point: Floats, sigma: float, rng: np.random.Generator) -> Floats:
        point, free = point.copy(), self._free
        moved = rng.choice(free, min(int(rng.integers(2, 6)), len(free)), replace=False)
        point[moved] += rng.normal(0, sigma, len(moved))
        if self._site.fertilizer and rng.random() < 0.4:  # drop a pass, or add one
            k = DOSE.start + rng.integers(PASSES)
            point[k] = 0 if point[k] > NO_DOSE else NO_DOSE + 0.25
        return point.clip(0, 1)

    def schedule(self, point: Floats) -> Schedule:
        site, schedule, planted = self._site, Schedule(), self.planted
        if site.window:
            chosen = site.window[round(point[PLANTING] * (len(site.window) - 1))]
            planted = max(self._on_step(chosen), site.window[0])
            schedule = Schedule(planting=planted)
        if site.fertilizer:
            doses = MOST_ANFER * (np.maximum(point[DOSE] - NO_DOSE, 0) / (1 - NO_DOSE)) ** 2
            for when, dose in zip(point[WHEN], doses, strict=True):
                day = self._on_step(planted + when * LATEST_PASS * self._life)
                schedule = schedule.adding(day, anfer=5 * round(dose / 5))
        return self._watered(schedule, planted, *point[WATER]) if site.irrigation else schedule

    def _watered(
        self, schedule: Schedule, planted: int, need: float, gap: float, begin: float, end: float
    ) -> Schedule:
        """Add water at even intervals: a steady daily need, less the mean rain in between."""
        days = max(self._on_step(3 + 7 * gap), self._step)
        first = self._on_step(planted + 0.6 * begin * self._life)
        for day in range(first, int(planted + (0.7 + 0.3 * end) * self._life), days):
            amount = round(need * LARGEST_NEED * days - self._rain[day : day + days].sum())
            schedule = schedule.adding(day, amir=amount if amount >= SMALLEST_WATERING else 0)
        return schedule

    def _on_step(self, day: float) -> int:
        return int(day) // self._step * self._step
