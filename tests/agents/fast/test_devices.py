"""Choosing a device, and carrying on when a GPU or its graphs fail."""

import gc
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from maple_gym import InputError, MapleWarning, UnavailableError, agents
from maple_gym.agents.fast import cuda_graphs as graphs
from maple_gym.core.system.devices import seeded
from tests.agents.conftest import NEEDS_GPU
from tests.agents.fast.test_parity import assert_same, build, pendulums, trained_pair
from tests.own import Line

KINDS = [agents.PPO, agents.SAC]


@pytest.fixture
def recorder(device, request):
    """Give the class that records graphs on this device."""
    if request.node.callspec.params["device"] == "cpu":
        pytest.skip("The CPU records no graphs.")
    return type(graphs.recorder_for(torch.device(device)))


@pytest.mark.parametrize("kind", [*KINDS, agents.MaskablePPO, agents.DPO])
def test_cuda_without_a_gpu_is_an_error(kind, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"'cuda' cannot be used \(PyTorch .*Choose auto or cpu"):
        kind("MlpPolicy", Line(), device="cuda")


@pytest.mark.parametrize(
    ("kind", "settings", "faster"),
    [
        (agents.PPO, {}, "cuda"),
        (agents.PPO, {"target_kl": 0.1}, "cpu"),
        (agents.PPO, {"target_kl": 0.1, "batch_size": 4096, "n_steps": 4096}, "cuda"),
        (agents.DPO, {}, "cpu"),
    ],
)
def test_auto_takes_a_gpu_only_where_it_gains(kind, settings, faster, monkeypatch):
    monkeypatch.setattr("maple_gym.agents.checked.best_device", lambda: "cuda")
    monkeypatch.setattr("stable_baselines3.PPO._setup_model", lambda self: None)
    monkeypatch.setattr(agents.DPO.__bases__[1], "_setup_model", lambda self: None)
    assert kind("MlpPolicy", Line(), **settings).device.type == faster


@pytest.mark.skipif(torch.cuda.is_available(), reason="This GPU works.")
@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_that_is_reported_but_cannot_compute_is_passed_over(kind, monkeypatch, tmp_path):
    build(kind, pendulums).save(tmp_path / "agent.zip")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.warns(MapleWarning, match="GPU cannot be used .* CPU takes its place"):
        made, loaded = build(kind, pendulums, "auto"), kind.load(tmp_path / "agent.zip")
    assert (made.device.type, loaded.device.type) == ("cpu", "cpu")
    with pytest.raises(InputError, match="'cuda' cannot be used"):
        build(kind, pendulums, "cuda")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["could not be captured", "differed from a plain step"])
def test_a_faulty_graph_is_dropped_and_changes_nothing(kind, fault, device, recorder, monkeypatch):
    record = recorder.record

    def faulty(self, step):
        if "captured" in fault:
            return record(self, lambda: step().sum().item())
        replay = record(self, step)
        return lambda: [replay(), replay()][1]

    monkeypatch.setattr(recorder, "record", faulty)
    with pytest.warns(MapleWarning, match=fault):
        ours, stock = trained_pair(kind, pendulums, device, monkeypatch)
    assert fault in ours.fallback
    assert_same(ours, stock)
    monkeypatch.setattr(recorder, "record", record)
    assert build(kind, pendulums, device).learn(128).fallback is None


@pytest.mark.parametrize("kind", KINDS)
def test_an_autograd_graph_that_the_user_keeps_changes_nothing(kind, device):
    def trained(peeks):
        agent, seen = build(kind, pendulums, device), torch.zeros(1, 3, device=device)
        with torch.set_grad_enabled(peeks):
            kept = agent.policy(seen, deterministic=True)
        return agent.learn(192).policy.state_dict(), kept

    torch.testing.assert_close(trained(True)[0], trained(False)[0], rtol=1e-3, atol=3e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_deep_copy_learns_on_as_the_original_does(kind, device):
    original = build(kind, pendulums, device).learn(128)
    pair = [deepcopy(original), original]
    for agent in pair:
        torch.manual_seed(1)
        agent.learn(128, reset_num_timesteps=False)
    assert_same(*pair)


@pytest.mark.parametrize("settings", [{}, {"use_sde": True}, {"use_sde": True, "ent_coef": 0.1}])
def test_sac_is_loaded_onto_one_device(settings, device, tmp_path):
    build(agents.SAC, pendulums, device, **settings).learn(64).save(tmp_path / "sac.zip")
    loaded = agents.SAC.load(tmp_path / "sac.zip", pendulums()).learn(128)
    alpha = loaded.ent_coef_tensor if "ent_coef" in settings else loaded.log_ent_coef
    faster = "cuda" if torch.cuda.is_available() and not settings else "cpu"
    assert {alpha.device.type, loaded.policy.device.type} == {faster}


def test_running_out_of_memory_is_one_line(device):
    def greedy(local, _):
        return torch.empty(2**48, device=device)

    with pytest.raises(UnavailableError, match=r"^Training ran out of memory \(.*\)\. Choose .*$"):
        build(agents.PPO, pendulums, device).learn(64, greedy)


def test_online_dpo_makes_no_float64_tensor():
    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            result = op(*args, **kwargs or {})
            dtypes.update(getattr(one, "dtype", None) for one in tree_leaves(result))
            return result

    space = gym.spaces.Box(-9, 9, (3,), np.float64)
    dtypes, doubled = set(), [lambda env: gym.wrappers.TransformObservation(env, np.float64, space)]
    envs = gym.make_vec("Pendulum-v1", 8, "sync", wrappers=doubled, max_episode_steps=3)
    agent = agents.DPO("MlpPolicy", envs, seed=0)
    with Watch():
        agent.learn(24)
    assert (torch.float32 in dtypes, torch.float64 in dtypes) == (True, False)


def test_seeding_for_a_while_repeats_and_leaves_no_trace(device):
    def draw():
        with seeded(3, device):
            return torch.rand(4, device=device).tolist()

    torch.manual_seed(3)
    expected = [torch.rand(4, device=device).tolist() for _ in range(2)]
    torch.manual_seed(3)
    torch.rand(4, device=device)
    assert [draw(), torch.rand(4, device=device).tolist()] == expected


@pytest.mark.cuda
@NEEDS_GPU
def test_graphs_share_no_stream_and_outlive_one_another():
    matrix = torch.eye(512, device="cuda")
    steps = [graphs.GraphedStep(lambda: matrix @ matrix, matrix.device) for _ in range(40)]
    for step in steps * (graphs.WARM_UPS + 1):
        step()
    assert len({step._recorders[()]._stream.cuda_stream for step in steps}) == 40
    del steps[1:], step
    gc.collect()
    torch.cuda.empty_cache()
    assert (torch.equal(steps[0](), matrix), len(steps[0].graphs)) == (True, 1)
