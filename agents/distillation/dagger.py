"""Distilling an agent by DAgger (Ross et al. 2011), keeping the best round as VIPER does."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from maple_gym.agents.distillation.rules import Rules
from maple_gym.agents.policy import actions_of, masks_for, policy_of
from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import HasLegend, supports
from maple_gym.core.concept import Weights, format_amount
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.legend import Legend, Variable
from maple_gym.core.rollout import Policy, rollout
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.wrappers import LearnedReward, RewardModel

ROUNDS = 8
MIN_STARTS = 10
SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # the shorter lists of rules that are tried
TOLERANCE = 0.05  # the share of their lead over the baseline that shorter rules may give up


@dataclass(frozen=True)
class Distilled:
    """The rules distilled from an agent, and what they lose. They act as an agent does, and print.

    Attributes:
        costs: Costs by start for the "rules", the "agent" and the task's first baseline.
        successes: The share of those starts from which each reached the goal, if there is one.
    """

    rules: Rules
    costs: dict[str, Floats]
    successes: dict[str, float]

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.rules.action_space

    def predict(self, observation: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        return self.rules.predict(observation)

    @property
    def loss(self) -> tuple[float, float]:
        """The mean cost of the rules less the agent's, and its standard error."""
        more = self.costs["rules"] - self.costs["agent"]
        return float(more.mean()), float(more.std(ddof=1) / np.sqrt(len(more)))

    @property
    def verdict(self) -> str:
        (more, error), (*_, baseline) = self.loss, self.costs
        rules, agent, theirs = (costs.mean() for costs in self.costs.values())
        text = (
            f"From {len(self.costs['agent']):,} new starts, these rules cost {rules:.3f}, the "
            f"agent {agent:.3f} and the {baseline} {theirs:.3f}. So the rules "
            f"{'lose' if more >= 0 else 'gain'} {abs(more):.4f} ± {error:.4f}"
        )
        if theirs > agent and more > 0:
            text += f", which is {more / (theirs - agent):.0%} of the agent's lead"
        if self.successes:
            ours, its = self.successes["rules"], self.successes["agent"]
            text += f". They succeed {ours:.1%} of the time, and the agent {its:.1%}"
        return f"{text}."

    def as_json(self) -> dict[str, Any]:
        costs = {who: float(costs.mean()) for who, costs in self.costs.items()}
        return {"lines": str(self.rules).splitlines(), "verdict": self.verdict, "costs": costs}

    def __str__(self) -> str:
        return f"{self.rules}\n\n{self.verdict}"


def distil(
    agent: Any,
    env: gym.Env[Any, Any],
    preference: RewardModel | Weights,
    *,
    rules: int | None = None,
    names: Sequence[str] | None = None,
    steps: int = 10_000,
    seed: int = 0,
) -> Distilled:
    """Fit rules to what the agent does, and then to what it would do wherever they lead.

    Args:
        env: A single environment. The loss is measured on its held-out split, if it has one.
        preference: The weights that pick the best round and measure the loss.
        rules: The most rules allowed: by default 8, or 3 for each numbered action. Fewer are
            kept if they do nearly as well.
        names: A name for each number in the observation, in place of the task's own.
        steps: How many steps to play in each round. The loss is measured on twice as many.
    """
    task, space, rng = task_of(env), env.action_space, np.random.default_rng(seed)
    if rules is None:
        rules = 3 * int(space.n) if isinstance(space, spaces.Discrete) else 8
    check_count("rules", rules, 2)
    check_count("steps", steps, 1)
    legend = legend_for(env, names)
    if getattr(agent, "observation_space", env.observation_space) != env.observation_space:
        raise InputError(
            "The agent sees other observations than this environment gives. If it was trained on "
            "ObservedWeights, specialize it first."
        )
    rewarded: Any = LearnedReward(env, preference)
    dagger = _DAgger(agent, rewarded, legend, steps, rng)
    cost, best = min((dagger.iterate(rules) for _ in range(ROUNDS)), key=lambda pair: pair[0])
    baseline = _costs(_baselines(rewarded, dagger.starts)[1], rewarded).mean()
    shorter = (dagger.iterate(size) for size in SIZES if size < len(best.rules))
    enough = cost + TOLERANCE * abs(baseline - cost)
    best = next((fewer for theirs, fewer in shorter if theirs <= enough), best)

    if not (task.held_out and env.spec):
        return _evaluate(best, agent, rewarded, 2 * steps, rng)
    with closing(gym.make(env.spec, **task.held_out)) as unseen:
        return _evaluate(best, agent, LearnedReward(unseen, preference), 2 * steps, rng)


class _DAgger:
    """The aggregated dataset holds visited states, each labelled with the agent's action there."""

    def __init__(self, agent: Any, env: Any, legend: Legend, steps: int, rng: Generator) -> None:
        self._agent, self._env, self._legend = agent, env, legend
        self._states: list[Any] = []
        self._masks: list[Any] = []
        self._actions: list[Any] = []
        self.starts = [one.start for one in _play(env, self._recording(agent), steps, rng)]

    def iterate(self, most: int) -> tuple[float, Rules]:
        """Fit new rules, add the states that they visit, and return their mean cost and them."""
        space, seen, known = self._env.action_space, np.array(self._states), len(self._actions)
        masks = None if self._masks[0] is None else np.array(self._masks[known:])
        labels = actions_of(self._agent, seen[known:], space, masks)
        self._actions += map(self._legend.plain, seen[known:], labels)
        rules = Rules.fit(seen, self._actions, self._legend, space, most)
        policy = self._recording(rules)
        played = [rollout(self._env, policy, start) for start in self.starts]
        return float(_costs(played, self._env).mean()), rules

    def _recording(self, actor: Any) -> Policy:
        policy, masks = policy_of(actor, self._env), masks_for(self._agent, self._env)

        def act(seen: Any) -> Any:
            self._states.append(np.array(seen))
            self._masks.append(masks())
            return policy(seen)

        return act


def legend_for(env: gym.Env[Any, Any], names: Sequence[str] | None = None) -> Legend:
    """Return the task's words for observations and actions, or else numbered names."""
    seen, space, task = env.observation_space, env.action_space, task_of(env)
    own = task.legend if supports(task, HasLegend) else None
    is_vector = isinstance(seen, spaces.Box) and len(seen.shape) == 1
    if not (is_vector and isinstance(space, spaces.Discrete | spaces.Box)):
        raise InputError(
            "Rules need a single environment with one vector of observations, and Discrete or Box "
            f"actions. This has {seen!s:.80} and {space!s:.80}."
        )
    size = spaces.flatdim(seen)
    if names is None and own is not None:
        return own
    names = [f"observation[{index}]" for index in range(size)] if names is None else names
    if len(names) != size:
        raise InputError(f"Got {len(names)} names for the {size} numbers of an observation.")
    variables = [Variable(index, name) for index, name in enumerate(names)]
    if own is not None:
        return replace(own, variables=variables)
    if isinstance(space, spaces.Discrete):
        return Legend(variables, lambda action: f"take action {action}")
    return Legend(
        variables,
        lambda action: f"act with {', '.join(map(format_amount, action.flat))}",
        lambda _, action: np.clip(np.round(action, 2), space.low, space.high),
    )


def _play(env: gym.Env[Any, Any], policy: Policy, steps: int, rng: Generator) -> list[Trajectory]:
    played: list[Trajectory] = []
    while steps > 0 or len(played) < MIN_STARTS:
        played.append(rollout(env, policy, task_of(env).random_start(rng)))
        steps -= len(played[-1].actions)
    return played


def _baselines(env: Any, starts: list[Start]) -> tuple[str, list[Trajectory]]:
    """Return the name of the task's first baseline, and its trajectory from each start."""
    firsts = [next(iter(task_of(env).baselines(start).items())) for start in starts]
    return firsts[0][0], [trajectory for _, trajectory in firsts]


def _costs(trajectories: list[Trajectory], env: Any) -> Floats:
    return np.array([-one.utility(env.reward_weights) for one in trajectories])


def _evaluate(rules: Rules, agent: Any, env: Any, steps: int, rng: Generator) -> Distilled:
    agents, policy = _play(env, policy_of(agent, env), steps, rng), policy_of(rules, env)
    starts = [one.start for one in agents]
    name, baselines = _baselines(env, starts)
    played = {"rules": [rollout(env, policy, s) for s in starts], "agent": agents, name: baselines}
    costs = {who: _costs(some, env) for who, some in played.items()}
    shares = {who: float(np.mean([bool(t.success) for t in some])) for who, some in played.items()}
    return Distilled(rules, costs, shares if agents[0].success is not None else {})
