"""The two entry points of MachineMaintenance-v0."""

from typing import Any

from maple_gym.core.simulation.single import DiscreteEnv
from maple_gym.core.simulation.vector import DiscreteBatchEnv
from maple_gym.envs.maintenance.simulator import MaintenanceSimulator
from maple_gym.envs.maintenance.task import MaintenanceTask


class MaintenanceEnv(DiscreteEnv):
    """A machine wears through five states, from good condition to failed.

    **Observation.** Six floats: the state, one-hot, and the share of the steps that is left.

    **Action.** `Discrete(2)`: N, do nothing; M, maintain.

    **Reward.** Always 0. `info["concepts"]` holds the step's uptime, maintenance and failure.

    **End.** The episode terminates after 50 steps. There is no goal.

    Args:
        kernel: "ordinary", "smooth", "vibrating" or "stubborn"; or the chances of each next state,
            as `{"N": 5×5, "M": 5×5}` or an array of both.
        render_mode: "rgb_array" for the wear so far.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(MaintenanceTask(MaintenanceSimulator(1, options)), render_mode)


class MaintenanceVectorEnv(DiscreteBatchEnv):
    """A batch of `num_envs` machines, with the options of `MaintenanceEnv`."""

    def _make_task(self, size: int, options: dict[str, Any]) -> MaintenanceTask:
        return MaintenanceTask(MaintenanceSimulator(size, options))
