"""Dynamic programming on a finite MDP. A kernel is (..., actions, states, states)."""

import numpy as np

from maple_gym.core.arrays import Floats

TOLERANCE = 1e-9  # of a value, as a share of the range of the rewards


def action_values(kernel: Floats, reward: Floats, values: Floats) -> Floats:
    """(..., states, actions) Q(s, a) = R(s, a) + Σ P(t | s, a) V(t)"""
    return reward + np.einsum("...ast,...t->...sa", kernel, values)


def value_iteration(kernel: Floats, reward: Floats, discount: float) -> Floats:
    """(..., states, actions) The optimal Q.

    It stops once every state's value rises alike, since the rest is then a geometric series.
    """
    values = np.zeros(kernel.shape[:-3] + kernel.shape[-1:])
    while True:
        rises = action_values(kernel, reward, discount * values).max(axis=-1) - values
        values += rises
        if np.ptp(rises, axis=-1).max() <= TOLERANCE * (np.ptp(reward) or np.inf):
            return action_values(
                kernel, reward, discount * (values + rises * discount / (1 - discount))
            )
