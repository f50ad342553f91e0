"""One episode, held as little as will replay it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from maple_gym.core.arrays import Floats, Ints
from maple_gym.core.concept import Weights, weight_vector

if TYPE_CHECKING:
    from maple_gym.core.task import Task

Start = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Trajectory:
    """An episode, or what is left of one.

    Attributes:
        task: The task that it belongs to.
        start: Plain JSON values; `env.reset(options=start)` returns to where it began.
        actions: (steps,)
        concepts: (concepts,) The total of each, scaled.
        task_reward: The total of the reward that is nobody's preference.
        success: Whether it reached its goal.
    """

    task: "Task" = field(repr=False)
    start: Start
    actions: Ints
    concepts: Floats
    task_reward: float
    success: bool

    def utility(self, weights: Weights) -> float:
        """The objective that everything here shares: `weights · concepts + task_reward`."""
        return float(weight_vector(weights, self.task.concepts) @ self.concepts + self.task_reward)

    @property
    def amounts(self) -> dict[str, float]:
        """Each concept's total in its physical unit."""
        pairs = zip(self.task.concepts, self.concepts, strict=True)
        return {concept.name: float(total * concept.scale) + 0.0 for concept, total in pairs}

    @property
    def observations(self) -> Floats:
        """(steps + 1, ...) What the agent saw, replayed when first asked for."""
        return self._replay[0]

    @property
    def step_concepts(self) -> Floats:
        """(steps, concepts), replayed when first asked for."""
        return self._replay[1]

    @cached_property
    def _replay(self) -> tuple[Floats, Floats]:
        env = self.task.fresh_env()
        observations, concepts = [env.reset(options=self.start)[0]], []
        for action in self.actions:
            observation, _, _, _, info = env.step(action)
            observations.append(observation)
            concepts.append(info["concepts"])
        return np.array(observations), np.reshape(concepts, (-1, len(self.concepts)))
