"""From the same seed, our agents must do what Stable-Baselines3's do, step for step."""

import inspect
import sys
from copy import deepcopy
from functools import wraps

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from maple_gym import agents
from maple_gym.wrappers import ContinuousActions, LearnedReward, to_sb3

STOCK = {agents.PPO: sb3.PPO, agents.MaskablePPO: sb3_contrib.MaskablePPO, agents.SAC: sb3.SAC}
ON_POLICY = {"n_steps": 16, "batch_size": 16, "n_epochs": 2}
OFF_POLICY = {"learning_starts": 40, "batch_size": 16, "buffer_size": 120}
FALLING = LinearSchedule(3e-3, 1e-4, 1)


def roads(size=4):
    return LearnedReward(gym.make_vec("OSMRouting-v0", size, max_episode_steps=15), {"safety": 1})


def scored_roads(size=4):
    return ContinuousActions(roads(size))


def pendulums():
    return make_vec_env("Pendulum-v1", 4, env_kwargs={"max_episode_steps": 10})


def normalized_pendulums():
    return VecNormalize(pendulums())


def named_pendulums():
    def named(env):
        space = spaces.Dict(state=env.observation_space)
        return gym.wrappers.TransformObservation(env, lambda seen: {"state": seen}, space)

    return gym.make_vec("Pendulum-v1", 4, "sync", wrappers=[named], max_episode_steps=10)


def build(kind, make_env, device="cpu", policy="MlpPolicy", **settings):
    env = make_env()
    usual = OFF_POLICY if issubclass(kind, sb3.SAC) else ON_POLICY
    settings = deepcopy({"policy_kwargs": {"net_arch": [16, 16]}} | usual | settings)
    env = to_sb3(env) if isinstance(env, gym.vector.VectorEnv) else env
    return kind(policy, env, seed=0, device=device, **settings)


def draw_batches_as_we_do(stock, patch):
    """Stable-Baselines3 draws them with NumPy, and lays a rollout out by environment."""
    envs, drawn = stock.n_envs, []

    def permutation(size):
        order = torch.randperm(size, device=stock.device).cpu().numpy()
        return order % envs * stock.n_steps + order // envs

    def randint(low, high, size):
        if drawn:
            return drawn.pop() % envs
        drawn.append(
            torch.randint(2**62, (size,), device=stock.device).cpu().numpy() % (high * envs)
        )
        return drawn[0] // envs

    patch.setattr(np.random, "permutation", permutation)
    patch.setattr(np.random, "randint", randint)


def assert_same(ours, stock):
    mine, theirs = ours.get_parameters(), stock.get_parameters()
    for name, state in theirs.items():
        if "optimizer" in name:
            assert mine[name]["param_groups"] == state["param_groups"]
            mine[name], theirs[name] = mine[name]["state"], state["state"]
    torch.testing.assert_close(mine, theirs, rtol=1e-3, atol=3e-5, check_device=False)
    logs = [
        {k: v for k, v in a.logger.name_to_value.items() if "train/" in k} for a in (ours, stock)
    ]
    assert logs[0] == pytest.approx(logs[1], rel=1e-3, abs=1e-5)
    assert [e["l"] for e in ours.ep_info_buffer] == [e["l"] for e in stock.ep_info_buffer]
    returns = [[episode["r"] for episode in agent.ep_info_buffer] for agent in (ours, stock)]
    assert returns[0] == pytest.approx(returns[1], rel=1e-3)
    assert (ours.ep_success_buffer, ours.num_timesteps) == (
        stock.ep_success_buffer,
        stock.num_timesteps,
    )


def trained_pair(kind, make_env, device, monkeypatch, callback=lambda: None, **settings):
    stock = build(STOCK[kind], make_env, device, **settings)
    with monkeypatch.context() as patch:
        draw_batches_as_we_do(stock, patch)
        stock.learn(192, callback(), log_interval=None)
    ours = build(kind, make_env, device, **settings)
    with monkeypatch.context() as patch:
        if ours.fallback:
            draw_batches_as_we_do(ours, patch)
        return ours.learn(192, callback(), log_interval=None), stock


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch", "ignore:You are trying")
@pytest.mark.parametrize(
    ("kind", "make_env", "settings"),
    [
        (agents.PPO, roads, {"ent_coef": 0.02, "learning_rate": FALLING, "stats_window_size": 3}),
        (agents.PPO, roads, {"clip_range": FALLING, "clip_range_vf": 0.01, "batch_size": 24}),
        (agents.PPO, normalized_pendulums, {"normalize_advantage": False, "ent_coef": 0.1}),
        (agents.PPO, pendulums, {"policy_kwargs": {"activation_fn": torch.nn.ReLU}}),
        (agents.PPO, roads, {"policy_kwargs": {"net_arch": {"pi": [], "vf": [8]}}}),
        (agents.MaskablePPO, roads, {"ent_coef": 0.02}),
        (agents.SAC, scored_roads, {"learning_rate": FALLING, "n_steps": 4, "gamma": 0.9}),
        (
            agents.SAC,
            scored_roads,
            {"ent_coef": 0.1, "gradient_steps": 2, "target_update_interval": 2},
        ),
        (
            agents.SAC,
            pendulums,
            {"train_freq": 3, "policy_kwargs": {"net_arch": [8], "n_critics": 3}},
        ),
        (agents.SAC, pendulums, {"action_noise": NormalActionNoise(np.zeros(1), np.ones(1) / 9)}),
    ],
)
def test_the_fast_path_learns_what_stock_does(kind, make_env, settings, device, monkeypatch):
    ours, stock = trained_pair(kind, make_env, device, monkeypatch, **settings)
    assert ours.fallback is None
    assert_same(ours, stock)


class Meddling(BaseCallback):
    """Changes settings and rewards in mid-run, and restores a snapshot, as users' callbacks do."""

    def _on_step(self):
        assert len(self.locals["infos"]) == len(self.locals["actions"]) == 4
        if self.n_calls == 20:
            self.model.set_parameters(deepcopy(self.model.get_parameters()))
        if self.n_calls == 36 and isinstance(self.model, sb3.SAC):
            self.model.tau, self.model.gamma = 0.5, 0.5
        if self.n_calls == 36 and isinstance(self.model, sb3.PPO):
            self.model.ent_coef, self.model.max_grad_norm = 0.5, 0.01
        return True

    def _on_rollout_end(self):
        if isinstance(self.model, sb3.PPO):
            self.model.rollout_buffer.returns *= 2


@pytest.mark.filterwarnings("ignore:You are trying")
@pytest.mark.parametrize(("kind", "make_env"), [(agents.PPO, roads), (agents.SAC, scored_roads)])
def test_what_a_callback_changes_takes_effect(kind, make_env, device, monkeypatch):
    assert_same(*trained_pair(kind, make_env, device, monkeypatch, Meddling))


class OwnPolicy(ActorCriticPolicy):
    def evaluate_actions(self, obs, actions):
        values, log_probs, entropy = super().evaluate_actions(obs, actions)
        return 2 * values, log_probs, entropy


@pytest.mark.parametrize(
    ("kind", "make_env", "settings", "reason"),
    [
        (agents.PPO, roads, {"target_kl": 1e-5}, "target_kl"),
        (agents.PPO, roads, {"policy": OwnPolicy}, "custom policy"),
        (agents.PPO, roads, {"policy_kwargs": {"activation_fn": torch.nn.ELU}}, "activation"),
        (agents.PPO, roads, {"policy_kwargs": {"optimizer_class": torch.optim.SGD}}, "optimizer"),
        (agents.PPO, pendulums, {"use_sde": True}, "use_sde"),
        (agents.PPO, named_pendulums, {"policy": "MultiInputPolicy"}, "not one vector"),
        (agents.SAC, named_pendulums, {"policy": "MultiInputPolicy"}, "not one vector"),
        (agents.SAC, normalized_pendulums, {}, "VecNormalize"),
        (
            agents.SAC,
            pendulums,
            {"policy_kwargs": {"optimizer_kwargs": {"amsgrad": True}}},
            "optim",
        ),
    ],
)
def test_any_other_setting_is_left_to_stock(kind, make_env, settings, reason, monkeypatch):
    ours, stock = trained_pair(kind, make_env, "cpu", monkeypatch, **settings)
    assert reason in ours.fallback
    assert_same(ours, stock)


@pytest.mark.parametrize("kind", STOCK)
@pytest.mark.parametrize("by", ["position", "keyword", "default"])
def test_every_advertised_argument_reaches_stock_as_it_was_given(kind, by, monkeypatch):
    """`__signature__` is a copy of stock's, so this calls the constructor that lies behind it."""
    stock, received = inspect.signature(STOCK[kind].__init__), {}

    @wraps(STOCK[kind].__init__)
    def spy(*args, **kwargs):
        received.update(stock.bind(*args, **kwargs).arguments)

    names = list(inspect.signature(kind).parameters)
    given = {name: object() for name in (names[:2] if by == "default" else names)}
    given["device"] = torch.device("cpu")
    monkeypatch.setattr(STOCK[kind], "__init__", spy)
    agent = kind(*given.values()) if by == "position" else kind(**given)
    assert received == {"self": agent} | given


@pytest.mark.parametrize("kind", STOCK)
def test_each_loads_what_the_other_saves_and_learns_on(kind, device, tmp_path):
    make_env, path = scored_roads if kind is agents.SAC else roads, tmp_path / "agent.zip"
    agent = build(kind, make_env, device).learn(128)
    for reader, where in ((STOCK[kind], "cpu"), (kind, device)):
        agent.save(path)
        with pytest.MonkeyPatch.context() as patch:
            for module in [name for name in sys.modules if name.startswith("maple_gym")]:
                patch.setitem(sys.modules, module, None)  # so no file may need our classes
            STOCK[kind].load(path, device="cpu")
        loaded = reader.load(path, to_sb3(make_env()), device=where)
        weights = [each.policy.state_dict() for each in (loaded, agent)]
        torch.testing.assert_close(*weights, check_device=False)
        if kind is agents.SAC:
            agent.save_replay_buffer(tmp_path / "replay.pkl")
            loaded.load_replay_buffer(tmp_path / "replay.pkl")
            np.testing.assert_array_equal(loaded.replay_buffer.rewards, agent.replay_buffer.rewards)
        before, agent = agent, loaded.learn(64, reset_num_timesteps=False)
        assert agent._n_updates > before._n_updates


@pytest.mark.parametrize("kind", STOCK)
def test_no_python_runs_for_each_environment(kind):
    def lines(size):
        sizes = {} if kind is agents.SAC else {"batch_size": 4 * size}
        sizes |= {"learning_starts": 4 * size, "buffer_size": 10**5} if kind is agents.SAC else {}
        make_env = scored_roads if kind is agents.SAC else roads
        agent = build(kind, lambda: make_env(size), stats_window_size=1, **sizes)
        agent.learn(48 * size, log_interval=None)  # by which every destination is prepared
        count = 0

        def trace(frame, event, argument):
            nonlocal count
            count += "routing" not in frame.f_code.co_filename
            return trace

        sys.settrace(trace)
        try:
            agent.learn(16 * size, reset_num_timesteps=False, log_interval=None)
        finally:
            sys.settrace(None)
        return count

    assert (lines(1024) - lines(64)) / (16 * (1024 - 64)) < 0.5, "lines a step of one environment"


def test_the_steps_are_replayed_wherever_there_are_graphs(device, request):
    ppo, sac = build(agents.PPO, roads, device), build(agents.SAC, scored_roads, device)
    parts = [part for agent in (ppo, sac) for _, part in agent.learn(128)._cache.values()]
    steps = [step for part in parts for step in vars(part).values() if hasattr(step, "graphs")]
    expected = 0 if request.node.callspec.params["device"] == "cpu" else 1
    assert [len(step.graphs) for step in steps] == [expected] * 4


@pytest.mark.parametrize("kind", [agents.PPO, agents.SAC])
def test_stock_callbacks_and_logs_work(kind, tmp_path):
    make_env = scored_roads if kind is agents.SAC else roads
    columns = []
    for each in (kind, STOCK[kind]):
        agent, folder = build(each, make_env), tmp_path / each.__module__
        agent.set_logger(sb3.common.logger.configure(str(folder), ["csv"]))
        judge = EvalCallback(
            to_sb3(make_env()), eval_freq=20, best_model_save_path=folder, verbose=0
        )
        agent.learn(192, judge)
        assert (judge.n_calls, (folder / "best_model.zip").exists()) == (48, True)
        columns.append(set((folder / "progress.csv").read_text().splitlines()[0].split(",")))
    assert columns[0] == columns[1]
