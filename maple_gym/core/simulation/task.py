"""The part of a `Task` that is the same for every discrete simulator with a planner."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import PlannerKind
from maple_gym.core.concept import Concept, Weights, some_weights
from maple_gym.core.simulation.simulator import DiscreteSimulator, check_single
from maple_gym.core.simulation.single import THE_ONE, DiscreteEnv
from maple_gym.core.trajectory import Start, Trajectory

S = TypeVar("S", bound=DiscreteSimulator)
PLANS_A_START = 12


class SimulatorTask(ABC, Generic[S]):
    id: str
    concepts: tuple[Concept, ...]
    has_planner = has_fast_planner = True
    replays = False
    planner_kind: PlannerKind = "exact"

    def __init__(self, simulator: S) -> None:
        self.simulator = simulator

    @abstractmethod
    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory: ...

    @abstractmethod
    def describe(self, trajectory: Trajectory) -> str: ...

    def fresh_env(self, render_mode: str | None = None) -> DiscreteEnv:
        return DiscreteEnv(type(self)(self.simulator.spare()), render_mode)

    def current_start(self) -> Start:
        """Where a single environment stands now."""
        return self._at(None).start(0)

    def random_start(self, rng: np.random.Generator) -> Start:
        spare = self.simulator.spare()
        spare.seed(0, rng)
        spare.configure({})
        spare.restart(THE_ONE)
        return spare.start(0)

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """Each is the best for somebody."""
        return [
            self.plan(w, start) for w in some_weights(self.concepts, PLANS_A_START, rng, people)
        ]

    def _at(self, start: Start | None) -> S:
        """A spare simulator at `start`, or else the environment's own, which must not be moved."""
        if start is None:
            check_single(self.simulator)
            return self.simulator
        spare = self.simulator.spare()
        spare.configure(start)
        spare.restart(THE_ONE)
        return spare
