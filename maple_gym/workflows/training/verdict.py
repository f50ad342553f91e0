"""A verdict says in a plain sentence whether training worked."""

from typing import NamedTuple

import numpy as np

from maple_gym.core.concept import TYPICAL_DIFFERENCE, Weights
from maple_gym.workflows.evaluation import Evaluation

FAILURES_ALLOWED = 0.1  # the share of starts, beyond the share that the baseline fails
FEWEST_SUCCESSES = 0.5  # the share of starts, however seldom the baseline succeeds
NOTICEABLE = 0.02 * TYPICAL_DIFFERENCE  # in mean utility


class Verdict(NamedTuple):
    status: str  # "failed", "needs more steps" or "learned"
    text: str


def verdict_on(evaluation: Evaluation, learned: Weights, steps: int, usual_steps: int) -> Verdict:
    """Judge the agent by the weights that it trained on, against the baseline.

    A difference counts if it is noticeable and over two standard errors. The planner, where
    there is one, shows whether the baseline can be beaten at all.
    """
    played, baseline = evaluation.trajectories, evaluation.baseline

    def lead(contender: str) -> int:
        """Return 1 if the contender is ahead of the baseline, -1 if behind, and otherwise 0."""
        gains = evaluation.gains(contender, learned)
        margin = max(NOTICEABLE, 2 * gains.std() / np.sqrt(len(gains)))
        return int(np.sign(gains.mean())) if abs(gains.mean()) > margin else 0

    is_short = steps < usual_steps
    so_far = f"It trained for {steps:,} of the usual {usual_steps:,} steps"
    remedy = f"{so_far}, so give it more." if is_short else "Try more steps, or another agent."
    if any(one.success is not None for one in played["agent"]):
        ours, theirs = (np.mean([bool(t.success) for t in played[k]]) for k in ("agent", baseline))
        if ours < max(theirs - FAILURES_ALLOWED, FEWEST_SUCCESSES):
            shares = f"{ours:.0%} of starts, and the {baseline} on {theirs:.0%}"
            return Verdict("failed", f"Training failed: the agent succeeds on {shares}. {remedy}")
    ahead, can_gain = lead("agent"), not evaluation.planners or lead(evaluation.planners[0]) > 0
    if ahead < 0:
        text = f"Training failed: the agent does worse than the {baseline}. {remedy}"
        return Verdict("failed", text)
    if ahead == 0 and can_gain:
        return Verdict("needs more steps", f"The agent does not yet beat the {baseline}. {remedy}")
    text = f"The agent {'beats' if ahead else 'matches'} the {baseline}."
    return Verdict("learned", f"{text} {so_far}, and may gain from more." if is_short else text)
