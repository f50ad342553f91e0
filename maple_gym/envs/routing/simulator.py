"""A batch of cars on one map."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats, Ints, Picture
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.simulation.compiled import bind
from maple_gym.core.simulation.simulator import Batch, DiscreteSimulator
from maple_gym.core.simulation.streams import new_stream
from maple_gym.core.trajectory import Start
from maple_gym.envs.routing import dynamics
from maple_gym.envs.routing.options import Options
from maple_gym.envs.routing.planner import Position, actions_for
from maple_gym.envs.routing.route import Route
from maple_gym.envs.routing.starts import StartDistribution, start_distribution, start_of
from maple_gym.envs.routing.trips import Trips
from maple_gym.envs.routing.world import World, open_world

MIN_ACTIONS = 6  # enough on nearly every map, so that one policy fits them all


class RoutingSimulator(DiscreteSimulator):
    """A simulator in which each episode is one car's trip."""

    def __init__(self, size: int, options: Options, world: World | None = None) -> None:
        check_count("num_envs", size, 1)
        self.options = options
        self.world = world or open_world(options)
        actions = max(MIN_ACTIONS, self.world.max_exits)
        features = dynamics.TRIP_FEATURES + actions * dynamics.EXIT_FEATURES
        self.action_space = spaces.Discrete(actions)
        self.observation_space = spaces.Box(0, dynamics.MAX_FEATURE, (features,), np.float32)
        self.batch = Batch.zeros(size, dynamics.CONCEPT_COUNT)
        self.fleet = dynamics.Fleet(
            cars=np.zeros(size, dynamics.CAR),
            exits=np.zeros((size, actions), np.int32),
            driven=np.zeros((size, 0), np.int32),
            observations=np.zeros((size, features), np.float32),
        )
        self._reset_options: dict[str, Any] = {}
        self._starts: StartDistribution | None = None
        self._step: Callable[[], None] | None = None  # unbound when one of its arrays is replaced
        if world is None and (options.origin or options.trip_km):  # refuse these now, not later
            start_distribution(self.world, options, {})

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        self.fleet.cars["stream"][episode] = new_stream(rng)

    def configure(self, options: Mapping[str, Any]) -> None:
        if options or self._reset_options or self._starts is None:
            starts = start_distribution(self.world, self.options, options)
            if self._starts and self._starts.trips is not starts.trips:
                self._step = None
            self._starts, self._reset_options = starts, dict(options)

    def restart(self, which: Bools) -> None:
        trips, goals, trip, after = self._starts or self._not_reset()
        cars = self.fleet.cars
        if trip is not None:
            cars["trip"][which] = trip
            trips.prepare(trip)
        elif not dynamics.draw_trips(cars, which, trips.table, trips.goal_start, *goals):
            for drawn in cars["trip"][which].tolist():
                trips.prepare(drawn)
        if (lacking := trips.longest_deadline - self.fleet.driven.shape[1]) > 0:
            driven = np.pad(self.fleet.driven, [(0, 0), (0, lacking)])
            self.fleet, self._step = self.fleet._replace(driven=driven), None
        dynamics.begin(trips.network, self.fleet, self.batch, which, trips.table)
        if after:
            self._replay(which, after)

    def step(self) -> None:
        if self._step is None:
            self._step = bind(dynamics.step, self.trips.network, self.fleet, self.batch)
        self._step()

    def observe(self) -> Floats:
        return self.fleet.observations.copy()

    def action_masks(self) -> Bools:
        counts = np.maximum(self.fleet.cars["exit_count"], 1)
        return np.arange(self.action_space.n) < counts[:, None]

    def render(self, episode: int) -> Picture:
        from maple_gym.envs.routing.picture import draw_routes

        return draw_routes(self.world.map, [self.route(episode)], ["so far"])

    @property
    def trips(self) -> Trips:
        return (self._starts or self._not_reset()).trips

    def driven(self, episode: int) -> Ints:
        """Return the edges that a car has taken so far."""
        return self.fleet.driven[episode, : self.fleet.cars["steps"][episode]].copy()

    def route(self, episode: int, skipped: int = 0) -> Route:
        """Return the route that a car has driven, without its first `skipped` edges."""
        graph, edges = self.trips.graph, self.driven(episode)
        trip = self.trips.table[self.fleet.cars["trip"][episode]]
        origin = [trip["origin"], *graph.head[edges[:skipped]]][-1]
        ends = graph.node[[origin, trip["destination"]]].tolist()
        paths = [graph.path[graph.path_start[e] : graph.path_stop[e]] for e in edges[skipped:]]
        return Route(self.world.map, ends[0], ends[1], np.concatenate([graph.path[:0], *paths]))

    def position(self, episode: int) -> Position:
        car = self.fleet.cars[episode]
        steps_left = 0 if self.batch.terminated[episode] else car["deadline"] - car["steps"]
        goal, destination, state = (int(car[name]) for name in ("goal", "destination", "state"))
        return Position(goal, destination, state, int(steps_left), float(car["penalty"]))

    def start(self, episode: int) -> Start:
        trips, trip = self.trips, int(self.fleet.cars["trip"][episode])
        start = start_of(self.world, trips, trip)
        if len(driven := self.driven(episode)):
            at_origin = len(trips.graph.head) + int(trips.table["origin"][trip])
            position = self.position(episode)._replace(state=at_origin)
            start["after"] = actions_for(trips.network, position, driven).tolist()
        return start

    def new_single(self) -> "RoutingSimulator":
        return RoutingSimulator(1, self.options, self.world)

    def _not_reset(self) -> StartDistribution:
        raise InputError("The environment has no trip yet. Call reset() first.")

    def _replay(self, which: Bools, actions: tuple[int, ...]) -> None:
        for row in np.flatnonzero(which):
            fleet = dynamics.Fleet._make(array[row : row + 1] for array in self.fleet)
            batch = Batch._make(array[row : row + 1] for array in self.batch)
            for action in actions:
                batch.actions[0] = action
                dynamics.step(self.trips.network, fleet, batch)
            batch.concepts[0] = batch.task_reward[0] = 0

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the map and its searches, which a copy finds again in the cache."""
        was_reset = self._starts is not None
        return vars(self) | {"world": None, "_step": None, "_starts": was_reset}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, world=open_world(state["options"]), _starts=None)
        if state["_starts"]:
            self.configure(self._reset_options)
            for trip in self.fleet.cars["trip"].tolist():
                self.trips.prepare(trip)
