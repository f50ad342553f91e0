"""What the tasks of all simulators share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Generic

import gymnasium as gym
import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import PlannerKind
from maple_gym.core.concept import Concept, Weights, sample_weights
from maple_gym.core.errors import InputError
from maple_gym.core.options import changed_as_json
from maple_gym.core.simulation.single import ONLY_ROW, DiscreteEnv, S
from maple_gym.core.trajectory import Start, Trajectory

PLANS_PER_START = 12


class SimulatorTask(ABC, Generic[S]):
    """A `Plannable` task over a simulator. `fresh_env` calls `env_class(task, render_mode)`."""

    concepts: tuple[Concept, ...]
    held_out: Mapping[str, Any] = {}  # none is needed where a start is never drawn twice
    training: Mapping[str, Mapping[str, Any]] = {}
    data = ""
    has_planner = has_fast_planner = True
    replays = False
    planner_kind: PlannerKind = "exact"

    def __init__(self, simulator: S, env_class: Callable[..., Any] = DiscreteEnv) -> None:
        self.simulator, self._env_class = simulator, env_class
        given = simulator.options
        self.options = given if isinstance(given, Mapping) else changed_as_json(given)

    @abstractmethod
    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory: ...

    def fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        task = copy.copy(self)
        task.simulator = self.simulator.new_single()
        return self._env_class(task, render_mode)

    def current_start(self) -> Start:
        """Return the current state of a single environment, as a start."""
        return self._at(None).start(0)

    def random_start(self, rng: np.random.Generator) -> Start:
        simulator = self.simulator.new_single()
        simulator.seed(0, rng)
        simulator.configure({})
        simulator.restart(ONLY_ROW)
        return simulator.start(0)

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """Plan from `start` for random weights, or for the rows of weights in `people`."""
        drawn = sample_weights(self.concepts, PLANS_PER_START, rng, people)
        return [self.plan(weights, start) for weights in drawn]

    def _at(self, start: Start | None) -> S:
        """Return a new simulator at `start`, or else the environment's, which must not step."""
        if start is not None:
            simulator = self.simulator.new_single()
            simulator.configure(start)
            simulator.restart(ONLY_ROW)
            return simulator
        if len(self.simulator.batch.actions) > 1:
            raise InputError(
                "A vector environment has no one current state. Pass start=task.random_start(rng)."
            )
        return self.simulator
