import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from maple_gym import Feedback, InputError, Maple, MapleWarning, task_of
from maple_gym.wrappers import ContinuousActions, LearnedReward

ID = "OSMRouting-v0"
WEIGHTS = {"time": 3, "safety": 4}


def expected(info):
    return 0.6 * info["concepts"][..., 0] + 0.8 * info["concepts"][..., 2] + info["task_reward"]


def test_reward_is_weights_times_concepts_plus_the_task_reward(env):
    env, penalties = LearnedReward(env, WEIGHTS), 0
    env.reset(seed=0)
    for _ in range(400):
        _, reward, ended, _, info = env.step(env.get_wrapper_attr("action_masks")().sum() - 1)
        assert reward == pytest.approx(expected(info))
        penalties += info["task_reward"] < 0
        if ended:
            env.reset()
    assert penalties > 0


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_the_step_that_only_restarts_earns_nothing(mode):
    envs = LearnedReward(gym.make_vec(ID, 1, mode), WEIGHTS)
    envs.reset(seed=0)
    ended = False
    while not ended:
        _, reward, ended, _, info = envs.step([0])
        assert reward == pytest.approx(expected(info))
    assert envs.step([0])[1].tolist() == [0]


def test_same_step_resets_keep_the_last_reward(env, task):
    same_step = {"autoreset_mode": AutoresetMode.SAME_STEP}
    envs = LearnedReward(gym.make_vec(ID, 1, "sync", same_step), WEIGHTS)
    envs.reset(seed=0)
    env.reset(seed=0)
    plan = task.plan(WEIGHTS)
    total = sum(envs.step([action])[1][0] for action in plan.actions)
    assert total == pytest.approx(plan.utility(WEIGHTS))


def test_a_learner_is_followed_as_it_learns(env):
    learner = Maple(env, seed=0)
    env, rewards = LearnedReward(env, learner), []
    for _ in range(2):
        env.reset(seed=0)
        _, reward, _, _, info = env.step(0)
        assert reward == pytest.approx(info["concepts"] @ list(learner.weights.values()))
        rewards.append(reward)
        learner.tell(learner.ask(), Feedback("first"))
    assert rewards[0] != rewards[1]


def test_a_learner_from_another_map_gives_the_reward_that_its_file_would(env, tmp_path):
    learner, kotka = Maple(env, seed=0), gym.make(ID, map="kotka")
    learner.save(tmp_path / "p.json")
    rewards = []
    for preference in (learner, Maple.load(tmp_path / "p.json", kotka).weights, learner.weights):
        wrapped = LearnedReward(kotka, preference)
        wrapped.reset(seed=0)
        rewards.append(wrapped.step(0)[1])
    assert rewards[0] == pytest.approx(rewards[1])
    assert rewards[0] != pytest.approx(rewards[2])


def test_new_weights_reach_worker_processes_and_monitor_logs_the_learned_return(env):
    learner = Maple(env, seed=0)
    envs = make_vec_env(
        lambda: gym.make(f"maple_gym:{ID}"),
        2,
        seed=0,
        vec_env_cls=SubprocVecEnv,
        wrapper_class=lambda env: LearnedReward(env, learner),
    )
    assert task_of(envs).concepts == learner.concepts
    envs.env_method("set_weights", WEIGHTS)
    envs.reset()
    total, ended = 0, [False]
    while not ended[0]:
        _, rewards, ended, infos = envs.step(np.zeros(2, int))
        assert rewards == pytest.approx([expected(info) for info in infos])
        total += rewards[0]
    envs.close()
    assert infos[0]["episode"]["r"] == pytest.approx(total)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapped_environment_passes_gymnasiums_checker(env):
    check_env(ContinuousActions(LearnedReward(env, WEIGHTS)), skip_render_check=True)


def test_bad_weights_are_refused_and_idle_ones_reported(env):
    with pytest.raises(InputError, match="Unknown concept 'fun'"):
        LearnedReward(env, {"fun": 1})
    with pytest.warns(MapleWarning, match="gas_station_nearby, so that weight has no effect"):
        LearnedReward(env, {"gas_station_nearby": 1})


@pytest.mark.parametrize(
    ("context", "is_copy"), [("fork", False), ("fork", True), ("spawn", False)]
)
def test_workers_follow_a_learner_as_this_process_does(env, context, is_copy):
    learner, rewards = Maple(env, seed=0), []
    held = copy.deepcopy(learner) if is_copy else learner
    assert not held.broadcast.is_remote
    wrappers = [lambda env: LearnedReward(env, held)]
    envs = gym.make_vec(f"maple_gym:{ID}", 2, "async", {"context": context}, wrappers)
    for _ in range(3):
        envs.reset(seed=0)
        _, rewarded, _, _, info = envs.step([0, 0])
        assert rewarded == pytest.approx(info["concepts"] @ learner.weight_vector)
        rewards.append(rewarded[0])
        learner.tell(learner.ask(), Feedback("first"))
    envs.close()
    assert len(set(rewards)) == 3
