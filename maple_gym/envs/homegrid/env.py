"""The two entry points of HomeGrid-v0."""

from typing import Any

from maple_gym.core.simulation.single import DiscreteEnv
from maple_gym.core.simulation.vector import DiscreteBatchEnv
from maple_gym.envs.homegrid.options import Options
from maple_gym.envs.homegrid.simulator import HomeGridSimulator
from maple_gym.envs.homegrid.task import HomeGridTask


class HomeGridEnv(DiscreteEnv):
    """A robot with one hand runs an errand in a house of three rooms.

    **Mission.** One of 38, such as "put the fruit in the compost bin". `reset` gives it as
    `info["mission"]`, and every observation holds it.

    **Action.** `Discrete(10)`: left, right, up, down, pickup, drop, get, pedal, grasp, lift. A move
    turns the robot, and takes it one cell if the way is free. The rest act on the cell ahead, and
    do nothing where they make no sense.

    **Reward.** Always 0. `info["concepts"]` holds the step's five concepts, and
    `info["task_reward"]` a small cost for the step and a penalty when the steps run out.

    **End.** The episode terminates when the mission is done (`info["is_success"]`) or after 100
    steps.

    Args:
        observation: "flat", 76 floats that an MLP learns from; or the 3×3 cells around the robot,
            as "words", as the numbers "view", or as "pixels".
        missions: The kinds ("find", "get", "put", "move", "open") or sentences to draw from.
        render_mode: "rgb_array" for the house and the robot's path so far.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(HomeGridTask(HomeGridSimulator(1, Options.parse(options))), render_mode)


class HomeGridVectorEnv(DiscreteBatchEnv):
    """A batch of `num_envs` houses, with the options of `HomeGridEnv`."""

    def _make_task(self, size: int, options: dict[str, Any]) -> HomeGridTask:
        return HomeGridTask(HomeGridSimulator(size, Options.parse(options)))
