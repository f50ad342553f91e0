import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.vec_env import DummyVecEnv

from maple_gym import InputError, task_of
from maple_gym.wrappers import LearnedReward, to_sb3

ID = "OSMRouting-v0"
WEIGHTS = {"time": 1, "scenic": 2}


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_it_behaves_as_sb3s_own_vector_environment(mode):
    ours = to_sb3(LearnedReward(gym.make_vec(ID, 3, mode, max_episode_steps=15), WEIGHTS))
    theirs = DummyVecEnv([lambda: LearnedReward(gym.make(ID, max_episode_steps=15), WEIGHTS)] * 3)
    for envs in (ours, theirs):
        envs.seed(7)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    assert is_masking_supported(ours)
    assert not ours.has_attr("nothing")
    endings = set()
    for step, actions in enumerate(np.random.default_rng(0).integers(6, size=(150, 3))):
        if step == 50:
            for envs in (ours, theirs):
                envs.env_method("set_weights", {"safety": 1})
        np.testing.assert_array_equal(get_action_masks(ours), get_action_masks(theirs))
        (*mine, my_infos), (*other, their_infos) = ours.step(actions), theirs.step(actions)
        for a, b in zip(mine, other, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-6)
        for row in np.flatnonzero(mine[2]):
            assert my_infos[row].pop("episode")["l"] <= 15
            np.testing.assert_equal(my_infos[row], their_infos[row])
            endings.add(my_infos[row]["TimeLimit.truncated"])
    assert endings == {True, False}
    ours.close()


def test_attributes(task):
    envs = to_sb3(LearnedReward(gym.make_vec(ID, 3), WEIGHTS))
    assert task_of(envs).concepts == task.concepts
    envs.set_attr("note", 5)
    assert envs.get_attr("note", [0, 2]) == [5, 5]
    with pytest.raises(AttributeError):
        envs.get_attr("nothing")
    with pytest.raises(InputError, match="as a whole"):
        envs.set_attr("note", 6, 0)


def test_what_cannot_reset_single_rows_is_refused(env):
    for other in (env, gym.make_vec("CartPole-v1", 2)):
        with pytest.raises(InputError, match="to_sb3 takes"):
            to_sb3(other)
