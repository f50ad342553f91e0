"""A deep method is a frozen choice of parts and their settings."""

import inspect
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from maple_gym.agents.reward_learning.ensemble import EnsembleConfig, RewardFactory
from maple_gym.agents.reward_learning.losses import CrossEntropy, Loss
from maple_gym.agents.settings import AGENTS, agent_named
from maple_gym.core.errors import check_choice
from maple_gym.preferences.queries.rules import QueryRule
from maple_gym.preferences.queries.sources import QuerySource
from maple_gym.preferences.registry import PARTS, resolve

PARTS["loss"] = {"cross-entropy": CrossEntropy()}
PARTS["reward_model"] = {"ensemble": EnsembleConfig()}
AgentName = Annotated[str, AfterValidator(agent_named)]
Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid", arbitrary_types_allowed=True))
class DeepMethod:
    """How `learn_from_comparisons` learns. The defaults are what the papers share.

    Each of `source`, `rule`, `loss` and `reward_model` is a name in `PARTS`, an object, or
    `module:name`.

    Attributes:
        members: The number of reward networks in the ensemble.
        width: The width of their two hidden layers.
        discount: The factor by which each later step of a segment counts in the loss.
        lapse: How often the person is taken to answer at random.
        bootstrap: Whether each member learns from its own resample of the answers.
        crop: Whether segments are cropped at random for each update.
        updates: The most gradient steps that the reward model takes after a round.
        source: What supplies the episodes to ask about.
        segment: The most steps of an episode that are shown.
        rule: What picks a tenth of the random pairs of segments.
        rounds: The number of rounds of questions. The first comes before training for reward.
        first: The share of the questions that the first round asks, if more than an even one.
        within: The first share of training, over which the rounds are spread.
        agent: One of `AGENTS`, with its shipped settings unless `settings` replaces them.
        steps: The environment's steps in all, including those that are played for questions.
        exploration: The first share of training, in which SAC is paid for state entropy.
        recent: The latest share of the steps, from which half of each of SAC's batches comes.
        loss: What the reward model minimizes.
        reward_model: What makes the reward model.
    """

    members: PositiveInt = 3
    width: PositiveInt = 64
    discount: Share = 1.0
    lapse: Annotated[float, Field(ge=0, lt=1)] = 0.0
    bootstrap: bool = False
    crop: bool = False
    updates: NonNegativeInt = 200
    source: str | QuerySource = "all"
    segment: PositiveInt = 50
    rule: str | QueryRule = "disagreement"
    rounds: PositiveInt = 20
    first: Share = 0.0
    within: Annotated[float, Field(gt=0, lt=1)] = 0.75
    agent: AgentName = "ppo"
    steps: PositiveInt | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    exploration: Annotated[float, Field(ge=0, lt=0.5)] = 0.0
    recent: Share = 0.0
    loss: str | Loss = "cross-entropy"
    reward_model: str | RewardFactory = "ensemble"

    def __post_init__(self) -> None:
        for kind in ("source", "rule", "loss", "reward_model"):
            self.part(kind)
        arguments = inspect.signature(AGENTS[self.agent].algorithm).parameters
        for name in self.settings:
            check_choice(f"setting of {self.agent}", name, arguments)
        if self.agent != "sac" and (self.exploration or self.recent):
            raise ValueError("exploration and recent need a replay buffer: set agent to 'sac'.")

    def part(self, kind: str) -> Any:
        return resolve(kind, getattr(self, kind), self)


_PEBBLE = DeepMethod(agent="sac", exploration=0.05)
DEEP_METHODS = {
    "christiano": DeepMethod(lapse=0.1, bootstrap=True, first=0.25),
    "pebble": _PEBBLE,
    "qpa": replace(_PEBBLE, members=1, crop=True, source="latest", rule="random", recent=0.02),
    "t-rex": DeepMethod(members=5, updates=1000, source="offline", rule="random", rounds=1),
}
