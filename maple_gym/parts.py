"""The protocols of a method's parts, what each is given, and the parts that have names.

The parts that only deep methods have, the loss and the reward model, are in `maple_gym.agents`.
"""

from maple_gym.preferences.inference.likelihoods import HasTraits, Likelihood, Particles
from maple_gym.preferences.inference.priors import Prior, PriorContext, PriorDistribution
from maple_gym.preferences.pairs import Belief, Pairs, bradley_terry
from maple_gym.preferences.queries.pool import Pool
from maple_gym.preferences.queries.rules import QueryRule
from maple_gym.preferences.queries.sources import QueryContext, QuerySource
from maple_gym.preferences.registry import PARTS

__all__ = ["PARTS", "Likelihood", "Prior", "QueryRule", "QuerySource"]
__all__ += ["HasTraits", "Pairs", "Particles", "bradley_terry"]  # for a likelihood
__all__ += ["PriorContext", "PriorDistribution"]  # for a prior
__all__ += ["Belief", "Pool", "QueryContext"]  # for a rule or a source
