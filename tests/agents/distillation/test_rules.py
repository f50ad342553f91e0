import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from maple_gym import InputError, agents, task_of
from maple_gym.agents.distillation.dagger import legend_for
from maple_gym.agents.distillation.rules import Rules
from maple_gym.core.legend import Legend, Variable
from maple_gym.wrappers import ObservedWeights
from tests.own import line, pendulum

LETTERS = Legend([Variable(index, name) for index, name in enumerate("abc")], "do {}".format)


class Scripted:
    def __init__(self, env, act):
        self.action_space, self.act = env.action_space, act

    def predict(self, seen, deterministic):
        return self.act(seen), None


def follow(text, values):
    """Follow the printed rules as a person would."""
    for rule in text.splitlines()[1:] or [text]:
        holds = True
        for name, bounds in re.findall(r"(\w) is (.*?)(?= and |:)", rule):
            for side, number in re.findall(r"(over|at most) (\S+)", bounds):
                holds &= (values["abc".index(name)] > float(number)) == (side == "over")
        if holds:
            return int(re.search(r"do (\d)", rule)[1])
    raise AssertionError("No rule applies")


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(2, 12))
def test_the_printed_rules_do_what_the_tree_does(seed, most):
    rng = np.random.default_rng(seed)
    seen = rng.integers(-5, 6, (300, 3)).astype(np.float32)
    actions = (seen @ rng.normal(size=(3, 3))).argmax(axis=1)
    rules = Rules.fit(seen, actions, LETTERS, spaces.Discrete(3), most)
    followed = [follow(str(rules), values) for values in seen]
    assert followed == rules.predict(seen)[0].tolist()
    tree = DecisionTreeClassifier(max_leaf_nodes=most, random_state=0).fit(seen, actions)
    assert np.mean(followed == actions) == pytest.approx(tree.score(seen, actions), abs=0.02)
    assert len(rules.rules) <= most


def test_a_simple_agent_is_recovered_with_no_loss():
    agent = Scripted(line(), lambda seen: np.where(seen[..., 0] > 2, 1, 2))
    found = agents.distil(agent, line(), {"right": 1}, names=["the place"], steps=200)
    assert str(found.rules).splitlines()[1:] in (
        ["1. If the place is over 2.5: take action 1.", "2. Otherwise, take action 2."],
        ["1. If the place is at most 2.5: take action 2.", "2. Otherwise, take action 1."],
    )
    assert found.loss == (0, 0)


def test_what_too_few_rules_lose_is_stated():
    """The agent halts at 0 and at 3, which two rules cannot say."""
    agent = Scripted(line(), lambda seen: np.where(np.isin(seen[..., 0], (0, 3)), 1, 2))
    found = agents.distil(agent, line(), {"Still": 1}, rules=2, steps=200)
    more = found.costs["rules"].mean() - found.costs["agent"].mean()
    assert found.loss[0] == pytest.approx(more) != 0
    assert f"{'lose' if more > 0 else 'gain'} {abs(more):.4f} ±" in str(found)


def test_continuous_actions_become_rules():
    env = pendulum()
    agent = Scripted(env, lambda seen: np.where(seen[..., 2:] > 0, -1.5, 1.5).astype(np.float32))
    found = agents.distil(agent, env, {"upright": 1}, rules=2, steps=1)
    assert re.search(r"If observation\[2\] is (over|at most) .*act with -?1.5", str(found))


def test_the_crops_rules_read_like_advice(monkeypatch):
    monkeypatch.setattr("maple_gym.agents.distillation.dagger.ROUNDS", 1)
    monkeypatch.setattr("maple_gym.agents.distillation.dagger.MIN_STARTS", 2)
    env = gym.make("DSSATCrop-v0")
    days, fed = (variable_of(env, words) for words in ("crop's age", "fertilizer"))

    def act(seen):
        due = (seen[..., days.index] * days.scale > 40.2) & (seen[..., fed.index] * fed.scale < 195)
        return np.where(due[..., None], env.unwrapped.action(anfer=10), env.unwrapped.action())

    found = agents.distil(Scripted(env, act), env, {"grain_yield": 1}, rules=4, steps=300)
    for words in ("Each day", "40.5 days", "195 kg N/ha", "apply 10 kg N/ha.", "wait."):
        assert words in str(found.rules)
    assert found.loss == (0, 0)


def variable_of(env, words):
    return next(one for one in task_of(env).legend.variables if words in one.name)


@pytest.mark.parametrize("env_id", ["OSMRouting-v0", "HomeGrid-v0", "DSSATCrop-v0"])
def test_a_legend_names_each_variable_and_action_once(env_id):
    env = gym.make(env_id)
    legend, space = legend_for(env), env.action_space
    names, meanings = zip(*((v.name, (v.index, v.scale)) for v in legend.variables), strict=True)
    assert len(set(names)) == len(set(meanings)) == len(names)
    assert legend.read(env.reset(seed=0)[0][None]).shape == (1, len(names))
    if isinstance(space, spaces.Discrete):
        assert len({legend.command(action) for action in range(space.n)}) == space.n


def test_mistakes_are_named():
    with pytest.raises(InputError, match="Got 2 names for the 1 numbers"):
        agents.distil(None, line(), {"right": 1}, names=["a", "b"])
    with pytest.raises(InputError, match="specialize it first"):
        agents.distil(agents.make("ppo", ObservedWeights(line())), line(), {"right": 1})
    with pytest.raises(InputError, match="one vector of observations"):
        agents.distil(None, gym.make("HomeGrid-v0", observation="pixels"), {"avoid_walls": 1})
