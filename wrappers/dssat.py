"""gym-DSSAT's own rewards (Gautron et al. 2022), for comparison with learned ones."""

from collections.abc import Mapping
from typing import Any

from gymnasium.vector import VectorEnv

from maple_gym.core.errors import InputError
from maple_gym.core.stack import StepResult, task_of
from maple_gym.wrappers.reward_wrapper import RewardMixin, RewardWrapper, VectorRewardWrapper

NITROGEN_PRICE = 0.5  # kg of nitrogen taken up, for each kg applied
WATER_PRICE = 15  # kg/ha of growth, for each mm


class _GymDSSATMixin(RewardMixin):
    def __init__(self, env: Any) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        if (task := task_of(env)).id != "DSSATCrop-v0":
            raise InputError(f"GymDSSATReward is for DSSATCrop-v0, not {task.id}.")
        self._mode = task.options.get("mode", "fertilization")

    def _step_with_reward(self, action: Any) -> StepResult:
        observation, _, terminated, truncated, info = self.env.step(action)
        # A row that has just restarted has gained nothing. Its last step may be under "final_info".
        steps = (info, info.get("final_info", {}))
        reward = sum(_reward(step["state"], self._mode) for step in steps if "state" in step)
        return observation, reward, terminated, truncated, info


class GymDSSATReward(_GymDSSATMixin, RewardWrapper):
    """Reward each step of a single or a vector DSSATCrop-v0 as gym-DSSAT does.

    The reward is `trnu - 0.5 anfer` for fertilization, and `Δtopwt - 15 amir` for irrigation. In
    the mode "all" it is their sum, where gym-DSSAT returns both as a list.
    """

    def __new__(cls, env: Any = None) -> Any:
        return VectorGymDSSATReward(env) if isinstance(env, VectorEnv) else super().__new__(cls)


class VectorGymDSSATReward(_GymDSSATMixin, VectorRewardWrapper):
    """The vector form of `GymDSSATReward`."""


def _reward(state: Mapping[str, Any], mode: str) -> Any:
    rewards = {
        "fertilization": state["trnu"] - NITROGEN_PRICE * state["anfer"],
        "irrigation": state["growth"] - WATER_PRICE * state["amir"],
    }
    return sum(rewards.values()) if mode == "all" else rewards[mode]
