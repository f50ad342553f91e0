"""Search approximately for the best schedule, judging each by running DSSAT on it."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice, product, zip_longest

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, sample_weights
from maple_gym.envs.crop.baselines import expert_planting, expert_schedule
from maple_gym.envs.crop.concepts import CONCEPTS, Indicators
from maple_gym.envs.crop.engines.folders import Job
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.search_space import SearchSpace
from maple_gym.envs.crop.starts import Position

FIRST_SAMPLES, ROUNDS, OFFSPRING, PARENTS = 20, 6, 12, 3
FIRST_SIGMA, LAST_SIGMA = 0.25, 0.06  # a mutation's step size, in the first round and the last
CANDIDATES, VOTERS, ALTERNATIVES = 20, 200, 10
EFFICIENCY = [concept.name for concept in CONCEPTS].index("nitrogen_efficiency")
ScheduleBonus = Callable[[Sequence[Schedule]], Floats]  # utility beyond the concepts


def indicators_of(farm: Farm, jobs: Sequence[Job], efficiency: bool = True) -> list[Indicators]:
    """Return each job's indicators, to the whole kg. `efficiency` takes a second run, or is 0."""
    twins = [(season, schedule.unfertilized()) for season, schedule in jobs if efficiency]
    found = farm.summaries([*jobs, *twins])
    controls = [twin.grnwt for twin in found[len(jobs) :]]
    pairs = zip_longest(found[: len(jobs)], controls)
    return [Indicators.of(summary._asdict(), control) for summary, control in pairs]


class Planner:
    """A planner serves one position, or the mean of many. Its decisions are `step` days apart."""

    def __init__(self, farm: Farm, positions: Sequence[Position], step: int) -> None:
        self._farm, self._positions, self._step = farm, positions, step
        self._space = SearchSpace(farm, [position.season for position in positions], step)

    def best(self, utility: Floats, extra: ScheduleBonus | None = None) -> Schedule:
        """Search by a (μ + λ) evolution strategy. `utility` is for each concept's physical unit."""
        rng, space = np.random.default_rng(0), self._space
        scored: dict[Schedule, tuple[float, Floats]] = {}

        def scores(schedules: list[Schedule]) -> Floats:
            amounts = self.amounts(schedules, efficiency=utility[EFFICIENCY] != 0)
            return amounts @ utility + (extra(schedules) if extra else 0)

        points = [space.sample(rng) for _ in range(FIRST_SAMPLES)]
        for sigma in [*np.geomspace(FIRST_SIGMA, LAST_SIGMA, ROUNDS), 0]:
            schedules = [space.schedule(point) for point in points]
            scored |= zip(schedules, zip(scores(schedules), points, strict=True), strict=True)
            elite = sorted(scored, key=lambda schedule: -scored[schedule][0])[:PARENTS]
            parents = islice(cycle([elite[0], *elite]), OFFSPRING)  # the best has a double share
            points = [space.mutate(scored[parent][1], sigma, rng) for parent in parents]
        sowing = expert_planting(site := self._farm.site, self._step)
        expert = expert_schedule(site, space.planted if sowing is None else sowing, self._step)
        finalists = [Schedule(), expert, elite[0]]
        return finalists[scores(finalists).argmax()]

    def alternatives(
        self, concepts: Sequence[Concept], rng: np.random.Generator, particles: Floats | None
    ) -> list[Schedule]:
        """Sample sensible schedules, and return those that the most rows of weights prefer."""
        schedules = [self._space.schedule(self._space.sample(rng)) for _ in range(CANDIDATES)]
        totals = self.amounts(schedules) / [concept.scale for concept in concepts]
        weights = sample_weights(concepts, VOTERS, rng, particles)
        votes = np.bincount((weights @ totals.T).argmax(axis=1))
        return [schedules[k] for k in np.argsort(-votes, kind="stable")[:ALTERNATIVES] if votes[k]]

    def amounts(self, schedules: Sequence[Schedule], efficiency: bool = True) -> Floats:
        """Return mean amounts, (schedules, concepts), with each position keeping its own past."""
        pairs = product(schedules, self._positions)
        jobs = [(season, past.then(day, schedule)) for schedule, (season, past, day) in pairs]
        amounts = [one.amounts() for one in indicators_of(self._farm, jobs, efficiency)]
        return np.reshape(amounts, (len(schedules), len(self._positions), -1)).mean(axis=1)
