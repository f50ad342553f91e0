"""Solve a finite MDP by dynamic programming. A kernel is (..., actions, states, states)."""

import numpy as np

from maple_gym.core.arrays import Floats

TOLERANCE = 1e-9  # of a value, as a share of the range of the rewards


def action_values(kernel: Floats, reward: Floats, values: Floats) -> Floats:
    """Return Q(s, a) = R(s, a) + Σₜ P(t | s, a) V(t), of shape (..., states, actions)."""
    return reward + np.einsum("...ast,...t->...sa", kernel, values)


def value_iteration(kernel: Floats, reward: Floats, discount: float) -> Floats:
    """Return the optimal Q, (..., states, actions), by iterating V ← maxₐ (R + γ P V).

    The iteration stops once every state's value rises alike, as the rest is a geometric series.
    """
    values = np.zeros(kernel.shape[:-3] + kernel.shape[-1:])
    while True:
        rises = action_values(kernel, reward, discount * values).max(axis=-1) - values
        values += rises
        if np.ptp(rises, axis=-1).max() <= TOLERANCE * (np.ptp(reward) or np.inf):
            values += rises * discount / (1 - discount)
            return action_values(kernel, reward, discount * values)
