"""The protocol of a method: a function from a `Trial` to an `Estimate`.

It is called once for each budget of questions. One that can pause is a generator: it is called
once, and yields an estimate for each of `trial.budgets` in turn.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import gymnasium as gym
from pydantic import JsonValue

from maple_gym.agents.deep_methods import AgentName
from maple_gym.agents.factory import make
from maple_gym.agents.policy import policy_of
from maple_gym.agents.settings import recipe_for
from maple_gym.core.capabilities import Playable
from maple_gym.core.concept import Weights
from maple_gym.core.errors import InputError
from maple_gym.core.rollout import Policy
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.language import LanguageModel
from maple_gym.preferences.feedback import Feedback, Query
from maple_gym.preferences.queries.pool import Pool
from maple_gym.preferences.teachers.simulated import SimulatedTeacher
from maple_gym.preferences.teachers.true_utility import TrueUtility
from maple_gym.wrappers.dense import DenseReward, StepReward
from maple_gym.wrappers.factory import make_batch
from maple_gym.wrappers.reward import LearnedReward


@dataclass(frozen=True)
class Estimate:
    """What a method has learned. Give whichever it has.

    Attributes:
        weights: A weight for each concept.
        utility: A function of a trajectory, task reward included, for another form of reward.
        policy: A function from observation to action. Without one, the planner acts on the weights.
    """

    weights: Weights | None = None
    utility: Callable[[Trajectory], float] | None = None
    policy: Policy | None = None


class Exchange(NamedTuple):
    """One question and its answer."""

    kind: Literal["comparison", "demonstration", "mark", "correction"]
    trajectories: Sequence[Trajectory]
    answer: dict[str, JsonValue]


@dataclass
class Trial:
    """One person in one environment, as every method meets them.

    Attributes:
        env: A single environment, on the training split.
        instruction: What the person says at the outset, which may be nothing.
        model: The study's language model.
        pool: `pool[k]` is a sensible question, and `pool.groups` are the trajectories by start.
        same_start: Whether the two sides of a question should share a start.
        seed: The seed for all of the method's randomness.
        budgets: The numbers of questions, in all, after which an estimate is due.
        budget: The next of those. Asking beyond it fails the run.
    """

    env: gym.Env[Any, Any]
    instruction: str
    model: LanguageModel
    pool: Pool
    same_start: bool
    seed: int
    budgets: Sequence[int]
    _teacher: SimulatedTeacher
    budget: int = 0
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def task(self) -> Playable:
        return task_of(self.env)

    @property
    def left(self) -> int:
        """The questions until the next estimate is due. A skip costs one."""
        return self.budget - len(self.exchanges)

    @property
    def true_reward(self) -> TrueUtility:
        """The person's true reward, which only a ceiling may use."""
        return self._teacher.taste(self.task)

    def ask(self, query: Query) -> Feedback:
        """Ask which of two trajectories or segments is better."""
        self._check_budget()
        told = self._teacher(query)
        said = {key: getattr(told, key) for key in ("choice", "explanation", "difficulty")}
        self.exchanges.append(Exchange("comparison", (query.first, query.second), said))
        return told

    def demonstrate(self, start: Start) -> Trajectory:
        """Ask what the person would do from this start."""
        self._check_budget()
        shown = self._teacher.demonstrate(self.task, start)
        self.exchanges.append(Exchange("demonstration", [shown], {}))
        return shown

    def mark(self, trajectory: Trajectory, step: int) -> bool:
        """Ask whether that step was good."""
        self._check_budget()
        good = self._teacher.mark(trajectory, step)
        self.exchanges.append(Exchange("mark", [trajectory], {"step": int(step), "good": good}))
        return good

    def correct(self, trajectory: Trajectory, step: int) -> int:
        """Ask which action the person would take at that step."""
        self._check_budget()
        action = self._teacher.correct(trajectory, step)
        answer: dict[str, JsonValue] = {"step": int(step), "action": action}
        self.exchanges.append(Exchange("correction", [trajectory], answer))
        return action

    def train(
        self, reward: Weights | StepReward, agent: AgentName = "ppo", steps: int | None = None
    ) -> Policy:
        """Train an agent with its shipped settings, on weights or a function of each step."""
        recipe = recipe_for(agent, self.env)
        with closing(make_batch(self.env, recipe.num_envs)) as envs:
            paid = DenseReward(envs, reward) if callable(reward) else LearnedReward(envs, reward)
            trained = make(agent, paid, seed=self.seed, device="cpu").learn(steps or recipe.steps)
        return policy_of(trained, self.env)

    def _check_budget(self) -> None:
        if self.left <= 0:
            raise InputError(f"The method asked more than its budget of {self.budget} questions.")
