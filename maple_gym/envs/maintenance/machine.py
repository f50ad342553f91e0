"""The machine of Chen and Al Kontar's *Speak to the Policy*, with figures of our own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.errors import InputError, match_choice

STATES = ("good condition", "minor wear", "moderate wear", "severe wear", "failed")
ACTIONS = {"N": "do nothing", "M": "maintain"}
NOTHING, MAINTAIN = range(len(ACTIONS))
FAILED = len(STATES) - 1
STEPS = 50  # of an episode
OUTPUT = (1.0, 0.95, 0.85, 0.7, 0.0)  # in each state, as a share of a new machine's

CONCEPTS: tuple[Concept, ...] = (
    Concept("uptime", "The machine runs, at full output.", "steps at full output", 70.0),
    Concept("low_maintenance", "The machine is seldom maintained.", "maintenances", -16.0),
    Concept("few_failures", "The machine seldom breaks down.", "steps failed", -80.0),
)
# (states, actions, concepts) A step's amounts in physical units. Maintenance stops the output.
AMOUNTS = np.array(
    [[[output, 0, state == FAILED], [0, 1, state == FAILED]] for state, output in enumerate(OUTPUT)]
)
SCALED = (AMOUNTS / [concept.scale for concept in CONCEPTS]).astype(np.float32)


def kernel_of(wear: float, breakdowns: Sequence[float], repair: float) -> Floats:
    """Return the transition probabilities P(s' | s, a), as (actions, states, states).

    In a step, a running machine in state s fails with probability `breakdowns[s]`, or else goes to
    s + 1 with probability `wear`. Maintenance leads to state 0 with probability `repair`.
    """
    stay, new, failed = np.eye(len(STATES)), np.eye(len(STATES))[0], np.eye(len(STATES))[FAILED]
    worn = (1 - wear) * stay + wear * np.vstack([stay[1:], failed])
    sudden = np.array([*breakdowns, 1])[:, None]
    return np.stack([(1 - sudden) * worn + sudden * failed, repair * new + (1 - repair) * stay])


KINDS = {
    "ordinary": kernel_of(0.15, (0, 0.005, 0.02, 0.1), 0.95),
    "smooth": kernel_of(0.05, (0, 0, 0, 0.01), 0.95),
    "vibrating": kernel_of(0.35, (0.01, 0.1, 0.25, 0.4), 0.95),
    "stubborn": kernel_of(0.15, (0, 0.005, 0.02, 0.1), 0.35),
}


def checked_kernel(given: Any) -> Floats:
    """Return the transition kernel for a kind's name, a matrix for each action, or an array."""
    if isinstance(given, str):
        return KINDS[match_choice("kind of machine", given, KINDS)]
    try:
        matrices = [given[name] for name in ACTIONS] if isinstance(given, Mapping) else given
        kernel = np.array(matrices, np.float64)
    except (KeyError, TypeError, ValueError):
        kernel = np.zeros(0)
    if kernel.shape != KINDS["ordinary"].shape:
        raise InputError(
            f"kernel must be one of {', '.join(KINDS)}, or a 5×5 matrix for each of N and M, not "
            f"{given!r:.80}."
        )
    fine = (kernel >= 0).all(axis=2) & np.isclose(kernel.sum(axis=2), 1, atol=1e-3)
    for action, state in np.argwhere(~fine):
        raise InputError(
            f"Row {state} of the kernel for {list(ACTIONS)[action]} must be chances that add up to "
            f"1, not {kernel[action, state].tolist()}."
        )
    return kernel / kernel.sum(axis=2, keepdims=True)
