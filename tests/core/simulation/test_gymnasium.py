"""Gymnasium's two interfaces, beyond what the conformance suite asks of every environment."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError, task_of

ID = "OSMRouting-v0"


@pytest.mark.parametrize("env_id", [ID, "HomeGrid-v0"])
def test_the_batchs_masks_are_those_of_single_environments(env_id):
    native, singles = gym.make_vec(env_id, 5), gym.make_vec(env_id, 5, "sync")
    native.reset(seed=3), singles.reset(seed=3)
    for actions in np.random.default_rng(0).integers(6, size=(200, 5)):
        native.step(actions), singles.step(actions)
        np.testing.assert_array_equal(native.action_masks(), singles.call("action_masks"))


def test_a_pickled_environment_leaves_its_map_behind(env):
    env.reset(seed=1)
    assert len(pickle.dumps(env)) < 20_000


def test_a_partial_reset_leaves_the_other_rows_alone():
    envs = gym.make_vec(ID, 3)
    before, _ = envs.reset(seed=0)
    after, _ = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert (before == after).all(axis=1).tolist() == [True, False, True]


def test_unseeded_environments_differ():
    observations, _ = gym.make_vec(ID, 16).reset()
    assert len(np.unique(observations, axis=0)) > 12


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


@pytest.mark.parametrize("env_id", [ID, "HomeGrid-v0"])
def test_stepping_before_a_reset_says_so(env_id):
    with pytest.raises(InputError, match=r"Call reset\(\)"):
        gym.make_vec(env_id, 2).step([0, 0])


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_the_task_is_found_behind_vector_wrappers(task, mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(ID, 2, mode))
    assert task_of(envs).concepts == task.concepts
    envs.close()


def test_an_environment_without_concepts_is_refused():
    with pytest.raises(InputError, match="reports no concepts"):
        task_of(gym.make("CartPole-v1"))
    envs = gym.make_vec("CartPole-v1", 2, "async")
    with pytest.raises(InputError, match="reports no concepts"):
        task_of(envs)
    assert envs.reset()[0].shape == (2, 4), "asking should not have ended the workers"
    envs.close()


@pytest.mark.parametrize("env_id", [ID, "HomeGrid-v0", "MachineMaintenance-v0"])
def test_each_copy_of_an_environment_has_a_task_that_follows_it_alone(env_id):
    env = gym.make(env_id).unwrapped
    env.reset(seed=0)
    before = env.task.current_start()
    for other in (env.task.fresh_env(), copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        other.reset(options=before)
        other.step(0)
        assert other.task.current_start() != before
        assert env.task.current_start() == before
