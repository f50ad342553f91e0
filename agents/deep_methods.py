"""A deep method is a reward model, a source of questions, a rule that picks them, and an agent."""

import inspect
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt
from pydantic.dataclasses import dataclass

from maple_gym.agents.settings import AGENTS
from maple_gym.core.errors import check_choice

Share = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class DeepMethod:
    """How `learn_from_comparisons` learns. The defaults are what the papers share.

    Attributes:
        members: Of the ensemble of reward networks.
        width: Of their two hidden layers.
        discount: Of a segment's later steps, in the Bradley–Terry loss.
        lapse: How often the person is taken to answer at random.
        bootstrap: Whether each member learns from its own resample of the answers.
        crop: Whether segments are cropped at random for each update.
        updates: The most that the reward gets after each round.
        source: The agent's episodes from "all" rounds or the "latest"; or "offline" ones.
        segment: The most steps of an episode that are shown.
        rule: The ensemble's "disagreement", or "random".
        rounds: Of questions. The first comes before any training for reward.
        first: The share of the questions that is asked in it, if more than an even one.
        within: The first share of training, over which the rounds are spread.
        agent: With its shipped settings and number of steps, unless `settings` and `steps` differ.
        steps: Of the environment. Those that are played for questions count.
        exploration: The first share of training, in which SAC is paid for novel states.
        recent: Half of each of SAC's batches comes from this latest share of the steps.
    """

    members: PositiveInt = 3
    width: PositiveInt = 64
    discount: Share = 1.0
    lapse: Annotated[float, Field(ge=0, lt=1)] = 0.0
    bootstrap: bool = False
    crop: bool = False
    updates: NonNegativeInt = 200
    source: Literal["all", "latest", "offline"] = "all"
    segment: PositiveInt = 50
    rule: Literal["disagreement", "random"] = "disagreement"
    rounds: PositiveInt = 20
    first: Share = 0.0
    within: Annotated[float, Field(gt=0, lt=1)] = 0.75
    agent: Literal["ppo", "sac"] = "ppo"
    steps: PositiveInt | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    exploration: Annotated[float, Field(ge=0, lt=0.5)] = 0.0
    recent: Share = 0.0

    def __post_init__(self) -> None:
        arguments = inspect.signature(AGENTS[self.agent].algorithm).parameters
        for name in self.settings:
            check_choice(f"setting of {self.agent}", name, arguments)
        if self.agent != "sac" and (self.exploration or self.recent):
            raise ValueError("exploration and recent need a replay buffer: set agent to 'sac'.")


_PEBBLE = DeepMethod(agent="sac", exploration=0.05)
DEEP_METHODS = {
    "christiano": DeepMethod(lapse=0.1, bootstrap=True, first=0.25),
    "pebble": _PEBBLE,
    "qpa": replace(_PEBBLE, members=1, crop=True, source="latest", rule="random", recent=0.02),
    "t-rex": DeepMethod(members=5, updates=1000, source="offline", rule="random", rounds=1),
}
