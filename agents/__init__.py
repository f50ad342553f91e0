"""Making a policy. Import this as `maple_gym.agents`."""

from maple_gym.agents.asking import AskWhileTraining
from maple_gym.agents.deep_loop import learn_from_comparisons
from maple_gym.agents.deep_methods import DeepMethod
from maple_gym.agents.distillation import distil
from maple_gym.agents.dpo import DPO
from maple_gym.agents.factory import make
from maple_gym.agents.offline import align, clone
from maple_gym.agents.policy import policy_of
from maple_gym.agents.ppo import PPO, MaskablePPO
from maple_gym.agents.resuming import learn_or_resume
from maple_gym.agents.sac import SAC
from maple_gym.agents.settings import AGENTS, recipe_for
from maple_gym.agents.specializing import specialize
from maple_gym.agents.step_reward import trex

__all__ = [
    "AGENTS",
    "DPO",
    "PPO",
    "SAC",
    "AskWhileTraining",
    "DeepMethod",
    "MaskablePPO",
    "align",
    "clone",
    "distil",
    "learn_from_comparisons",
    "learn_or_resume",
    "make",
    "policy_of",
    "recipe_for",
    "specialize",
    "trex",
]
