"""Wrappers that fit environments to agents. Import this package as `maple_gym.wrappers`."""

from typing import TYPE_CHECKING, Any

from gymnasium.vector import VectorEnv

from maple_gym.wrappers.actions import ContinuousActions
from maple_gym.wrappers.custom.concepts import WithConcepts
from maple_gym.wrappers.custom.scoring import Transition
from maple_gym.wrappers.dense import DenseReward
from maple_gym.wrappers.dssat import GymDSSATReward
from maple_gym.wrappers.observed import ObservedWeights
from maple_gym.wrappers.reward import LearnedReward, RewardModel

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

__all__ = ["DenseReward", "GymDSSATReward", "LearnedReward", "ObservedWeights", "RewardModel"]
__all__ += ["ContinuousActions", "Transition", "WithConcepts", "to_sb3"]


def to_sb3(envs: VectorEnv[Any, Any, Any]) -> "VecEnv":
    """Wrap a Gymnasium vector environment as a Stable-Baselines3 `VecEnv` with episode logs."""
    from maple_gym.wrappers.sb3.vec_env import SB3VecEnv  # loads PyTorch

    return SB3VecEnv(envs)
