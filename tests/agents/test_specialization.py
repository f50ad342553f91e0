"""One policy for every preference."""

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
from gymnasium.utils.env_checker import check_env

from maple_gym import InputError, agents
from maple_gym.wrappers import ObservedWeights
from tests.own import line

ID = "OSMRouting-v0"


def test_one_agent_serves_opposite_people():
    envs = ObservedWeights(gym.make_vec("Line-v0", 16))
    agent, places = agents.make("ppo", envs, seed=0).learn(24_000), np.arange(-3.0, 4)[:, None]
    for weights, action in (({"right": 1}, 2), ({"Still": 1}, 1)):
        special = agents.specialize(agent, line(), weights)
        assert special.predict(places, deterministic=True)[0].tolist() == [action] * 7


@pytest.mark.parametrize("name", agents.AGENTS)
def test_a_specialized_agent_acts_as_the_general_one_does_when_shown_the_weights(
    name, env, tmp_path
):
    general = agents.make(name, ObservedWeights(gym.make_vec(ID, 8)), seed=0)
    special = agents.specialize(general, env, {"time": 3, "safety": 4})
    seen = np.array([env.reset(seed=seed)[0] for seed in range(50)])
    shown = np.hstack([seen, np.tile(np.float32([0.6, 0, 0.8, *[0] * 7]), (50, 1))])
    expected = general.predict(shown, deterministic=True)[0]
    np.testing.assert_allclose(special.predict(seen, deterministic=True)[0], expected, atol=1e-5)
    if name != "maskable-ppo":
        special.save(tmp_path / "mine.zip")
        loaded = (sb3.SAC if name == "sac" else sb3.PPO).load(tmp_path / "mine.zip", device="cpu")
        np.testing.assert_allclose(loaded.predict(seen, deterministic=True)[0], expected, atol=1e-5)


def test_each_episode_is_paid_by_the_weights_that_it_shows():
    envs = ObservedWeights(gym.make_vec(ID, 8, max_episode_steps=4))
    (seen, _), people, ended = envs.reset(seed=0), set(), np.zeros(8, bool)
    for _ in range(20):
        after, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
        worth = (seen[:, -10:] * info["concepts"]).sum(axis=1) + info["task_reward"]
        np.testing.assert_allclose(rewards, worth, atol=1e-6)
        np.testing.assert_array_equal(after[~ended, -10:], seen[~ended, -10:])
        seen, ended = after, terminated | truncated
        people |= set(map(tuple, seen[:, -10:]))
    assert len(people) > 24
    np.testing.assert_allclose(np.linalg.norm(list(people), axis=1), 1, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_a_single_environment_keeps_gymnasiums_contract(env):
    shown = ObservedWeights(env)
    check_env(shown, skip_render_check=True)
    seen, _ = shown.reset(seed=1)
    _, reward, _, _, info = shown.step(0)
    assert reward == pytest.approx(seen[-10:] @ info["concepts"] + info["task_reward"])


def test_mistakes_are_named(env):
    with pytest.raises(InputError, match="FlattenObservation"):
        ObservedWeights(gym.make("HomeGrid-v0", observation="pixels"))
    with pytest.raises(InputError, match="Train it on ObservedWeights"):
        agents.specialize(agents.PPO("MlpPolicy", env), env, {"time": 1})
