"""Routing as a `Task`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maple_gym.core.arrays import Picture
from maple_gym.core.capabilities import named_or_numbered
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.simulation.task import SimulatorTask
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.envs.routing.concepts import CONCEPTS
from maple_gym.envs.routing.legend import legend_for
from maple_gym.envs.routing.planner import actions_for, best_route
from maple_gym.envs.routing.route import Route
from maple_gym.envs.routing.simulator import RoutingSimulator

QUICKEST = {"time": 1.0}
# To weigh ten detours by ten observed weights takes a wider network than fixed weights do.
_WIDER = {
    "learning_rate": (2e-3, 0.0),
    "ent_coef": 0.003,
    "policy_kwargs": {"net_arch": [128, 128]},
}
TRAINING = {"ppo for everybody": _WIDER, "maskable-ppo for everybody": _WIDER}


class RoutingTask(SimulatorTask[RoutingSimulator]):
    """The task of OSMRouting-v0, which is also `Mapped`. Its planner is exact."""

    id = "OSMRouting-v0"
    instructions = Instructions.beside(__file__)
    training = TRAINING

    def __init__(self, simulator: RoutingSimulator) -> None:
        super().__init__(simulator)
        road_map, options = simulator.world.map, simulator.options
        self.data = road_map.source_digest
        if options.origin is None and options.split == "train":
            self.held_out = {"split": "test"}
        costs = zip(CONCEPTS, road_map.scales.tolist(), road_map.graph.amounts[0], strict=True)
        self.concepts = tuple(
            replace(concept, scale=-scale, constant=bool(cost == 0))
            for concept, scale, cost in costs
        )

    @property
    def legend(self) -> Legend:
        return legend_for(self.concepts, int(self.simulator.action_space.n))

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        vector = weight_vector(weights, self.concepts)
        simulator = self._at(start)
        network, position = simulator.trips.network, simulator.position(0)
        edges = best_route(network, position, vector)
        late = len(edges) > 0 and network.head[edges[-1]] != position.destination
        return Trajectory(
            task=self,
            start=simulator.start(0),
            actions=actions_for(network, position, edges),
            concepts=0 - network.costs[edges].sum(axis=0, dtype=np.float64),
            task_reward=-position.penalty if late else 0.0,
            success=not late if len(edges) else bool(simulator.batch.success[0]),
        )

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        return {"quickest": self.plan(QUICKEST, start)}

    def route(self, trajectory: Trajectory) -> Route:
        """Return the trajectory as a line on the map, with its ways and its length."""
        before = list(trajectory.start.get("after", ()))
        car = self._at(trajectory.start | {"after": before + trajectory.actions.tolist()})
        return car.route(0, skipped=len(before))

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        route = self.route(trajectory)
        return {"minutes": route.duration_s / 60, "km": route.length_m / 1000}

    def describe(self, trajectory: Trajectory) -> str:
        return self.route(trajectory).in_words()

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.envs.routing.picture import draw_routes

        road_map, routes = self.simulator.world.map, [self.route(one) for one in trajectories]
        return draw_routes(road_map, routes, named_or_numbered(trajectories, labels))

    def trip(self, origin: tuple[float, float], destination: tuple[float, float]) -> Start:
        ends, world = {"origin": origin, "destination": destination}, self.simulator.world
        return {name: list(world.on_main_network(name, point)) for name, point in ends.items()}

    def overview(self) -> tuple[Picture, tuple[float, float, float, float]]:
        from maple_gym.envs.routing.picture import draw_overview

        return draw_overview(self.simulator.world.map)
