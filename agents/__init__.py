"""Making a policy. Import this as `maple_gym.agents`."""

from maple_gym.agents.factory import make
from maple_gym.agents.policy import policy_of
from maple_gym.agents.settings import AGENTS, recipe_for

__all__ = ["AGENTS", "make", "policy_of", "recipe_for"]
