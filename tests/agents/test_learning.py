"""Each agent must do its task, and beat the baseline: that takes having learned a preference."""

import gymnasium as gym
import pytest
import stable_baselines3 as sb3
import torch

from maple_gym import InputError, agents
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import LearnedReward, to_sb3
from tests.own import line, pendulum

ID = "OSMRouting-v0"
WEIGHTS = {"safety": 1}


def rewarded(num_envs):
    return LearnedReward(gym.make_vec(ID, num_envs), WEIGHTS)


def check_learned(agent):
    rows = evaluate(agent, gym.make(ID, split="test"), WEIGHTS, episodes=200).summary()
    assert rows["agent"]["success"] >= 0.98
    assert rows["planner"]["cost"] <= rows["agent"]["cost"] < rows["quickest"]["cost"]


@pytest.mark.parametrize(
    ("name", "steps"),
    [("ppo", 250_000), ("maskable-ppo", 400_000), ("sac", 100_000), ("dpo", 600_000)],
)
def test_the_shipped_settings_learn(name, steps):
    check_learned(agents.make(name, rewarded(agents.AGENTS[name].num_envs), seed=0).learn(steps))


def test_stock_ppo_learns_with_its_own_defaults_and_discount():
    check_learned(sb3.PPO("MlpPolicy", to_sb3(rewarded(2)), seed=0, device="cpu").learn(120_000))


@pytest.mark.parametrize("name", ["ppo", "maskable-ppo", "sac"])
def test_a_single_environment_trains_on_a_gpu_where_there_is_one(env, name):
    agent = agents.make(name, LearnedReward(env, WEIGHTS), seed=0, learning_rate=0.01)
    before = torch.nn.utils.parameters_to_vector(agent.policy.parameters()).clone()
    after = torch.nn.utils.parameters_to_vector(agent.learn(2100).policy.parameters())
    assert after.is_cuda == torch.cuda.is_available()
    assert (agent.gamma, agent.learning_rate, torch.equal(before, after)) == (1, 0.01, False)


def test_ppo_does_the_errands_and_keeps_from_the_walls_and_the_stove():
    weights = {"avoid_walls": 1, "avoid_placing_on_floor": 1, "avoid_placing_on_stove": 1}
    envs = LearnedReward(gym.make_vec("HomeGrid-v0", 256), weights)
    agent = agents.make("ppo", envs, seed=0).learn(1_000_000)
    rows = evaluate(agent, gym.make("HomeGrid-v0"), weights).summary()
    assert rows["agent"]["success"] >= 0.95
    assert rows["agent"]["by walls"] < 0.75 * rows["quickest"]["by walls"]
    assert rows["agent"]["on stove"] < 0.5 * rows["quickest"]["on stove"]


def test_sac_swings_up_a_pendulum_that_was_given_concepts():
    env, weights = pendulum(), {"upright": 4, "gentle": 1}
    agent = agents.make("sac", LearnedReward(env, weights), seed=0).learn(8000)
    rows = evaluate(agent, env, weights, episodes=10).summary()
    assert rows["agent"]["upright"] > 8 > 5 > rows["random policy"]["upright"], "of 10 seconds"


def test_the_network_suits_the_observation():
    def policy(observation):
        env = LearnedReward(gym.make("HomeGrid-v0", observation=observation), {"avoid_walls": 1})
        return type(agents.make("ppo", env, n_steps=8, batch_size=8).learn(8).policy).__name__

    assert (policy("view"), policy("pixels")) == ("ActorCriticPolicy", "ActorCriticCnnPolicy")
    with pytest.raises(InputError, match="cannot learn from Text"):
        policy("words")


def test_bad_choices_are_named(env):
    with pytest.raises(InputError, match="Unknown agent 'dqn'"):
        agents.make("dqn", rewarded(1))
    with pytest.raises(InputError, match="device 'cuda:99' cannot be used"):
        agents.make("ppo", rewarded(1), device="cuda:99")
    for bare in (env, gym.make_vec(ID, 2), line(), gym.make_vec("Line-v0", 2)):
        with pytest.raises(InputError, match="LearnedReward"):
            agents.make("ppo", bare)
