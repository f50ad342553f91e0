"""gym-DSSAT's own rewards (Gautron et al. 2022), for comparison with learned ones."""

from collections.abc import Mapping
from typing import Any

from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv

from maple_gym.core.errors import InputError
from maple_gym.core.stack import task_of
from maple_gym.wrappers.reward_wrapper import Paying, Result, VectorPaying

NITROGEN_PRICE = 0.5  # kg of nitrogen taken up, for each kg applied
WATER_PRICE = 15  # kg/ha of growth, for each mm


class GymDSSATReward(Paying):
    """`trnu - 0.5 anfer` for fertilization, and `Δtopwt - 15 amir` for irrigation.

    For the mode "all" gym-DSSAT returns both as a list, and this their sum. `env` may be a single
    or a vector DSSATCrop-v0.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorGymDSSATReward(env) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._mode = _mode_of(env)

    def _paid_step(self, action: Any) -> Result:
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, _reward(info["state"], self._mode), terminated, truncated, info


class VectorGymDSSATReward(VectorPaying):
    """What `GymDSSATReward` gives for a vector environment."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self._mode = _mode_of(env)

    def _paid_step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, _, terminated, truncated, info = self.env.step(actions)
        # A row that has just restarted has gained nothing. Its last step may be under "final_info".
        steps = (info, info.get("final_info", {}))
        rewards = sum(_reward(step["state"], self._mode) for step in steps if "state" in step)
        return observations, rewards, terminated, truncated, info


def _mode_of(env: Any) -> str:
    if (task := task_of(env)).id != "DSSATCrop-v0":
        raise InputError(f"GymDSSATReward is for DSSATCrop-v0, not {task.id}.")
    return task.options.get("mode", "fertilization")


def _reward(state: Mapping[str, Any], mode: str) -> Any:
    rewards = {
        "fertilization": state["trnu"] - NITROGEN_PRICE * state["anfer"],
        "irrigation": state["growth"] - WATER_PRICE * state["amir"],
    }
    return sum(rewards.values()) if mode == "all" else rewards[mode]
