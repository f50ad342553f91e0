"""Every vector wrapper that Gymnasium ships, inside and outside ours."""

import csv
import sys
from functools import partial
from unittest.mock import MagicMock

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium import wrappers as single
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv

from maple_gym import Concept, InputError, Maple, MapleWarning, agents
from maple_gym.wrappers import LearnedReward, ObservedWeights, WithConcepts, to_sb3
from tests.fakes import KeywordModel

PUSH = Concept("push", "It pushes hard.")
HOME, TIDY = "HomeGrid-v0", {"avoid_walls": 1}


class Screen(gym.Env):
    """It shows noise, and its episodes take from three to nine steps."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1000}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(self):
        self.observation_space = spaces.Box(0, 255, (4, 4, 3), np.uint8)
        self.action_space = spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.integers(3, 10)
        return self.show(), {}

    def step(self, action):
        self.left -= 1
        return self.show(), 0.0, self.left == 0, False, {}

    def show(self):
        self.picture = self.np_random.integers(256, size=(4, 4, 3), dtype=np.uint8)
        return self.picture

    def render(self):
        return self.picture


def screen(prepare=None):
    env = WithConcepts(Screen(), {PUSH: lambda step: 3 + step.action[0]}, fit_scales=False)
    return prepare(env) if prepare else env


as_floats = partial(single.DtypeObservation, dtype=np.float32)
# By name: its arguments, which its single form takes too, and what the observation needs first.
STATELESS = {
    "TransformObservation": ((lambda seen: seen // 2, None), None),
    "FilterObservation": ((["obs"],), partial(single.TimeAwareObservation, flatten=False)),
    "FlattenObservation": ((), None),
    "GrayscaleObservation": ((), None),
    "ResizeObservation": (((2, 2),), None),
    "ReshapeObservation": (((48,),), None),
    "RescaleObservation": ((np.float32(0), np.float32(1)), as_floats),
    "DtypeObservation": ((np.float32,), None),
    "TransformAction": ((lambda action: action / 2, None), None),
    "ClipAction": ((), None),
    "RescaleAction": ((np.float32(-4), np.float32(4)), None),
    "TransformReward": ((lambda reward: 2 * reward,), None),
    "ClipReward": ((0, 3), None),
}
VECTORIZED = {
    "VectorizeTransformObservation": "FlattenObservation",
    "VectorizeTransformAction": "RescaleAction",
    "VectorizeTransformReward": "ClipReward",
}
WITH_STATE = ("NormalizeObservation", "NormalizeReward", "RecordEpisodeStatistics")
WATCHING = ("RecordVideo", "HumanRendering")
CONVERTING = ("DictInfoToList", "ArrayConversion", "NumpyToTorch")
NEEDING_JAX = ("JaxToNumpy", "JaxToTorch")  # which are `ArrayConversion`s of other environments
both_orders = pytest.mark.parametrize("is_inside", [True, False], ids=["inside", "outside"])
both_batches = pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])


def stacked(env, wrapper, is_inside, weights=None):
    reward = partial(LearnedReward, preference=weights or {"push": 1})
    return reward(wrapper(env)) if is_inside else wrapper(reward(env))


def screens(prepare=None):
    return SyncVectorEnv([partial(screen, prepare)] * 3)


def played(envs, steps=40):
    envs.seed(0)
    envs.action_space.seed(0)
    first = envs.reset()
    draw = envs.action_space.sample
    return first, [envs.step(np.array([draw() for _ in range(3)])) for _ in range(steps)]


def assert_alike(ours, theirs):
    (first, steps), (their_first, their_steps) = played(ours), played(theirs)
    np.testing.assert_equal(first, their_first)
    for (*step, infos), (*their_step, their_infos) in zip(steps, their_steps, strict=True):
        np.testing.assert_equal(step[0], their_step[0])
        np.testing.assert_allclose(step[1:], their_step[1:], rtol=1e-6)
        np.testing.assert_equal(
            *([info.get("terminal_observation") for info in one] for one in (infos, their_infos))
        )
    assert sum(dones.sum() for *_, dones, _ in steps) > 10


def test_none_is_left_out():
    tested = {*STATELESS, *VECTORIZED, *WITH_STATE, *WATCHING, *CONVERTING, *NEEDING_JAX}
    assert tested == set(vector.__all__)


@both_orders
@pytest.mark.parametrize("name", [*STATELESS, *VECTORIZED])
def test_one_without_state_does_as_its_single_form_does_in_sb3s_batch(name, is_inside):
    arguments, prepare = STATELESS[plain := VECTORIZED.get(name, name)]
    if name == "FilterObservation":
        prepare = partial(lambda time, env: time(single.TimeLimit(env, 99)), prepare)

    def of_one(env):
        return getattr(single, plain)(env, *arguments)

    def of_batch(envs):
        if name in VECTORIZED:
            keywords = {"RescaleAction": ("min_action", "max_action")}
            keywords = keywords.get(plain, ("min_reward", "max_reward"))
            given = dict(zip(keywords, arguments, strict=False))
            return getattr(vector, name)(envs, getattr(single, plain), **given)
        return getattr(vector, name)(envs, *arguments)

    assert_alike(
        to_sb3(stacked(screens(prepare), of_batch, is_inside)),
        DummyVecEnv([lambda: stacked(screen(prepare), of_one, is_inside)] * 3),
    )


@both_orders
@pytest.mark.parametrize("name", WATCHING)
def test_one_that_watches_changes_nothing(name, is_inside, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    for module in ("moviepy", "moviepy.video.io.ImageSequenceClip"):
        monkeypatch.setitem(sys.modules, module, MagicMock())
    folder = {"video_folder": str(tmp_path / "videos")} if name == "RecordVideo" else {}
    ours = to_sb3(stacked(screens(), partial(getattr(vector, name), **folder), is_inside))
    assert_alike(ours, to_sb3(LearnedReward(screens(), {"push": 1})))
    ours.close()


@pytest.mark.parametrize("name", CONVERTING)
def test_one_that_converts_works_outside_and_is_refused_elsewhere(name):
    wrapper = getattr(vector, name)
    if name == "ArrayConversion":
        wrapper = partial(wrapper, env_xp=np, target_xp=np)
    envs = stacked(screens(), wrapper, is_inside=False)
    envs.reset(seed=0)
    actions = np.ones((3, 1), np.float32)
    if name == "NumpyToTorch":
        actions = sys.modules["torch"].ones(3, 1)
    assert envs.step(actions)[1].tolist() == [4, 4, 4]
    for refusing in (to_sb3, partial(LearnedReward, preference={"push": 1})):
        with pytest.raises(InputError, match=f"{name} converts"):
            refusing(envs)


@both_orders
@both_batches
def test_observations_are_normalized_by_each_one_that_was_seen_once(mode, is_inside):
    def make():
        return gym.make_vec(HOME, 3, mode, max_episode_steps=7)

    first, steps = played(to_sb3(LearnedReward(make(), TIDY)))
    seen = [*first, *(row for rows, *_ in steps for row in rows)]
    seen += [i["terminal_observation"] for *_, infos in steps for i in infos if "episode" in i]
    envs = stacked(make(), vector.NormalizeObservation, is_inside, TIDY)
    played(to_sb3(envs))
    statistics = (envs.env if is_inside else envs).obs_rms
    assert statistics.count == pytest.approx(len(seen), abs=0.01)
    np.testing.assert_allclose(statistics.mean, np.mean(seen, axis=0), atol=1e-4)


def test_rewards_are_normalized_as_gymnasium_does_by_itself():
    ours, theirs = (vector.NormalizeReward(LearnedReward(screens(), {"push": 1})) for _ in "12")
    played(to_sb3(ours), 600)
    theirs.reset(seed=0)
    theirs.action_space.seed(0)
    for _ in range(700):
        theirs.step(theirs.action_space.sample())
    assert ours.return_rms.var == pytest.approx(theirs.return_rms.var, rel=0.15)
    with pytest.warns(MapleWarning, match="NormalizeReward has no effect inside LearnedReward"):
        LearnedReward(vector.NormalizeReward(screens()), {"push": 1})


@both_orders
@both_batches
def test_episode_statistics_hold_the_true_returns(mode, is_inside):
    envs = gym.make_vec(HOME, 3, mode, max_episode_steps=7)
    envs = stacked(envs, vector.RecordEpisodeStatistics, is_inside, TIDY)
    totals, returns = np.zeros(3), []
    for _, rewards, dones, _ in played(to_sb3(envs))[1]:
        totals += rewards
        returns += totals[dones].tolist()
        totals[dones] = 0
    assert len(returns) >= 15
    assert np.ptp(returns) > 0
    recorder = envs.env if is_inside else envs
    np.testing.assert_allclose(recorder.return_queue, returns, rtol=1e-5)


@pytest.mark.parametrize("name", WITH_STATE)
def test_our_agents_train_through_one_with_state(name):
    envs = LearnedReward(gym.make_vec(HOME, 4, max_episode_steps=7), TIDY)
    agent = agents.PPO("MlpPolicy", getattr(vector, name)(envs), n_steps=16, device="cpu")
    assert len(agent.learn(64).ep_info_buffer) == 8


@pytest.mark.parametrize("rewarding", [partial(LearnedReward, preference=TIDY), ObservedWeights])
def test_monitor_writes_the_true_returns(rewarding, tmp_path):
    make = partial(gym.make, HOME, max_episode_steps=7)
    envs = make_vec_env(make, 3, monitor_dir=str(tmp_path), wrapper_class=rewarding)
    given = np.array([rewards[0] for _, rewards, *_ in played(envs, 21)[1]])
    envs.close()
    rows = csv.DictReader((tmp_path / "0.monitor.csv").read_text().splitlines()[1:])
    assert given.any()
    assert [float(row["r"]) for row in rows] == pytest.approx(given.reshape(3, 7).sum(1), abs=1e-5)


@both_batches
def test_an_added_concept_is_scored_on_the_right_episode_under_a_recorder(mode):
    learner = Maple(gym.make(HOME), seed=0, model=KeywordModel())
    learner.add_concept(Concept("long", "It goes on."), lambda trajectory: len(trajectory.actions))
    envs = vector.RecordEpisodeStatistics(gym.make_vec(HOME, 3, mode, max_episode_steps=7))
    envs = to_sb3(rewarding := LearnedReward(envs, learner))
    envs.seed(0)
    envs.reset()
    for step in range(30):
        if step == 3:  # so that the episodes end at different steps
            rewarding.reset(options={"reset_mask": np.array([True, False, False])})
        *_, dones, infos = envs.step(np.zeros(3, int))
        amounts = [info["concepts"][-1] * learner.concepts[-1].scale for info in infos]
        assert amounts == pytest.approx(7 * dones)


@pytest.mark.parametrize("env_id", [HOME, "OSMRouting-v0", "MachineMaintenance-v0"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_batch_restarts_as_gymnasiums_does(env_id, mode):
    ours = gym.make_vec(env_id, 3, max_episode_steps=5, autoreset_mode=mode)
    theirs = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, max_episode_steps=5)
    weights = {theirs.get_attr("task")[0].concepts[0].name: 1}
    both = [LearnedReward(envs, weights) for envs in (ours, theirs)]
    np.testing.assert_equal(*(envs.reset(seed=0)[0] for envs in both))
    for actions in np.random.default_rng(0).integers(2, size=(30, 3)):
        (*step, info), (*their_step, their_info) = (envs.step(actions) for envs in both)
        for one, other in zip(step, their_step, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-6)
        np.testing.assert_equal(*(list(one.get("final_obs", ())) for one in (info, their_info)))
        if mode is AutoresetMode.DISABLED and (ended := step[2] | step[3]).any():
            np.testing.assert_equal(*(e.reset(options={"reset_mask": ended})[0] for e in both))
