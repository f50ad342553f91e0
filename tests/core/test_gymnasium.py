"""The contracts of Gymnasium's two interfaces."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from maple_gym import InputError, task_of

ID = "OSMRouting-v0"


def play(env, actions):
    steps = []
    for action in actions:
        observation, _, terminated, _, info = env.step(action)
        steps.append([*observation, *info["concepts"], info["task_reward"]])
        if terminated:
            env.reset()
    return steps


@pytest.mark.filterwarnings("error")
def test_both_checkers_pass(env):
    check_env(env.unwrapped)
    sb3_check_env(env)


@pytest.mark.parametrize("limit", [None, 7])
def test_the_native_batch_equals_gymnasiums_batch_of_single_environments(limit):
    native = gym.make_vec(ID, 5, max_episode_steps=limit)
    singles = gym.make_vec(ID, 5, "sync", max_episode_steps=limit)
    np.testing.assert_array_equal(native.reset(seed=3)[0], singles.reset(seed=3)[0])
    ends = 0
    for actions in np.random.default_rng(0).integers(6, size=(300, 5)):
        (*ours, info), (*theirs, their_info) = native.step(actions), singles.step(actions)
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine, other)
        for key, values in info.items():
            np.testing.assert_array_equal(values, their_info.get(key, np.zeros_like(values)))
        np.testing.assert_array_equal(native.action_masks(), singles.call("action_masks"))
        assert ours[0] in native.observation_space
        ends += (ours[2] | ours[3]).sum()
    assert ends > 20


def test_a_partial_reset_leaves_the_other_rows_alone():
    envs = gym.make_vec(ID, 3)
    before, _ = envs.reset(seed=0)
    after, _ = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert (before == after).all(axis=1).tolist() == [True, False, True]


def test_unseeded_environments_differ():
    observations, _ = gym.make_vec(ID, 16).reset()
    assert len(np.unique(observations, axis=0)) > 12


@pytest.mark.parametrize("make", [gym.make, lambda id: gym.make_vec(id, 2)])
def test_no_buffer_is_handed_out_twice(make):
    env = make(ID)
    env.action_space.seed(0)
    kept = [env.reset(seed=0), env.step(env.action_space.sample())]
    snapshot = copy.deepcopy(kept)
    for _ in range(50):
        env.step(env.action_space.sample())
    np.testing.assert_equal(kept, snapshot)


def test_a_pickled_environment_carries_on_alike(env):
    env.reset(seed=1)
    play(env, [1, 0, 1])
    pickled = pickle.dumps(env)
    assert len(pickled) < 20_000, "the map should stay behind"
    assert play(pickle.loads(pickled), [1, 0] * 50) == play(env, [1, 0] * 50)


@pytest.mark.parametrize("action", [-1, 6, 1.0, np.nan, "0", None, np.array([0, 1])])
def test_an_action_outside_the_space_is_refused(env, action):
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"outside Discrete\(6\)"):
        env.unwrapped.step(action)


@pytest.mark.parametrize(
    ("actions", "message"),
    [([0, 6], "action 6 of environment 1"), ([0.0, 1.0], "integers"), ([0], r"shape \(1,\)")],
)
def test_bad_actions_of_a_batch_are_refused(actions, message):
    envs = gym.make_vec(ID, 2)
    envs.reset(seed=0)
    with pytest.raises(InputError, match=message):
        envs.step(actions)


def test_stepping_before_a_reset_says_so():
    with pytest.raises(InputError, match=r"Call reset\(\)"):
        gym.make_vec(ID, 2).step([0, 0])


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_the_task_is_found_behind_vector_wrappers(task, mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(ID, 2, mode))
    assert task_of(envs).concepts == task.concepts
    envs.close()


def test_an_environment_without_concepts_is_refused():
    with pytest.raises(InputError, match="reports no concepts"):
        task_of(gym.make("CartPole-v1"))
