"""Making a policy. Import this as `maple_gym.agents`."""

from maple_gym.agents.callbacks import AskWhileTraining
from maple_gym.agents.checkpoint import learn_or_resume
from maple_gym.agents.deep_methods import DeepMethod
from maple_gym.agents.direct.offline import align, clone
from maple_gym.agents.direct.online_dpo import DPO
from maple_gym.agents.distillation.dagger import distil
from maple_gym.agents.factory import make
from maple_gym.agents.fast.ppo import PPO, MaskablePPO
from maple_gym.agents.fast.sac import SAC
from maple_gym.agents.policy import policy_of
from maple_gym.agents.preference_loop import PreferenceLoop, learn_from_comparisons
from maple_gym.agents.reward_learning.ensemble import RewardFactory, TrainableReward
from maple_gym.agents.reward_learning.losses import Loss, LossBatch
from maple_gym.agents.reward_learning.redistribution import trex
from maple_gym.agents.settings import AGENTS, TrainingConfig, recipe_for
from maple_gym.agents.specialization import specialize

__all__ = ["AGENTS", "DPO", "PPO", "SAC", "MaskablePPO", "TrainingConfig", "make", "recipe_for"]
__all__ += ["AskWhileTraining", "learn_or_resume", "policy_of"]
__all__ += ["DeepMethod", "PreferenceLoop", "learn_from_comparisons"]
__all__ += ["Loss", "LossBatch", "RewardFactory", "TrainableReward"]  # a deep method's parts
__all__ += ["align", "clone", "distil", "specialize", "trex"]  # other routes to a policy
