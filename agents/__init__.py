"""Making a policy. Import this as `maple_gym.agents`."""

from maple_gym.agents.factory import make
from maple_gym.agents.policy import policy_of
from maple_gym.agents.ppo import PPO, MaskablePPO
from maple_gym.agents.sac import SAC
from maple_gym.agents.settings import AGENTS, recipe_for

__all__ = ["AGENTS", "PPO", "SAC", "MaskablePPO", "make", "policy_of", "recipe_for"]
