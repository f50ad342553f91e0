"""A batch of cars on one map."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats, Ints, Picture, Records
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.simulation.compiled import bind
from maple_gym.core.simulation.simulator import Batch
from maple_gym.core.simulation.streams import new_stream
from maple_gym.core.trajectory import Start
from maple_gym.envs.routing import dynamics
from maple_gym.envs.routing.options import Options
from maple_gym.envs.routing.planner import Position, actions_for
from maple_gym.envs.routing.route import Route
from maple_gym.envs.routing.starts import Departure, departure_of, start_of
from maple_gym.envs.routing.trips import Trips
from maple_gym.envs.routing.world import World, open_world

USUAL_EXITS = 6  # enough on nearly every map, so that one policy fits them all


class RoutingSimulator:
    """A `DiscreteSimulator` in which each episode is one car's trip."""

    has_goal = True

    def __init__(self, size: int, options: Options, world: World | None = None) -> None:
        check_count("num_envs", size, 1)
        self.options = options
        self.world = world or open_world(options)
        actions = max(USUAL_EXITS, self.world.most_exits)
        features = dynamics.TRIP_FEATURES + actions * dynamics.EXIT_FEATURES
        self.action_space = spaces.Discrete(actions)
        self.observation_space: spaces.Space[Any] = spaces.Box(
            0, dynamics.LARGEST_FEATURE, (features,), np.float32
        )
        self.batch = Batch.zeros(size, dynamics.CONCEPT_COUNT)
        self.fleet = dynamics.Fleet(
            cars=np.zeros(size, dynamics.CAR),
            exits=np.zeros((size, actions), np.int32),
            driven=np.zeros((size, 0), np.int32),
            observations=np.zeros((size, features), np.float32),
        )
        self._reset_options: dict[str, Any] = {}
        self._departure: Departure | None = None
        self._step: Callable[[], None] | None = None  # unbound when one of its arrays is replaced
        if world is None and (options.origin or options.trip_km):  # refuse these now, not later
            departure_of(self.world, options, {})

    def seed(self, episode: int, rng: np.random.Generator) -> None:
        self.fleet.cars["stream"][episode] = new_stream(rng)

    def configure(self, options: Mapping[str, Any]) -> None:
        if options or self._reset_options or self._departure is None:
            departure = departure_of(self.world, self.options, options)
            if self._departure and self._departure.trips is not departure.trips:
                self._step = None
            self._departure, self._reset_options = departure, dict(options)

    def restart(self, which: Bools) -> None:
        trips, goals, trip, after = self._departure or self._not_reset()
        cars = self.fleet.cars
        if trip is not None:
            cars["trip"][which] = trip
            trips.prepare(trip)
        elif not dynamics.draw_trips(
            cars, which, trips.table, trips.goal_start, goals.start, goals.stop
        ):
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

    def briefing(self) -> dict[str, Records]:
        return {}

    def action_masks(self) -> Bools:
        counts = np.maximum(self.fleet.cars["exit_count"], 1)
        return np.arange(self.action_space.n) < counts[:, None]

    def render(self, episode: int) -> Picture:
        from maple_gym.envs.routing.picture import draw_routes

        return draw_routes(self.world.map, [self.route(episode)], ["so far"])

    @property
    def trips(self) -> Trips:
        return (self._departure or self._not_reset()).trips

    def driven(self, episode: int) -> Ints:
        """The edges that a car has taken so far."""
        return self.fleet.driven[episode, : self.fleet.cars["steps"][episode]].copy()

    def route(self, episode: int, skipped: int = 0) -> Route:
        """Return the route that a car has driven, without its first `skipped` edges."""
        graph, edges = self.trips.graph, self.driven(episode)
        trip = self.trips.table[self.fleet.cars["trip"][episode]]
        origin = [trip["origin"], *graph.head[edges[:skipped]]][-1]
        return Route.along(self.world.map, graph, origin, trip["destination"], edges[skipped:])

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

    def spare(self) -> "RoutingSimulator":
        return RoutingSimulator(1, self.options, self.world)

    def _not_reset(self) -> Departure:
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
        """The map and its searches stay behind, to be found again in the cache."""
        return vars(self) | {
            "world": None,
            "_step": None,
            "_departure": self._departure is not None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, world=open_world(state["options"]), _departure=None)
        if state["_departure"]:
            self.configure(self._reset_options)
            for trip in self.fleet.cars["trip"].tolist():
                self.trips.prepare(trip)
