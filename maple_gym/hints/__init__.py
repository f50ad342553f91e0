"""Learn dynamics from a hint, as in Chen and Al Kontar's talk *Speak to the Policy* (2025)."""

from maple_gym.hints.dynamics import Dynamics, learn_dynamics
from maple_gym.hints.em import Mixture, fit_mixture
from maple_gym.hints.families import Gaussian
from maple_gym.hints.histories import Histories
from maple_gym.hints.priors import hint_priors
from maple_gym.hints.problem import Problem, Trait

__all__ = ["Dynamics", "Histories", "Problem", "Trait", "learn_dynamics"]
__all__ += ["Gaussian", "Mixture", "fit_mixture", "hint_priors"]  # for the two stages alone
