"""Put each history into a line of words, since no small language model can read states."""

from typing import Any

import numpy as np

from maple_gym.hints.problem import Problem

NOTABLE, MAX_TRAITS = 1.0, 3
ORDINARY = "It behaves like most others."


def summaries_of(problem: Problem, counts: Any) -> list[str]:
    """Name up to three traits in which each history is over a standard deviation from the rest.

    A trait's z-score is Σ (amount − mean) / √Σ variance over the history's steps, with the pooled
    moments for the same state and action. So it describes the system, and not the policy followed.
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
        largest = sorted(np.argsort(-np.abs(row))[:MAX_TRAITS])
        traits = [(problem.traits[k], row[k] > 0) for k in largest if abs(row[k]) > NOTABLE]
        lines.append(" ".join(one.high if high else one.low for one, high in traits) or ORDINARY)
    return lines
