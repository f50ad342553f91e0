"""An approximate search over schedules, each judged by running DSSAT on it."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, some_weights
from maple_gym.envs.crop.baselines import expert_planting, expert_schedule
from maple_gym.envs.crop.concepts import CONCEPTS, Indicators
from maple_gym.envs.crop.designs import Designs
from maple_gym.envs.crop.engines.folders import Job
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.schedule import Schedule
from maple_gym.envs.crop.starts import Position

FIRST_TRIES, ROUNDS, TRIES, PARENTS = 20, 6, 12, 3
WIDEST, NARROWEST = 0.25, 0.06  # the spread of a variation, in the first round and the last
CANDIDATES, PEOPLE, ALTERNATIVES = 20, 200, 10
EFFICIENCY = [concept.name for concept in CONCEPTS].index("nitrogen_efficiency")
Extra = Callable[[Sequence[Schedule]], Floats]  # what each is worth beyond its concepts


def indicators_of(farm: Farm, jobs: Sequence[Job], efficiency: bool = True) -> list[Indicators]:
    """To the whole kg of DSSAT's summary. Without `efficiency` no twin is run, and it is 0."""
    twins = [(season, schedule.unfertilized()) for season, schedule in jobs if efficiency]
    found = farm.summaries([*jobs, *twins])
    return [
        Indicators.of(summary._asdict(), found[len(jobs) + k].grnwt if efficiency else None)
        for k, summary in enumerate(found[: len(jobs)])
    ]


class Planner:
    """For one position, or on average over many. Its decisions are `step` days apart."""

    def __init__(self, farm: Farm, positions: Sequence[Position], step: int) -> None:
        self._farm, self._positions, self._step = farm, positions, step
        self._designs = Designs(farm, [position.season for position in positions], step)

    def best(self, worth: Floats, extra: Extra | None = None) -> Schedule:
        """`worth` is that of a physical unit of each concept. A (μ + λ) evolution strategy."""
        rng, designs = np.random.default_rng(0), self._designs
        scored: dict[Schedule, tuple[float, Floats]] = {}

        def scores(schedules: list[Schedule]) -> Floats:
            amounts = self.amounts(schedules, efficiency=worth[EFFICIENCY] != 0)
            return amounts @ worth + (extra(schedules) if extra else 0)

        points = [designs.draw(rng) for _ in range(FIRST_TRIES)]
        for spread in [*np.geomspace(WIDEST, NARROWEST, ROUNDS), 0]:
            schedules = [designs.schedule(point) for point in points]
            scored |= zip(schedules, zip(scores(schedules), points, strict=True), strict=True)
            leaders = sorted(scored, key=lambda schedule: -scored[schedule][0])[:PARENTS]
            parents = islice(cycle([leaders[0], *leaders]), TRIES)  # the best has a double share
            points = [designs.vary(scored[parent][1], spread, rng) for parent in parents]
        sowing = expert_planting(site := self._farm.site, self._step)
        expert = expert_schedule(site, designs.planted if sowing is None else sowing, self._step)
        finalists = [Schedule(), expert, leaders[0]]
        return finalists[scores(finalists).argmax()]

    def alternatives(
        self, concepts: Sequence[Concept], rng: np.random.Generator, people: Floats | None
    ) -> list[Schedule]:
        """Of some sensible schedules, those that the most people would choose."""
        schedules = [self._designs.schedule(self._designs.draw(rng)) for _ in range(CANDIDATES)]
        totals = self.amounts(schedules) / [concept.scale for concept in concepts]
        votes = np.bincount((some_weights(concepts, PEOPLE, rng, people) @ totals.T).argmax(axis=1))
        return [schedules[k] for k in np.argsort(-votes, kind="stable")[:ALTERNATIVES] if votes[k]]

    def amounts(self, schedules: Sequence[Schedule], efficiency: bool = True) -> Floats:
        """(schedules, concepts) The mean over the positions, each keeping its own past."""
        jobs = [
            (season, past.then(day, schedule))
            for schedule in schedules
            for season, past, day in self._positions
        ]
        amounts = [one.amounts() for one in indicators_of(self._farm, jobs, efficiency)]
        return np.reshape(amounts, (len(schedules), len(self._positions), -1)).mean(axis=1)
