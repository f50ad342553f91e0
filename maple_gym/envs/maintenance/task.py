"""The machine as a `Task`."""

from collections.abc import Sequence

import numpy as np

from maple_gym.core.arrays import Ints, Picture
from maple_gym.core.bellman import action_values
from maple_gym.core.capabilities import named_or_numbered
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend, Variable
from maple_gym.core.simulation.task import SimulatorTask
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.envs.maintenance.dynamics import follow
from maple_gym.envs.maintenance.machine import ACTIONS, CONCEPTS, FAILED, SCALED, STATES, STEPS
from maple_gym.envs.maintenance.simulator import MaintenanceSimulator
from maple_gym.envs.maintenance.starts import machine_at, start_of

LEGEND = Legend(
    [Variable(k, f"its state is {s}", denial=f"its state is not {s}") for k, s in enumerate(STATES)]
    + [Variable(len(STATES), "the time left", STEPS, "steps")],
    lambda action: list(ACTIONS.values())[action],
)


class MaintenanceTask(SimulatorTask[MaintenanceSimulator]):
    """The task of MachineMaintenance-v0. Its plans follow the policy best in expectation."""

    id = "MachineMaintenance-v0"
    concepts = CONCEPTS
    legend = LEGEND
    instructions = Instructions("A machine wears as it runs, and may be stopped for maintenance.")
    planner_kind = "expected"

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        """Plan by backward induction: Vₜ(s) = maxₐ [R(s, a) + Σ P(s' | s, a) Vₜ₊₁(s')]."""
        reward, values = SCALED @ weight_vector(weights, self.concepts), np.zeros(len(STATES))
        policy = np.zeros((STEPS, len(STATES)), np.int64)
        for step in reversed(range(STEPS)):
            q = action_values(self.simulator.kernel, reward, values)
            policy[step], values = q.argmax(axis=-1), q.max(axis=-1)
        return self._run_policy(policy, self.current_start() if start is None else start)

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        policy = np.tile(np.arange(len(STATES)) == FAILED, (STEPS, 1)).astype(np.int64)
        return {"run to failure": self._run_policy(policy, start)}

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        units = ("uptime", "maintenances", "steps failed")
        return dict(zip(units, trajectory.amounts.values(), strict=True))

    def describe(self, trajectory: Trajectory) -> str:
        uptime, maintenances, failed = trajectory.amounts.values()
        steps, times = len(trajectory.actions), round(maintenances)
        care = {0: "never maintained", 1: "maintained once"}.get(times, f"maintained {times} times")
        return (
            f"Over {steps} steps the machine makes {uptime / max(steps, 1):.0%} of full output. "
            f"It is {care}, and stands failed for {round(failed)} of the steps."
        )

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.envs.maintenance.picture import draw_histories

        histories = [self.simulator.replay(one.start, one.actions) for one in trajectories]
        return draw_histories(histories, named_or_numbered(trajectories, labels))

    def _run_policy(self, policy: Ints, start: Start) -> Trajectory:
        start = start_of((machine := machine_at(start))[0])
        states, actions = follow(machine, policy, self.simulator.kernel)
        totals = SCALED[states[:-1], actions].sum(axis=0, dtype=np.float64)
        return Trajectory(self, start, actions, totals, 0.0, None)
