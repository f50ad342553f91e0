"""A batch of houses, each with its robot."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Ints, Picture, Records
from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.core.simulation.compiled import bind
from maple_gym.core.simulation.simulator import Batch, DiscreteSimulator
from maple_gym.core.simulation.streams import new_stream
from maple_gym.core.trajectory import Start
from maple_gym.envs.homegrid import dynamics
from maple_gym.envs.homegrid.concepts import CONCEPTS, DEADLINE
from maple_gym.envs.homegrid.describe import Episode
from maple_gym.envs.homegrid.house import ACTIONS
from maple_gym.envs.homegrid.missions import SENTENCES
from maple_gym.envs.homegrid.observers import observer
from maple_gym.envs.homegrid.options import Options, mission_names, mission_numbers
from maple_gym.envs.homegrid.starts import KEYS, start_of, state_at

_SENTENCES = np.array(SENTENCES, object)
_GIVEN_FIELDS = [name for name in dynamics.STATE.names or () if name != "stream"]


class HomeGridSimulator(DiscreteSimulator):
    """A simulator in which each episode is one robot's mission."""

    observe: Callable[[], Any]

    def __init__(self, size: int, options: Options) -> None:
        check_count("num_envs", size, 1)
        self.options = options
        self.action_space = spaces.Discrete(len(ACTIONS))
        self.batch = Batch.zeros(size, len(CONCEPTS))
        self.states = np.zeros(size, dynamics.STATE)
        self._first = np.zeros(size, dynamics.STATE)  # for rendering, with the actions since
        self._history = np.zeros((size, DEADLINE), np.int8)
        self._default_missions = mission_numbers(options.missions)
        self._choices: Ints | None = None
        self._given: Records | None = None
        self._bind()

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        self.states["stream"][episode] = new_stream(rng)

    def configure(self, options: Mapping[str, Any]) -> None:
        for key in options:
            check_choice("reset option", key, KEYS)
        if not options:
            self._given, self._choices = None, self._default_missions
        elif options.keys() == {"mission"}:
            self._given, self._choices = None, mission_numbers(mission_names(options["mission"]))
        else:
            self._given, self._choices = state_at(options), self._default_missions[:0]

    def restart(self, which: Bools) -> None:
        if self._given is not None:
            self.states[_GIVEN_FIELDS][which] = self._given[_GIVEN_FIELDS]
        self._begin(which, self._choices)

    def step(self) -> None:
        self._check_reset()
        self._step()

    def reset_info(self) -> dict[str, Records]:
        return {"mission": _SENTENCES[self.states["mission"]]}

    def action_masks(self) -> Bools:
        return dynamics.effective_actions(self.states)

    def render(self, episode: int) -> Picture:
        from maple_gym.envs.homegrid.picture import draw_last_state

        self._check_reset()
        first = self._first[episode : episode + 1]
        actions = self._history[episode, first["steps"][0] : self.states["steps"][episode]]
        return draw_last_state(Episode.of(first, actions))

    def start(self, episode: int) -> Start:
        self._check_reset()
        return start_of(self.states[episode])

    def new_single(self) -> "HomeGridSimulator":
        return HomeGridSimulator(1, self.options)

    def _check_reset(self) -> None:
        if self._choices is None:
            raise InputError("The environment has no mission yet. Call reset() first.")

    def _bind(self) -> None:
        self.observation_space, self.observe = observer(self.options.observation, self.states)
        self._step = bind(dynamics.step, self.states, self._history, self.batch)
        later = [self.batch.terminated, self._default_missions]
        self._begin = bind(dynamics.begin, self.states, self._first, self.batch, later=later)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"observe": None, "_step": None, "_begin": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()
