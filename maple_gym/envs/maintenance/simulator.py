"""A batch of machines of one kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats, Ints, Picture
from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.core.simulation.simulator import Batch, DiscreteSimulator
from maple_gym.core.simulation.streams import new_stream
from maple_gym.core.trajectory import Start
from maple_gym.envs.maintenance import dynamics
from maple_gym.envs.maintenance.machine import (
    ACTIONS,
    CONCEPTS,
    SCALED,
    STATES,
    STEPS,
    checked_kernel,
)
from maple_gym.envs.maintenance.starts import checked, machine_at, start_of

# (steps + 1, states, numbers)
OBSERVATIONS = np.array(
    [[[*row, 1 - step / STEPS] for row in np.eye(len(STATES))] for step in range(STEPS + 1)],
    np.float32,
)


class MaintenanceSimulator(DiscreteSimulator):
    """A simulator in which each episode is one machine's service."""

    has_goal = False

    def __init__(self, size: int, options: Mapping[str, Any]) -> None:
        check_count("num_envs", size, 1)
        for name in options:
            check_choice("option", name, ["kernel"])
        given = options.get("kernel", "ordinary")
        self.kernel = checked_kernel(given)
        plain = given if isinstance(given, str) else self.kernel.tolist()
        self.options = {"kernel": plain} if options else {}
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.observation_space = spaces.Box(0, 1, OBSERVATIONS.shape[2:])
        self.batch = Batch.zeros(size, len(CONCEPTS))
        self._machines, self._first, self._sources = np.zeros((3, size), dynamics.MACHINE)
        self._history = np.zeros((size, STEPS), np.int64)
        self._given: dict[str, int] | None = None

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        self._sources["stream"][episode] = new_stream(rng)

    def configure(self, options: Mapping[str, Any]) -> None:
        self._given = checked(options)

    def restart(self, which: Bools) -> None:
        dynamics.begin(self._machines, self._sources, which)
        for field, value in self._reset_options().items():
            self._machines[field][which] = value
        self._first[which] = self._machines[which]
        self.batch.concepts[which] = self.batch.terminated[which] = 0

    def step(self) -> None:
        self._reset_options()
        dynamics.step(self._machines, self._history, self.kernel, SCALED, self.batch)

    def observe(self) -> Floats:
        return OBSERVATIONS[self._machines["steps"], self._machines["state"]]

    def action_masks(self) -> Bools:
        return np.ones((len(self._machines), len(ACTIONS)), np.bool_)

    def render(self, episode: int) -> Picture:
        from maple_gym.envs.maintenance.picture import draw_histories

        first = start_of(self._first[episode])
        actions = self._history[episode, first["steps"] : self.start(episode)["steps"]]
        return draw_histories([self.replay(first, actions)], ["so far"])

    def replay(self, start: Start, actions: Ints) -> dynamics.History:
        machine, policy = machine_at(start), np.zeros((STEPS, len(STATES)), np.int64)
        first = int(machine["steps"][0])
        policy[first : first + len(actions)] = actions[:, None]
        states, _ = dynamics.follow(machine, policy, self.kernel)
        return dynamics.History(first, states[: len(actions) + 1], actions)

    def start(self, episode: int) -> Start:
        self._reset_options()
        return start_of(self._machines[episode])

    def new_single(self) -> "MaintenanceSimulator":
        return MaintenanceSimulator(1, self.options)

    def _reset_options(self) -> dict[str, int]:
        if self._given is None:
            raise InputError("The environment has no machine yet. Call reset() first.")
        return self._given
