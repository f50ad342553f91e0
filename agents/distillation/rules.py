"""Turning a decision tree into a decision list that a person can follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.legend import Legend
from maple_gym.core.trajectory import encode_actions


class Split(NamedTuple):
    variable: int
    over: bool  # or else at most
    threshold: float


class Rule(NamedTuple):
    tests: tuple[Split, ...]
    action: Any


@dataclass(frozen=True)
class Rules:
    """A decision list follows the first rule that applies, as printed. The last always applies."""

    rules: tuple[Rule, ...]
    legend: Legend
    action_space: gym.Space[Any]

    @classmethod
    def fit(
        cls, observations: Floats, actions: Any, legend: Legend, space: gym.Space[Any], most: int
    ) -> "Rules":
        """Fit CART with up to `most` leaves. On one-hot actions, squared error is Gini's index."""
        from sklearn.tree import DecisionTreeRegressor

        values, targets = legend.read(observations), encode_actions(space, actions)
        tree = DecisionTreeRegressor(max_leaf_nodes=most, random_state=0).fit(values, targets).tree_

        def rules_below(node: int) -> list[Rule]:
            low, high = tree.children_left[node], tree.children_right[node]
            if low == high:
                return [Rule((), legend.plain(None, _action(tree.value[node].ravel(), space)))]
            over = tree.n_node_samples[high] <= tree.n_node_samples[low]  # exceptions come first
            rare, usual = map(rules_below, (high, low) if over else (low, high))
            test = Split(int(tree.feature[node]), bool(over), float(f"{tree.threshold[node]:.3g}"))
            return [Rule(_tightest((test, *rule.tests)), rule.action) for rule in rare] + usual

        return cls(tuple(rules_below(0)), legend, space)._pruned(values)

    def predict(self, observation: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        """Return the action for one observation or a batch, as a Stable-Baselines3 model does."""
        actions = self._actions_for(self.legend.read(np.atleast_2d(observation)))
        return actions if np.ndim(observation) > 1 else actions[0], None

    def __str__(self) -> str:
        *tested, last = self.rules
        if not tested:
            return f"{self.legend.occasion}, {self.legend.command(last.action)}."
        lines = [f"{self.legend.occasion}, follow the first rule that applies."]
        for number, (tests, action) in enumerate(self.rules, start=1):
            clauses = " and ".join(_clauses(tests, self.legend))
            opening = f"If {clauses}:" if tests else "Otherwise,"
            lines.append(f"{number}. {opening} {self.legend.command(action)}.")
        return "\n".join(lines)

    @cached_property
    def _table(self) -> tuple[Any, ...]:
        """The tests as arrays, a (tests, rules) matrix of which rule has which, and the actions."""
        tests = [(*test, k) for k, rule in enumerate(self.rules) for test in rule.tests]
        variables, over, thresholds, owners = np.reshape(tests, (-1, 4)).T
        owned = (owners[:, None] == np.arange(len(self.rules))).astype(np.float32)
        actions = np.array([rule.action for rule in self.rules])
        return variables.astype(np.int64), over == 1, thresholds, owned, actions

    def _outcomes(self, values: Floats) -> Bools:
        variables, over, thresholds, *_ = self._table
        return (values[:, variables] > thresholds) == over

    def _actions_for(self, values: Floats) -> Any:
        *_, owned, actions = self._table
        return actions[(~self._outcomes(values) @ owned).argmin(axis=1)]  # the first with no miss

    def _pruned(self, values: Floats) -> "Rules":
        """Drop the rules and tests that change no action on these (steps, variables) values."""
        kinds = {row.tobytes(): k for k, row in enumerate(self._outcomes(values))}
        values = values[list(kinds.values())]
        wanted, kept = self._actions_for(values), self

        def attempt(number: int, *instead: Rule) -> bool:
            nonlocal kept
            simpler = replace(
                kept, rules=(*kept.rules[:number], *instead, *kept.rules[number + 1 :])
            )
            if same := np.array_equal(simpler._actions_for(values), wanted):
                kept = simpler
            return same

        for number in reversed(range(len(self.rules) - 1)):
            for test in () if attempt(number) else self.rules[number].tests:
                if fewer := tuple(other for other in kept.rules[number].tests if other != test):
                    attempt(number, kept.rules[number]._replace(tests=fewer))
        return kept if kept is self else kept._pruned(values)


def _clauses(tests: tuple[Split, ...], legend: Legend) -> Iterator[str]:
    """Yield the words for each variable that is tested, such as "x is over 1 but at most 3 km"."""
    for index in dict.fromkeys(test.variable for test in tests):
        variable = legend.variables[index]
        own = sorted((test for test in tests if test.variable == index), reverse=True)
        if variable.denial:
            yield variable.name if own[0].over else variable.denial
        else:
            bounds = (f"{'over' if test.over else 'at most'} {test.threshold:g}" for test in own)
            unit = variable.unit if variable.unit in ("", "%") else f" {variable.unit}"
            yield f"{variable.name} is {' but '.join(bounds)}{unit}"


def _action(mean: Floats, space: gym.Space[Any]) -> Any:
    if isinstance(space, spaces.Discrete):
        return space.start + mean.argmax()
    return mean.reshape(space.shape or ()).astype(space.dtype)


def _tightest(tests: tuple[Split, ...]) -> tuple[Split, ...]:
    """Drop each test that a later one of the same variable and side implies, down a branch."""
    return tuple({test[:2]: test for test in tests}.values())
