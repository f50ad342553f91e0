"""A history in a line of words, since no small language model can read a list of states."""

from typing import Any

import numpy as np

from maple_gym.hints.problem import Problem

NOTABLE, MOST = 1.0, 3  # standard deviations, and traits in a line
ORDINARY = "It behaves like most others."


def summaries_of(problem: Problem, counts: Any) -> list[str]:
    """Each says how its transitions differ from all the histories' in the same states and actions.

    So it tells of the system, and not of the policy that was followed.
    """
    pooled = counts.sum(axis=0).reshape(problem.shape) + problem.pseudocounts
    pooled /= pooled.sum(axis=2, keepdims=True)
    scores = []
    for trait in problem.traits:
        excess = trait.amounts - (pooled * trait.amounts).sum(axis=2, keepdims=True)
        variance = np.broadcast_to((pooled * excess**2).sum(axis=2, keepdims=True), problem.shape)
        scores.append(counts @ excess.ravel() / np.sqrt(counts @ variance.ravel() + 1e-12))
    lines = []
    for row in np.transpose(scores):
        notable = sorted(k for k in np.argsort(-np.abs(row))[:MOST] if abs(row[k]) > NOTABLE)
        traits = [(problem.traits[k], row[k] > 0) for k in notable]
        lines.append(" ".join(one.high if high else one.low for one, high in traits) or ORDINARY)
    return lines
