"""DPO and T-REX, which learn from ranked episodes."""

from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from hypothesis import given
from hypothesis import strategies as st

from maple_gym import Concept, InputError, Maple, agents
from maple_gym.agents.reward_learning.ranking import Ranked
from maple_gym.core.rollout import rollout
from maple_gym.wrappers import DenseReward, LearnedReward
from tests.own import line

PLACES = np.arange(-3.0, 4)[:, None]
REACH = Concept("reach", "At some time it gets far to the left.")


@pytest.fixture(scope="module")
def learner():
    learner = Maple(line(), seed=0)
    learner.add_concept(REACH, lambda one: one.observations[0, 0] - one.observations.min())
    return learner


@pytest.fixture(scope="module")
def reward(learner):
    return agents.trex(learner, {"reach": 3, "Still": 0.3}, starts=40)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-9, 9), st.integers(1, 3)), min_size=1))
def test_batches_hold_each_pair_of_a_group_once_with_the_better_first(rows):
    groups, utilities, lengths = map(torch.tensor, zip(*rows, strict=True))
    ranked = Ranked(torch.repeat_interleave(lengths), groups, utilities.float())
    scores, found = torch.arange(float(lengths.sum())), []
    for steps, batch in ranked.batches(2):
        found += zip(*(part.tolist() for part in batch.margins(scores[steps])), strict=True)
    totals, expected = [float(part.sum()) for part in scores.split(lengths.tolist())], []
    for pair in combinations(range(len(rows)), 2):
        one, other = sorted(pair, key=lambda k: -rows[k][1])
        if rows[one][0] == rows[other][0]:
            expected.append((totals[one] - totals[other], rows[one][1] - rows[other][1]))
    assert sorted(found) == sorted(expected)


def test_dpo_learns_a_concept_that_is_paid_only_at_the_end(learner, tmp_path):
    def rewarded():
        return LearnedReward(line(), learner)

    envs = gym.vector.SyncVectorEnv([rewarded] * 16)
    envs.call("set_weights", {"reach": 1})
    agent = agents.make("dpo", envs, seed=0, group=4).learn(6000)
    agent.save(tmp_path / "dpo.zip")
    for loaded in (sb3.PPO.load(tmp_path / "dpo.zip"), agents.DPO.load(tmp_path / "dpo.zip", envs)):
        assert loaded.predict(PLACES, deterministic=True)[0].tolist() == [0] * 7
    assert loaded.learn(1, reset_num_timesteps=False).group == 4


def test_dpo_learns_continuous_actions():
    """Pushing costs fuel, and in three steps it earns nothing."""
    envs = gym.make_vec("MountainCarContinuous-v0", 16, "sync", max_episode_steps=3)
    agent = agents.make("dpo", envs, seed=0)
    agent.policy.action_net.bias.data += 1
    seen, _ = envs.reset(seed=0)
    assert np.abs(agent.learn(3000).predict(seen, deterministic=True)[0]).max() < 0.3


@pytest.mark.parametrize("env_id", ["OSMRouting-v0", "HomeGrid-v0", "Line-v0"])
def test_a_groups_environments_share_a_start(env_id):
    envs = gym.make_vec(env_id, 32)
    agent = agents.make("dpo", LearnedReward(envs, np.ones(len(Maple(envs).concepts))), seed=0)
    _, (seen, *_) = agent.learn(1)._round
    firsts = seen[:32].reshape(4, 8, -1)
    assert (firsts == firsts[:, :1]).all()
    assert len(firsts[:, 0].unique(dim=0)) > 1


def test_trex_pays_each_step_what_it_adds_to_the_concept(learner, reward):
    """Walking left from the start, each step adds 1 to the reach. Walking right, none does."""
    env, scales = DenseReward(line(), reward), [one.scale for one in learner.concepts]
    paid = {}
    for action in (0, 2):
        env.reset(seed=0)
        paid[action] = np.array([env.step(action)[1] for _ in range(5)])
    a_step = 3 / np.hypot(3, 0.3) / scales[2]
    assert reward.accuracy > 0.85
    assert (paid[0] > paid[2]).all()
    assert (paid[0] - paid[2]).sum() == pytest.approx(5 * a_step, rel=0.35)


def test_a_batch_is_paid_as_single_environments_are(reward):
    envs, env = DenseReward(gym.make_vec("Line-v0", 2), reward), DenseReward(line(), reward)
    envs.reset(seed=3)
    env.reset(seed=3)
    for action in (0, 1, 2, 0, 0):
        assert envs.step(np.array([action, 1]))[1][0] == pytest.approx(env.step(action)[1], 1e-4)
    assert envs.step(np.array([0, 0]))[1].tolist() == [0, 0], "a restart is no step"


def test_ppo_learns_the_concept_from_the_dense_reward(reward):
    envs = DenseReward(gym.make_vec("Line-v0", 16), reward)
    agent = agents.make("ppo", envs, seed=0, n_steps=32, batch_size=128).learn(5000)
    played = rollout(line(), agents.policy_of(agent, line()), {"seed": 0})
    assert played.actions.tolist() == [0] * 5


def test_mistakes_are_named(env, learner, reward):
    with pytest.raises(InputError, match="already dense"):
        agents.trex(learner, {"right": 1})
    with pytest.raises(InputError, match="at least two starts"):
        agents.trex(learner, trajectories=[])
    with pytest.raises(InputError, match="For weights, use LearnedReward"):
        DenseReward(env, {"time": 1})
    with pytest.raises(InputError, match="other concepts"):
        DenseReward(env, reward)
    with pytest.raises(InputError, match="multiple of group=8 environments, and has 1"):
        agents.make("dpo", LearnedReward(env, {"time": 1})).learn(1)
