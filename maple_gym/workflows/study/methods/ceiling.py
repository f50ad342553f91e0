"""What an agent can do when there is nothing to learn of the person."""

from collections.abc import Iterator
from itertools import repeat

from pydantic import PositiveInt

from maple_gym.agents.deep_methods import AgentName
from maple_gym.workflows.study.methods.trial import Estimate, Trial


def ceiling(
    trial: Trial, agent: AgentName = "ppo", steps: PositiveInt | None = None
) -> Iterator[Estimate]:
    true = trial.true_reward
    policy = trial.train(true if true.hidden_reward else true.weights, agent, steps)
    yield from repeat(Estimate(true.weights, true.utility, policy))


METHODS = {"ceiling": ceiling}
