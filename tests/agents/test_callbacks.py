"""Learning while training, and the replay buffer that follows the preference."""

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.vec_env import SubprocVecEnv

from maple_gym import InputError, Maple, SimulatedTeacher, agents
from maple_gym.wrappers import ContinuousActions, LearnedReward, to_sb3
from tests.own import line

ID = "OSMRouting-v0"
SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1}


def test_it_asks_about_the_agents_episodes_and_the_agent_follows_the_answers(tmp_path):
    learner, person = Maple(line(), seed=0), SimulatedTeacher({"Still": 1}, error_rate=0.001)
    envs, asked_at = LearnedReward(gym.make_vec("Line-v0", 16), learner), []
    agent = agents.make("ppo", envs, seed=0, n_steps=64, batch_size=256)

    def teacher(query):
        asked_at.append(agent.num_timesteps)
        assert query.first.start == query.second.start
        return person(query)

    asking = agents.AskWhileTraining(learner, teacher, 6, within=0.4, save_to=tmp_path / "p.json")
    agent.learn(24_000, asking)
    assert (len(asked_at), len(set(asked_at)) > 2, max(asked_at) < 12_000) == (6, True, True)
    assert Maple.load(tmp_path / "p.json", line()).weights["Still"] > 0.9
    assert agent.predict(np.arange(-3.0, 4)[:, None], deterministic=True)[0].tolist() == [1] * 7


def test_every_worker_process_gets_the_new_weights():
    learner = Maple(line(), seed=0)
    envs = SubprocVecEnv([lambda: LearnedReward(line(), learner)] * 2, start_method="fork")
    first = learner.weight_vector
    asking = agents.AskWhileTraining(learner, SimulatedTeacher({"right": 1}), 3)
    sb3.PPO("MlpPolicy", envs, device="cpu", **SMALL).learn(128, asking)
    assert not np.allclose(first, learner.weight_vector)
    np.testing.assert_allclose(envs.get_attr("reward_weights"), [learner.weight_vector] * 2)
    envs.close()


def test_a_teacher_who_stops_is_not_asked_again():
    learner, asked = Maple(line(), seed=0), []
    agent = agents.make("ppo", LearnedReward(gym.make_vec("Line-v0", 2), learner), **SMALL)
    agent.learn(256, agents.AskWhileTraining(learner, asked.append, 5))
    assert (len(asked), agent.num_timesteps) == (1, 256)


@pytest.mark.parametrize("single", [False, True])
def test_new_weights_pay_for_every_stored_step(device, single):
    """On the line, a step's amounts can be read from the observations on either side of it."""
    env = LearnedReward(line() if single else gym.make_vec("Line-v0", 4), {"right": 1})
    agent = agents.make("sac", env, seed=0, device=device, buffer_size=60, learning_starts=20)
    agent.learn(100)
    env.set_weights({"right": 3, "Still": 4})
    agent.learn(8, reset_num_timesteps=False)
    right, still = (1 / concept.scale for concept in Maple(line()).concepts)

    def worth(before, after):
        return (0.6 * right * (after - before) + 0.8 * still * (after != before))[..., 0]

    buffer, drawn = agent.replay_buffer, agent._steps.replay.sample(500)
    expected = worth(buffer.observations, buffer.next_observations)
    np.testing.assert_allclose(buffer.rewards, expected, atol=1e-5)
    expected = worth(drawn.observations, drawn.next_observations)
    np.testing.assert_allclose(drawn.rewards.cpu(), expected.cpu(), atol=1e-5)


def test_sac_is_relabelled_as_the_answers_come(env):
    learner = Maple(env, seed=0)
    agent = agents.make("sac", LearnedReward(gym.make_vec(ID, 16), learner), seed=0)
    agent.learn(1600, agents.AskWhileTraining(learner, SimulatedTeacher({"scenic": 1}), 3))
    buffer, paid = agent.replay_buffer, np.append(learner.weight_vector, 1)
    assert len(learner.answers) == 3
    np.testing.assert_allclose(buffer.rewards[:100], buffer.concepts[:100] @ paid, atol=1e-5)


def test_what_would_learn_from_stale_or_foreign_rewards_is_refused(env):
    learner, teacher = Maple(env, seed=0), SimulatedTeacher({"scenic": 1})
    stock = sb3.SAC("MlpPolicy", ContinuousActions(LearnedReward(env, learner)), buffer_size=9)
    with pytest.raises(InputError, match="would keep the rewards of old weights"):
        stock.learn(9, agents.AskWhileTraining(learner, teacher))
    with pytest.raises(InputError, match="Train on that"):
        sb3.PPO("MlpPolicy", to_sb3(gym.make_vec(ID, 2)), device="cpu").learn(
            9, agents.AskWhileTraining(learner, teacher)
        )

    rewarded = LearnedReward(line(), {"right": 1})
    agent = agents.make("sac", gym.wrappers.TransformReward(rewarded, lambda r: 2 * r)).learn(20)
    rewarded.set_weights({"Still": 1})
    with pytest.raises(InputError, match="cannot be relabelled"):
        agent.learn(1)
