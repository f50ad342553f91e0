"""A decision tree, as a list of rules that a person can follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.legend import Legend, Variable
from maple_gym.core.trajectory import as_numbers


class Test(NamedTuple):
    variable: int
    over: bool  # or else at most
    threshold: float


class Rule(NamedTuple):
    tests: tuple[Test, ...]
    action: Any


@dataclass(frozen=True)
class Rules:
    """The first that applies is followed, exactly as it is printed. The last has no test."""

    rules: tuple[Rule, ...]
    legend: Legend
    action_space: gym.Space[Any]

    @classmethod
    def fit(
        cls, observations: Floats, actions: Any, legend: Legend, space: gym.Space[Any], most: int
    ) -> "Rules":
        """CART, with at most so many leaves. On one-hot actions, squared error is Gini's index."""
        from sklearn.tree import DecisionTreeRegressor

        values, targets = legend.read(observations), as_numbers(space, actions)
        tree = DecisionTreeRegressor(max_leaf_nodes=most, random_state=0).fit(values, targets).tree_

        def rules_below(node: int) -> list[Rule]:
            low, high = tree.children_left[node], tree.children_right[node]
            if low == high:
                return [Rule((), legend.plain(None, _action(tree.value[node].ravel(), space)))]
            over = tree.n_node_samples[high] <= tree.n_node_samples[low]  # exceptions come first
            rare, usual = map(rules_below, (high, low) if over else (low, high))
            test = Test(int(tree.feature[node]), bool(over), _rounded(tree.threshold[node]))
            return [Rule(_tightest((test, *rule.tests)), rule.action) for rule in rare] + usual

        return cls(tuple(rules_below(0)), legend, space)._simplified(values)

    def predict(self, observation: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        """As a Stable-Baselines3 model's, for one observation or a batch."""
        actions = self._followed(self.legend.read(np.atleast_2d(observation)))
        return actions if np.ndim(observation) > 1 else actions[0], None

    def __str__(self) -> str:
        *tested, last = self.rules
        if not tested:
            return f"{self.legend.occasion}, {self.legend.command(last.action)}."
        lines = [f"{self.legend.occasion}, follow the first rule that applies."]
        for number, (tests, action) in enumerate(self.rules, start=1):
            clauses = " and ".join(self._clauses(tests))
            opening = f"If {clauses}:" if tests else "Otherwise,"
            lines.append(f"{number}. {opening} {self.legend.command(action)}.")
        return "\n".join(lines)

    @cached_property
    def _table(self) -> tuple[Any, ...]:
        """The parts of every test, a (tests, rules) matrix of whose it is, and the actions."""
        tests = [(*test, k) for k, rule in enumerate(self.rules) for test in rule.tests]
        variables, over, thresholds, owners = np.reshape(tests, (-1, 4)).T
        owned = (owners[:, None] == np.arange(len(self.rules))).astype(np.float32)
        actions = np.array([rule.action for rule in self.rules])
        return variables.astype(np.int64), over == 1, thresholds, owned, actions

    def _outcomes(self, values: Floats) -> Bools:
        variables, over, thresholds, *_ = self._table
        return (values[:, variables] > thresholds) == over

    def _followed(self, values: Floats) -> Any:
        *_, owned, actions = self._table
        return actions[(~self._outcomes(values) @ owned).argmin(axis=1)]  # the first with no miss

    def _simplified(self, values: Floats) -> "Rules":
        """Without the rules and tests that change no action on these steps."""
        kinds = {row.tobytes(): k for k, row in enumerate(self._outcomes(values))}
        values = values[list(kinds.values())]
        wanted, kept = self._followed(values), self

        def attempt(number: int, *instead: Rule) -> bool:
            nonlocal kept
            simpler = replace(
                kept, rules=(*kept.rules[:number], *instead, *kept.rules[number + 1 :])
            )
            if same := np.array_equal(simpler._followed(values), wanted):
                kept = simpler
            return same

        for number in reversed(range(len(self.rules) - 1)):
            for test in () if attempt(number) else self.rules[number].tests:
                if fewer := tuple(other for other in kept.rules[number].tests if other != test):
                    attempt(number, kept.rules[number]._replace(tests=fewer))
        return kept if kept is self else kept._simplified(values)

    def _clauses(self, tests: tuple[Test, ...]) -> Iterator[str]:
        for index in dict.fromkeys(test.variable for test in tests):
            own = sorted((test for test in tests if test.variable == index), reverse=True)
            yield _clause(self.legend.variables[index], own)


def _clause(variable: Variable, tests: list[Test]) -> str:
    if variable.denial:
        return variable.name if tests[0].over else variable.denial
    bounds = (f"{'over' if test.over else 'at most'} {test.threshold:g}" for test in tests)
    unit = variable.unit if variable.unit in ("", "%") else f" {variable.unit}"
    return f"{variable.name} is {' but '.join(bounds)}{unit}"


def _action(mean: Floats, space: gym.Space[Any]) -> Any:
    if isinstance(space, spaces.Discrete):
        return space.start + mean.argmax()
    return mean.reshape(space.shape or ()).astype(space.dtype)


def _rounded(threshold: float) -> float:
    return float(f"{threshold:.3g}")


def _tightest(tests: tuple[Test, ...]) -> tuple[Test, ...]:
    """Down a branch, a later test of the same variable and side implies an earlier one."""
    return tuple({test[:2]: test for test in tests}.values())
