from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from maple_gym import Feedback, SimulatedTeacher, agents
from maple_gym.agents.deep_methods import DEEP_METHODS
from maple_gym.agents.reward_learning.ensemble import UNIT, EnsembleConfig
from maple_gym.agents.reward_learning.exploration import StateEntropyReward
from maple_gym.agents.reward_learning.losses import CrossEntropy
from maple_gym.agents.reward_learning.ranking import choice_loss
from maple_gym.agents.reward_learning.segments import random_pairs
from maple_gym.parts import PARTS, Pairs
from maple_gym.preferences.pairs import bradley_terry
from maple_gym.preferences.queries.sources import pool_and_random_walks
from maple_gym.wrappers import LearnedReward


@pytest.fixture
def queries(task):
    rng = np.random.default_rng(0)
    return random_pairs(pool_and_random_walks(task, rng), 60, 8, True, rng)


def reward_for(**settings):
    envs = gym.make_vec("OSMRouting-v0", 1)
    return EnsembleConfig(**settings)(envs, CrossEntropy(), np.random.default_rng(0))


def logits(reward, queries):
    return torch.tensor(reward.margins(Pairs.of(queries, 10)).T / UNIT)


@pytest.mark.parametrize("lapse", [0, 0.1])
def test_the_loss_is_the_cross_entropy_of_the_learners_likelihood(lapse):
    margins = np.linspace(-8, 8, 9)
    first = bradley_terry(margins, 1.0, lapse)
    for wins in (0, 0.5, 1):
        expected = -wins * np.log(first) - (1 - wins) * np.log(1 - first)
        np.testing.assert_allclose(choice_loss(torch.tensor(margins), wins, lapse), expected, 1e-6)


def test_a_logit_is_the_difference_in_discounted_reward(queries):
    reward = reward_for(discount=0.8)

    def worth(one):
        paid = reward(one.observations[:-1], one.actions) + one.steps.task_rewards
        return sum(0.8**time * each for time, each in enumerate(paid))

    expected = [(worth(query.first) - worth(query.second)) / UNIT for query in queries]
    np.testing.assert_allclose(logits(reward, queries).mean(dim=0), expected, atol=1e-4)


def test_a_skip_teaches_nothing_and_a_tie_draws_the_two_together(queries):
    reward = reward_for()
    before = logits(reward, queries)
    reward.learn([(query, Feedback("skip")) for query in queries])
    assert torch.equal(logits(reward, queries), before)
    reward.learn([(query, Feedback("first")) for query in queries[:10]])
    decided = logits(reward, queries[:10])
    reward.learn([(query, Feedback("equal")) for query in queries[:10] * 20])
    assert decided.min() > 0
    assert logits(reward, queries[:10]).abs().mean() < decided.mean() / 2


def test_a_segment_replays_from_its_own_start(task):
    whole = max(
        pool_and_random_walks(task, np.random.default_rng(0))[0], key=lambda t: len(t.actions)
    )
    segment = whole.segment(1, 9).segment(2, 4)
    replayed = replace(segment, record=None)
    np.testing.assert_array_equal(replayed.observations, whole.observations[3:8])
    np.testing.assert_allclose(segment.concepts, replayed.step_concepts.sum(axis=0), rtol=1e-5)


def test_novelty_ranks_states_by_their_fifth_nearest_neighbour():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(300, 3)).astype(np.float32)
    logs = np.log1p(KDTree(states).query(states, k=6)[0][:, -1])
    expected = (logs - logs.mean()) / logs.std()
    np.testing.assert_allclose(StateEntropyReward(states, rng)(states), expected, atol=1e-3)


def test_pebble_ends_with_every_stored_step_paid_by_its_last_reward():
    method = replace(
        DEEP_METHODS["pebble"], steps=6000, rounds=3, settings={"learning_starts": 500}
    )
    envs, teacher = gym.make_vec("HomeGrid-v0", 16), SimulatedTeacher({"avoid_walls": 1})
    agent, reward = agents.learn_from_comparisons(envs, teacher, 12, method)
    buffer, size = agent.replay_buffer, agent.replay_buffer.size()
    seen, scores = (np.vstack(column[:size]) for column in (buffer.observations, buffer.actions))
    rest = buffer.rewards[:size].ravel() - reward(seen, scores.argmax(axis=1))
    going = buffer.dones[:size].ravel() == 0
    np.testing.assert_allclose(rest[going], -0.01, atol=1e-5)  # the house's cost of a step
    assert size * 16 < agent.num_timesteps - 600  # the steps played for questions counted


def test_hybrid_replay_draws_half_of_a_batch_from_the_latest_steps():
    envs = LearnedReward(gym.make_vec("HomeGrid-v0", 4), {"avoid_walls": 1})
    agent = agents.make("sac", envs, seed=0, buffer_size=400, n_steps=1).learn(408)
    agent.set_rewards(np.roll(np.arange(100.0), agent.replay_buffer.pos)[:, None])  # by age
    agent.recent = 20
    rewards = agent._steps.replay.sample(4000).rewards
    assert (rewards >= 95).float().mean() == pytest.approx(0.5 + 0.5 * 0.05, abs=0.01)


def test_a_teacher_who_has_had_enough_is_asked_no_more():
    asked, method = [], replace(DEEP_METHODS["christiano"], steps=30_000)
    agents.learn_from_comparisons(gym.make_vec("OSMRouting-v0", 256), asked.append, 40, method)
    assert len(asked) == 1


def short(name, **changes):
    sac = {"steps": 3000, "settings": {"learning_starts": 200}} if name == "pebble" else {}
    return replace(DEEP_METHODS[name], **{"rounds": 2, "updates": 5, "steps": 9000} | sac | changes)


def asked_by(method, questions=6):
    asked, teacher = [], SimulatedTeacher({"safety": 1})
    envs = gym.make_vec("OSMRouting-v0", 16)
    _, reward = agents.learn_from_comparisons(
        envs, lambda query: asked.append(query) or teacher(query), questions, method
    )
    return asked, reward


def test_pebble_takes_a_users_rule_and_loss():
    def longest(candidates, belief, rng):
        lengths.extend(len(query.first.actions) for query in candidates)
        return lengths

    def by_steps(batch):
        margins = torch.stack([a.sum(1) - b.sum(1) for a, b in batch.step_rewards], dim=1)
        torch.testing.assert_close(margins, batch.margins, atol=1e-4, rtol=1e-4)
        batches.append(batch)
        return (margins - (2 * batch.labels - 1)) ** 2

    lengths, batches = [], []
    asked, _ = asked_by(short("pebble", rule=longest, loss=by_steps))
    assert [len(query.first.actions) for query in asked[3:]] == sorted(lengths)[::-1][:3]
    assert len(batches[-1].labels) == 6


@pytest.mark.parametrize(
    "changes",
    [{"rule": rule, "source": "planner"} for rule in PARTS["rule"]]
    + [{"agent": "maskable-ppo"}, {"agent": "dpo"}],
    ids=str,
)
def test_a_deep_method_takes_every_rule_and_agent(changes):
    asked, _ = asked_by(short("christiano", **changes))
    assert len({query.identity for query in asked}) >= 5


def test_a_reward_model_of_ones_own_is_fitted_and_paid():
    class Constant(agents.TrainableReward):
        def __init__(self):
            self.answers, self.paid = [], 0

        def __call__(self, observations, actions, concepts=None):
            self.paid += len(observations)
            return np.full(len(observations), -0.01)

        def learn(self, answers):
            self.answers += answers

        def utilities(self, trajectories, samples=None):
            return np.array([[self.utility(one)] for one in trajectories])

    asked, reward = asked_by(short("christiano", reward_model=lambda envs, loss, rng: Constant()))
    assert ([query for query, _ in reward.answers], reward.paid > 8000) == (asked, True)
